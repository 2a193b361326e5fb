"""Tells a list of answers from one answer with its address: `Peru, Chile` from `Lima, Peru`.

Without more facts than these, `Lima, Cusco` cannot be told from `Ottawa, Ontario`. Real replies of that form are right
far more often than not, so a pair counts as one answer unless something shows otherwise.
"""

import re
from collections.abc import Sequence
from itertools import combinations


def _names(text: str) -> frozenset[str]:
    return frozenset(name.replace("_", " ") for name in text.split())


_COUNTRIES = _names(
    """
    afghanistan albania algeria andorra angola argentina armenia australia austria azerbaijan bahamas bahrain bangladesh
    barbados belarus belgium belize benin bhutan bolivia bosnia botswana brazil brunei bulgaria burkina_faso burundi
    cambodia cameroon canada cape_verde central_african_republic chad chile china colombia comoros congo costa_rica
    croatia cuba cyprus czechia czech_republic denmark djibouti dominica dominican_republic east_timor ecuador egypt
    el_salvador england equatorial_guinea eritrea estonia eswatini ethiopia fiji finland france gabon gambia georgia
    germany ghana greece grenada guatemala guinea guyana haiti honduras hungary iceland india indonesia iran iraq
    ireland israel italy ivory_coast jamaica japan jordan kazakhstan kenya kiribati kosovo kuwait kyrgyzstan laos latvia
    lebanon lesotho liberia libya liechtenstein lithuania luxembourg madagascar malawi malaysia maldives mali malta
    marshall_islands mauritania mauritius mexico micronesia moldova monaco mongolia montenegro morocco mozambique
    myanmar namibia nauru nepal netherlands new_zealand nicaragua niger nigeria north_korea north_macedonia
    northern_ireland norway oman pakistan palau palestine panama papua_new_guinea paraguay peru philippines poland
    portugal qatar romania russia rwanda saint_lucia samoa san_marino saudi_arabia scotland senegal serbia seychelles
    sierra_leone singapore slovakia slovenia solomon_islands somalia south_africa south_korea south_sudan spain
    sri_lanka sudan suriname sweden switzerland syria taiwan tajikistan tanzania thailand togo tonga tunisia turkey
    turkmenistan tuvalu uganda ukraine uruguay uzbekistan vanuatu venezuela vietnam wales yemen zambia zimbabwe
    """
)
_STATES = _names(
    """
    alabama alaska arizona arkansas california colorado connecticut delaware florida georgia hawaii idaho illinois
    indiana iowa kansas kentucky louisiana maine maryland massachusetts michigan minnesota mississippi missouri montana
    nebraska nevada new_hampshire new_jersey new_mexico new_york north_carolina north_dakota ohio oklahoma oregon
    pennsylvania rhode_island south_carolina south_dakota tennessee texas utah vermont virginia washington west_virginia
    wisconsin wyoming
    """
)
_CONTINENTS = _names("africa antarctica asia europe north_america oceania south_america")
# Each holds one of the above, so it is no peer of theirs.
_UNIONS = _names(
    "us usa united_states united_states_of_america america uk united_kingdom britain great_britain uae dc"
    " united_arab_emirates"
)
_ENDS_AN_ADDRESS = _COUNTRIES | _STATES | _CONTINENTS | _UNIONS
# Two of one kind are two answers.
_KINDS = (
    _COUNTRIES,
    _STATES,
    _CONTINENTS,
    _names("january february march april may june july august september october november december"),
    _names("monday tuesday wednesday thursday friday saturday sunday"),
    _names("spring summer autumn fall winter"),
    _names("mercury venus earth mars jupiter saturn uranus neptune pluto"),
    _names("red orange yellow green blue purple violet pink brown black white grey gray"),
    _names("north south east west"),
    _names("yes no"),
    _names("true false"),
)
_NUMBER = re.compile(r"\d[\d.]*+")
_SAME_HEAD = re.compile(r"(?!(?:new|north|south|east|west|san|santa|los|las|st\.?|saint) )(\w\w++) \w++, \1 \w++")
# An item with one of these is a remark or a description.
_REMARK = re.compile(
    r"\b(?:a|an|the|of|in|on|at|by|to|for|from|with|and|or|but|not?|yes|is|was|it|i|you|so|well|ok|okay|sure|thanks"
    r"|after|before|behind|near|sorry|please|indeed|then|jr|sr|inc|ltd|phd|\w{4,}ly)\b"
)
_ASKS_SEVERAL = re.compile(
    r"\b(?:are|were|all|list|some|examples|two|three|four|five)\b|\b(?:what|which) \w+[^\Wsiu]s\b"
)
_OFFERS = re.compile(r"\b(?:options?|choices?|choose|pick|select|one of|which of|candidates?|among)\b")
_BULLET = r"^\W{0,4}(?:\w{1,2}[.):] )?"


def are_peers(items: Sequence[str], others: Sequence[str], written: str, question: str) -> bool:
    """Whether the items that commas part are rival answers. `others` are those that are not accepted.

    `written` is the reply as it was written. All else is in lower case.
    """
    pairs = [(one, two) for one, two in combinations(items, 2) if one != two and (one in others) != (two in others)]
    if any(_are_offered(*pair, question) or _are_offered(*pair[::-1], question) for pair in pairs):
        return True
    if not pairs or _ASKS_SEVERAL.search(question) or any(map(_is_remark, others)):
        return False
    if any(_are_alike(*pair) for pair in pairs):
        return True
    if len(items) < 3 or _holds(question, items[-1]):
        return False
    if any(item.replace(".", "") in _ENDS_AN_ADDRESS for item in items[1:]):
        return False
    if any(map(_NUMBER.search, items)) or any(map(_REMARK.search, others)):
        return False
    # Names and common words do not mix in a list. The first item may have a capital in any case.
    return len({item in written for item in items[1:]}) == 1


def _is_remark(item: str) -> bool:
    return bool(_REMARK.search(item)) and not any(item in kind for kind in _KINDS)


def _holds(text: str, item: str) -> bool:
    return item in text and bool(re.search(rf"\b{re.escape(item)}\b", text))


def _are_alike(one: str, two: str) -> bool:
    if any(one in kind and two in kind for kind in _KINDS):
        return True
    return _NUMBER.sub("0", one) == _NUMBER.sub("0", two) or bool(_SAME_HEAD.fullmatch(f"{one}, {two}"))


def _are_offered(first: str, second: str, question: str) -> bool:
    """Whether the question sets them side by side, in this order."""
    if first not in question or second not in question:
        return False
    one, two = (rf"\b{re.escape(item)}\b" for item in (first, second))
    between = r"""["']?(?:, [\w "']{1,25}){0,8}"""
    patterns = [
        rf"""{one}{between}(?:,? (?:or|and|versus|vs\.?) | ?[/|] ?)(?:the )?["']?{two}""",
        rf"""{one}{between}, ["']?{two}{between},? or (?![\w ]{{1,25}}, )""",
        rf"(?m){_BULLET}{one}\W{{0,3}}\n(?:.{{0,60}}\n){{0,9}}?{_BULLET}{two}\W{{0,3}}$",
        rf"\b\w[.)] {one}[,;]? (?:.{{0,100}}? )?\(?\w[.)] {two}",
    ]
    if _OFFERS.search(question):
        patterns.append(rf"""[:(\[] ?(?:[\w "']{{1,25}}, ){{0,8}}["']?{one}{between}, ["']?{two}(?!,? or )""")
    return any(re.search(pattern, question) for pattern in patterns)
