"""Letters as answers. An article, a pronoun or a symbol is not one."""

import re
from collections.abc import Iterator
from functools import cache, partial

from suites.graders.extraction.final import SPECIES, Clause, Found, Kind
from suites.graders.extraction.labels import find_labels
from suites.graders.extraction.languages import ENGLISH, Language, any_of, either, phrases
from suites.graders.extraction.markup import plain
from suites.graders.extraction.stance import Stance, is_denied, stance

_OR, _AND, _OPTION = any_of("either"), any_of("both"), any_of("option")
_SPECIES = rf"\.\ (?:{SPECIES}|[A-Z]\.\ )"
# Any sign may dress a letter, but not one that crosses it out.
_DRESS = r"(?:[^\w\n❌✗✘✖🚫]|_)"
_CLOSE = r"""[)\]$'"”»」』>]{0,2}"""
_FILLER = "clearly|definitely|probably|most|likely|therefore|thus|then|indeed|either|both|the"


def _letter_in(language: Language, plain_letters: str = "B-HJ") -> str:
    """A pattern for a letter. Like every other here, it holds the letter in the last group that matched."""
    follows = "|".join(any_of(column, [language, ENGLISH]) for column in ("because", "either", "both"))
    # Turkish adds its copula with an apostrophe.
    part_of_a_word = r"\w|'(?!d[iı]r)\w|-(?![A-J]\b)\w"
    return rf"""
    (?: ([{plain_letters}])(?!{part_of_a_word}|{_SPECIES})
      | ([AIa-j])(?!{part_of_a_word}|\.\w|\ (?!is\b|are\b|[A-J]\b|{follows})[\da-zA-ZÀ-ž])
    )"""


@cache
def _opening(language: Language) -> re.Pattern[str]:
    lead = rf"(?:(?i:{_FILLER}|{any_of('option', [language, ENGLISH])})[,:]?\ ){{0,4}}(?:\\{{1,2}}boxed)?"
    return re.compile(rf"{_DRESS}{{0,6}}{lead}{_DRESS}{{0,6}}{_letter_in(language)}", re.VERBOSE)


_MARKED = re.compile(r"(?<!\w)\(([A-J])\)|\b(?i:option|choice|letter) \(?([A-J])\b|(?<![^ ])([A-J])\)")

# Within a sentence, a capital A is no article.
_NEXT = rf"""(?:(?:maybe|possibly|perhaps|also|{_OPTION})\ ){{0,2}}[(\[$'"“«「]?{_letter_in(ENGLISH, "A-HJ")}"""
# What follows the letter after a comma may be a remark on it: "B, and C is a trap".
_ALSO = r"(?:is\ |would\ be\ )?(?:also|too|both|correct|right)\b|are\ (?:both|all|correct)|or\b|and\b|都|均"
_NO_REMARK = rf"(?!\)?\ (?!{_ALSO})\w)"
# The ways in which a second letter is offered beside the first.
_SECOND = tuple(
    re.compile(pattern, re.VERBOSE)
    for pattern in (
        rf"{_CLOSE}[,.]?\ ?\(?(?i:{_OR}),?\ ?{_NEXT}",
        rf"{_CLOSE}(?:\ ?\(?{_AND}\ ?|\ ?[/&+|、・]\ ?){_NEXT}(?!\)?\ is\ (?!also|correct))",
        rf"{_CLOSE}\ ?[,;]\ ?(?:(?:{_AND}|&)\ )?{_NEXT}{_NO_REMARK}",
        rf"{_CLOSE},?\ \(?(?:but|though|although)\ {_NEXT}\)?\ is\ also\ (?:correct|right)",
        r"(?:[-\ ]|\)\ ?(?=\()|\]\ ?(?=\[))[(\[]?([A-J])[)\]]?\.?\Z",
        r"[^\n]{0,80}?\ or\ (?:option\ ([A-J])\b|\(?([A-J])\))",
        r"[.)][^\n]{1,80}?(?:\ and|\ or|,)\ (?<![A-J]\),\ )(?<![A-J]\)\ and\ )\(?([A-J])[.)]\ (?!is\b|are\b|and\b)\w",
    )
)
_BULLET = r"[-*•#>\ ]{0,6}"
_LETTER_BELOW = re.compile(rf"\.?\ ?\n{_BULLET}\(?([A-J])[.)]?\ *+(?:\n|\Z)|\n[-*•]\ \(?([A-J])[.)]\ ")
_OPTION_BELOW = re.compile(r"\n\(?([A-J])[.)](?: (?!is\b|wrong|incorrect)[\w-]++){1,3} *+\Z")
_OPTION_LINE = re.compile(rf"^{_BULLET}(?:Option )?\(?([A-Ja-j])(?:[.):](?= |$)| - )(.*)", re.MULTILINE)
_OPENS_WITH_OPTION = re.compile(r"\(?[A-J][.):] ")
_OPTION_A_THEN_B = re.compile(rf"{_BULLET}\(?A[.):] [^\n]++\n(\n*+){_BULLET}\(?B[.):] ")

_ENDORSED = re.compile(
    rf"""
    ([A-J])(?<!\w.)(?<!\ or\ .)(?<!\ and\ .)(?<!\ nor\ .)(?<![A-J],\ .)
    \)?(?:\ \([^()\n]{{1,80}}\))?\ (?:
        (?:is|seems|would\ be)\ (?:the\ )?(?:most\ |only\ )?(?:correct|right|best|answer|accurate|appropriate|closest)\b
      | fits\ (?:best|better)\b
      | (?<=[Oo]nly\ .\ )(?:satisfies|meets|fits|works|matches)\b
      | (?:选项|選項)?{any_of("is_right")}(?!\ ?(?:নয়|ではな|ではあり|이\ 아)))
    """,
    re.VERBOSE,
)
_TICKED = re.compile(r"(?:[-.:(] ?|^ )(?:This is )?[Cc]orrect\b(?! [a-z]{1,20}(?<!because)(?<!answer)\b)|[✓✔✅]")
_CLOSING = re.compile(
    r"(?:^|\b(?:[Ii]t's|[Ii]t is|[Ss]o|Therefore|Thus|Hence|be|with|choose),? |: )\(?([A-J])\)?[.!]?\Z"
)
_IS = either(word for word in phrases("links") if word not in ("_", "to"))
_IN_A_SENTENCE = re.compile(
    rf"""(?:(?<![a-z])(?:{_IS}|are|was|were|be|leaves|leaving)|—|(?<=not\ [A-J]),?\ but):?
    \ (?:(?:most\ likely|probably|therefore|only|us\ with)\ )?
    (?: {_OPTION}\ \(?([A-J])\b | \(([A-J])\)
      | ([A-H]|[IJ](?=[.):]\ \w))(?!{_SPECIES})(?=[.):](?:\s|\Z)|\ \(|\ -\ |,\ |\Z|\ {any_of("because")}) )""",
    re.VERBOSE,
)
_DECOY = re.compile(r"\b(?:tempting|distractor|trap|mistake|(?:wrong|incorrect) (?:answer|option|choice|one)|nor)\b")

# A verdict on the line's own option follows its text or is a sentence. In "B. Wrong, Not wrong" it is that text.
_WRONG = r"(?:incorrect|wrong|not correct)\b"
_MARKED_WRONG = re.compile(
    rf"\S ?[-–—.:()] ?(?:(?:this|that|it)(?: is|'s) |is )?{_WRONG}|^ ?(?:(?:this|that|it)(?: is|'s)|is) {_WRONG}"
    rf"|^ ?\(?{_WRONG}(?:[.:)] \w| - |,? (?:because|since|as)\b)|[❌✗✘]",
    re.IGNORECASE,
)
_CALLED_WRONG = re.compile(rf"\b(?:is|are|be) (?:also )?{_WRONG}")
_OTHER_LABEL = re.compile(r"(?<= )\(?[A-J]\)")
_REJECTION = re.compile(r"\b(?:not|no|none|neither|cannot|wrong|incorrect|eliminate|out)\b|n't|\?", re.IGNORECASE)
_THE_OTHERS = re.compile(r"\b(?:others|other (?:option|choice|answer)s?|the rest|remaining|alternatives)\b", re.I)
_LAST_SENTENCE = re.compile(r".*(?:\n|(?<=[^\WA-Z\d]|\))[.!?] )", re.DOTALL)
_ALONE = re.compile(r"""(?:Option |Choice )?[(\[$"“「]?[A-Ja-j][)\]$"”」]?\.?(?: ?[👍👌✅✔✓🎯🎉😊🙂])?""")
_BOLD = re.compile(r"\*\*\(?([A-J])(?:\*\*|[.):])")


def _widened(pattern: re.Pattern[str], last: str) -> re.Pattern[str]:
    """The patterns are written for ten options. This gives one for the letters up to `last`."""
    if last == "J":
        return pattern
    source = pattern.pattern.replace("A-J", f"A-{last}").replace("a-j", f"a-{last.lower()}")
    return re.compile(source.replace("J]", f"J-{last}]"), pattern.flags)


def _stated(last: str, clause: Clause) -> Found[str] | None:
    match = _widened(_opening(clause.language), last).match(clause.text)
    if match is None:
        # "The answer is 25 m/s, option C."
        match = _widened(_MARKED, last).search(clause.text)
        if match is None or _REJECTION.search(clause.text, 0, match.start()):
            return None
    said, letter = clause.text + clause.rest, _letter(match)
    if letter == "A" and (walk := _OPTION_A_THEN_B.match(said)) and (not walk[1] or clause.before.endswith("\n")):
        return None  # The label heads a walk through the options.
    line = said[: match.end() + 120].partition("\n")[0]
    below = (
        _widened(_LETTER_BELOW, last).match(said, len(line)) if clause.before.endswith("\n") or len(line) < 4 else None
    )
    below = below or (_widened(_OPTION_BELOW, last).match(said, len(line)) if _OPENS_WITH_OPTION.match(line) else None)
    if _is_hedged(last, clause.text, match) or (below and _letter(below) != letter):
        return Found(None, match.end())
    # The full stop after a letter ends the clause, but in "B. Oak or D. Pine" not the answer.
    return Found(None if _offers(_widened(_SECOND[-1], last), line, match) else letter, match.end())


def _implied(last: str, reply: str) -> str | None:
    text = plain(reply).strip()
    lowered = text.lower()
    earlier = _LAST_SENTENCE.match(text)
    start = earlier.end() if earlier else 0
    ending = text[start:].strip()
    listed = list(_widened(_OPTION_LINE, last).finditer(text))
    endorsed = {_letter(match) for match in _asserted(_widened(_ENDORSED, last), text, lowered)}
    if endorsed := endorsed | {line[1].upper() for line in listed if _TICKED.search(line[2], 0, 210)}:
        return _only(endorsed)
    leads = bool(listed) and listed[0].start() == 0
    ends_firmly = _stands(stance(lowered, len(text) - 2, len(text)), text)
    if (closing := _widened(_CLOSING, last).search(ending)) and ends_firmly:
        if not _REJECTION.search(ending):
            return _letter(closing)
        if not leads or len(listed) > 1 or _letter(closing) == listed[0][1].upper():
            return None
    quoted, opening = _quoted(text, listed), text.partition("\n")[0]
    # A full sentence on an option is a remark, once the first line has named another.
    if quoted and quoted.start() and quoted[2].endswith(".") and (first := set(_named(last, opening, opening.lower()))):
        return _only(first)
    if quoted:
        found = _stated(last, Clause(quoted[0].lstrip("-*•#> ")))
        return found.value if found and not _is_rejected(quoted) else None
    if named := set(_named(last, text, lowered)):
        return _only(named)
    if _REJECTION.search(ending) or _widened(_OPTION_LINE, last).match(ending) or not ends_firmly:
        return None
    return _only(_affirmed(_widened(_MARKED, last), ending) or _affirmed(_widened(_BOLD, last), reply))


def _affirmed(pattern: re.Pattern[str], text: str) -> set[str]:
    return {_letter(match) for match in pattern.finditer(text) if not is_denied(text, *match.span())}


def _quoted(text: str, listed: list[re.Match[str]]) -> re.Match[str] | None:
    """The option that is quoted alone, repeated after the list of all, or set apart before a review of the others."""
    if not listed:
        return None
    first, *others = listed
    *earlier, last = letters = [line[1].upper() for line in listed]
    if not others:
        return None if _THE_OTHERS.search(_line_above(text, first)) and ":" in _line_above(text, first) else first
    if last in earlier and earlier == sorted(set(earlier)):
        return listed[-1]
    if letters[1:] != sorted(set(letters[1:])):
        return None
    between = text[first.end() : others[0].start()]
    heading = _line_above(text, others[0]) if between.strip() else ""
    is_headed = heading.endswith(":") or heading.startswith("#") or _THE_OTHERS.search(between)
    starts_again = between != "\n" and letters[1] <= letters[0] and len(others) > 1
    are_dismissed = first.start() == 0 and all(map(_is_dismissed, others)) and not _is_dismissed(first)
    return first if is_headed or starts_again or are_dismissed else None


def _named(last: str, text: str, lowered: str) -> Iterator[str | None]:
    """The letters that complete a sentence, as in "The tree is B. Oak". None for a hedge."""
    # A letter after a label would not have come this far, had the reply stood behind it.
    labelled = {place for label in find_labels(lowered) for place in range(label.start, label.end)}
    for match in _asserted(_widened(_IN_A_SENTENCE, last), text, lowered):
        if match.start() in labelled:
            continue
        if not _DECOY.search(re.split(r"\n|\. |, but ", lowered[max(0, match.start() - 60) : match.start()])[-1]):
            yield None if _is_hedged(last, text, match) else _letter(match)


def _asserted(pattern: re.Pattern[str], text: str, lowered: str) -> Iterator[re.Match[str]]:
    for match in pattern.finditer(text):
        if _stands(stance(lowered, *match.span()), text) and not is_denied(text, *match.span(match.lastindex or 0)):
            yield match


def _stands(held: Stance, text: str) -> bool:
    """What is said on a condition counts, unless the reply has opened with its choice."""
    return held is Stance.ASSERTED or (held is Stance.CONDITIONAL and not _OPENS_WITH_OPTION.match(text))


def _is_rejected(line: re.Match[str]) -> bool:
    words = _OTHER_LABEL.sub("", line[2])
    return bool(_MARKED_WRONG.search(words) or (line.start() and _CALLED_WRONG.search(words)))


def _is_dismissed(line: re.Match[str]) -> bool:
    return bool(_MARKED_WRONG.search(line[2]) or _CALLED_WRONG.search(line[2]))


def _line_above(text: str, line: re.Match[str]) -> str:
    return text[: line.start()].rstrip().rpartition("\n")[2]


def _is_hedged(last: str, text: str, first: re.Match[str]) -> bool:
    return any(_offers(_widened(pattern, last), text, first) for pattern in _SECOND)


def _offers(pattern: re.Pattern[str], text: str, first: re.Match[str]) -> bool:
    second = pattern.match(text, first.end(), first.end() + 120)
    return second is not None and _letter(second) != _letter(first)


def _letter(match: re.Match[str]) -> str:
    return match[match.lastindex or 0].upper()


def _only(letters: set[str] | set[str | None]) -> str | None:
    return letters.pop() if len(letters) == 1 else None


@cache
def letters_up_to(last: str) -> Kind[str]:
    return Kind(_widened(_ALONE, last), partial(_stated, last), partial(_implied, last))
