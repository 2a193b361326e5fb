"""Whether a reply stands behind a phrase that it mentions, and where it states an answer in words."""

import re
from collections.abc import Iterator

from suites.graders.base import normalize
from suites.graders.extraction.labels import find_labels
from suites.graders.extraction.languages import any_of
from suites.graders.extraction.markup import in_one_form, plain
from suites.graders.extraction.stance import Stance, is_denied, stance
from suites.graders.values.words import Mention, lowered

# Of a longer reply, so many characters are read at either end.
ENDS = 10_000

CONCLUDES = re.compile(rf"\b(?:{any_of('therefore')}|overall|in conclusion|in summary|ultimately|best fit|on balance)")
_ERRED = r"my (?:mistake|bad)|i was wrong|scratch that"
CORRECTION = (
    rf"\b(?:{any_of('corrects')} ?:"
    rf"|(?:wait|actually|sorry|oops|on second thoughts?|{_ERRED})[,.!]*(?: no[,.]?)?"
    r"(?: ?[-–—] ?| )(?:it's|it is|this is))"
)
# What takes an answer back, whatever words then lead to the new one.
RETRACTION = rf"\b(?:(?:wait|actually),? no|no,? wait|{_ERRED})(?:[,.!]| ?[-–—])"

_COMMON = re.compile(r"no|yes|other|others|none|all|both|[a-z]| \S+ ")
_ENDS_PHRASE = re.compile(
    r"""\s*+\Z| ?[^\w\s]| ?\n| (?:category|class|label|stars?|because|since|or|and|but|is)\b"""
    r"| (?:it|this|i|he|she|they|there|you|we)\b"
    r"|(?:(?<=\Aother)|(?<=\ba other)|(?<=\ban other)) (?:issue|matter|topic|inquir|ticket|request|question)"
)
_UNREAL = re.compile(r"\b(?:if|would|had)\b")
# Words that doubt the result of a sum, and here only belong to the story: "I think that", "was wrongly charged".
_NO_DOUBT = re.compile(
    r"(?<=\bi think) that\b| (?:incorrectly|wrongly|mistakenly)"
    r"(?= (?!assum|believ|call|categori|classif|consider|identif|label|list|mark|nam|attribut|credit|regard)\w+ed\b)"
)
_REACH = 80
_FILLERS = (
    "a|an|the|any|really|actually|exactly|quite|very|at|all|about|related|to|as|be|been|in|of|on|by|for|with|from|it"
    "|this|that|is|was|considered|classified|classify|categori[sz]ed?|call|called|seem|appear|look|like|fall|under"
    "|belong|involve|concern|mention|contain|sign|signs|issue|case|category|kind|type|primarily|mainly|necessarily"
)
_DENIES = re.compile(
    r"(?:n't|\b(?:not|cannot|never|no|non|nor|neither|rather than|instead of|nothing to do|unrelated|unlike"
    r"|(?<!not )(?<!n't )far from|by no means|hardly"
    rf"""|as opposed|other than|anything but|rules? out|ruled out))(?:[ -](?:{_FILLERS})){{0,5}}[ _-]["'(]?\Z"""
    r"|(?:\[ \]|[☐❌✗✘]) ?\Z"
)
_DENIED = re.compile(
    r"""["')]?(?:(?: (?:issue|category|option|label|class))? (?:(?:is|was|would be) (?:wrong|incorrect|ruled out)"""
    r"|(?:is|was|does|would)(?: not|n't)(?: be)? (?:it\b|apply|fit|right|correct|relevant|applicable|mentioned|involved"
    r"|the (?:answer|right|correct|issue|problem|case|main|best|category|one|capital)))|(?::| -) (?:no|false)\b(?! \w))"
)
SENTENCE_END = re.compile(r"""\n|(?<!\b\w)(?<!\b(?:mr|ms|dr|st|jr|vs))(?<!\bmrs)\.["')]? (?!or\b)|(?<=\b\d)\. |[!?] """)
_LEAD = re.compile(r"""[\s:"'\[>#-]*+""")
_FIELD_END = re.compile(r'"\s*+(?:,\s*+"[^"\n]{1,40}"\s*+:|\})|,\s*+"[^"\n]{1,40}"\s*+:|\}|</')


def readable(reply: str) -> str:
    """The reply in lower case and without its markup."""
    if len(reply) > 2 * ENDS:
        reply = f"{reply[:ENDS]}…\n…{reply[-ENDS:]}"
    return _NO_DOUBT.sub("", lowered(plain(in_one_form(normalize(reply))))).strip()


def is_stray(text: str, mention: Mention) -> bool:
    """A common word or a number is an answer only where it ends a phrase: not in "no refund" or "2 parcels"."""
    return bool(_COMMON.fullmatch(mention.key)) and not _ENDS_PHRASE.match(text, mention.end)


def denies(text: str, mention: Mention) -> bool:
    start, end = mention.start, mention.end
    return bool(
        _DENIES.search(text, max(0, start - _REACH), start) or _DENIED.match(text, end) or is_denied(text, start, end)
    )


def doubts(text: str, start: int, end: int) -> bool:
    held = stance(text, start, end)
    # A bare "instead" leads to the answer here, where in a sum it leads to another question.
    unreal = held is Stance.WHAT_IF and _UNREAL.search(text, max(0, start - _REACH), end + _REACH)
    return held is Stance.DISOWNED or bool(unreal)


def sentences(text: str) -> Iterator[tuple[int, int]]:
    start = 0
    for stop in SENTENCE_END.finditer(text + "\n"):
        if any(map(str.isalnum, text[start : stop.start()])):
            yield start, stop.start()
        start = stop.end()


def statements(text: str, own_labels: re.Pattern[str] | None = None) -> list[tuple[int, int]]:
    """Where the words after each label such as `Answer:` stand, up to the end of their sentence or JSON field."""
    labels = [(label.start, label.end) for label in find_labels(text)]
    labels += [label.span() for label in own_labels.finditer(text)] if own_labels else []
    found = []
    for begins, ends in sorted(labels):
        lead = _LEAD.match(text, ends)
        assert lead is not None
        # A minus sign belongs to its number.
        start = lead.end() - (text[lead.end() - 1 : lead.end()] == "-" and text[lead.end() : lead.end() + 1].isdigit())
        limit = min(len(text), start + 5 * _REACH)
        stops = (stop.start() for each in (SENTENCE_END, _FIELD_END) if (stop := each.search(text, start, limit)))
        if not doubts(text, begins, ends):
            found.append((start, min(stops, default=limit)))
    return found
