"""The choice grader: the reply must settle on one option's letter. An article, a pronoun or a symbol is not one."""

import re

from protocol.answers import Response, Score
from suites.graders.base import Grader, Letter
from suites.graders.extraction import Found, Kind, final_answer, no_final_answer, plain

# Every pattern that finds a letter holds it in the last group that matched.
_OPENING = re.compile(
    r"""
    (?i:(?:clearly|definitely|probably|most|likely|therefore|thus|then|indeed|either|both|the|option|choice|letter)
        [,:]?\ ){0,4}
    (?:\\{1,2}boxed)?[(\[{<$'"_\ ]{0,6}
    (?: ([B-HJ])(?![\w'’]|-\w|\.\ coli)
      | ([AIa-j])(?![\w'’]|[-.]\w|\ (?!(?:is|because|since|as|and|or|which)\b)\w)
    )
    """,
    re.VERBOSE,
)
_MARKED = re.compile(r"(?<!\w)\(([A-J])\)|\b(?i:option|choice|letter) \(?([A-J])\b|(?<![^ ])([A-J])\)")
_SECOND = re.compile(
    r"""
      [)\]$'"]{0,2}(?:,?\ (?:and|&)\ |\ ?[,/]\ ?)
      (?:option\ )?[($'"]?([A-Ja-j])(?![\w'’]|\.\w|\)?\ (?!or\b|and\b)[a-z])
    | [)\]$'"]{0,2}[,.]?\ \(?[Oo]r\ (?:maybe\ |possibly\ |perhaps\ )?[($'"]?([A-Jb-j]|a(?!\ ))\b
    | [^\n]{0,80}?\ or\ (?:option\ ([A-J])\b|\(?([A-J])\))
    """,
    re.VERBOSE,
)
_OPTION_LINE = re.compile(r"^[-# ]{0,6}(?:Option )?\(?([A-Ja-j])(?:[.):](?= |$)| - )", re.MULTILINE)
_OPTION_A_THEN_B = re.compile(r"\(?A[.):] [^\n]++\n++[- ]{0,4}\(?B[.):] ")
_ENDORSED = re.compile(
    r"""
      (?<!\w)(?<!\ or\ )(?<!\ and\ )(?<!\ nor\ )([A-J])\)?(?:\ \([^()\n]{1,80}\))?
      \ (?:is|seems|would\ be)\ (?:the\ )?(?:most\ |only\ )?(?:correct|right|best|answer|accurate|appropriate|closest)\b
    | ^[-\ ]{0,4}\(?([A-J])[.):][^\n]{0,200}?(?:[-.:(]\ ?(?:This\ is\ )?[Cc]orrect\b|[✓✔✅])
    """,
    re.MULTILINE | re.VERBOSE,
)
_CLOSING = re.compile(
    r"(?:^|\b(?:[Ii]t's|[Ii]t is|[Ss]o|Therefore|Thus|Hence|be|with|choose),? |: )\(?([A-J])\)?[.!]?\Z"
)
_WRONG = re.compile(r"\b(?:[Ii]ncorrect|[Ww]rong)\b")
# A verdict on the line's own option, where "because A is wrong" is one on another.
_MARKED_WRONG = re.compile(r"[-–—.:()] ?(?:(?:this|that|it)(?: is|'s) |is )?(?:incorrect|wrong)\b", re.IGNORECASE)
_OTHER_LABEL = re.compile(r"(?<= )\(?[A-J]\)")
_REJECTION = re.compile(r"\b(?:not|no|none|neither|cannot|wrong|incorrect|eliminate|out)\b|n't|\?", re.IGNORECASE)


class Choice(Grader, frozen=True, tag="choice"):
    expected: Letter

    def grade(self, response: Response) -> Score:
        letter = final_answer(response, LETTERS)
        if letter is None:
            return no_final_answer(response, "the reply settles on no letter; ask for a last line `Answer: <letter>`")
        if letter == self.expected:
            return Score(True, 1.0, extracted=letter)
        return Score(False, 0.0, "the letter is not the expected one", letter)


def _stated(clause: str, rest: str) -> Found[str] | None:
    match = _OPENING.match(clause)
    if match is None:
        # "The answer is 25 m/s, option C."
        match = _MARKED.search(clause)
        if match is None or _REJECTION.search(clause, 0, match.start()):
            return None
    if _letter(match) == "A" and _OPTION_A_THEN_B.match(clause + rest):
        return None  # The label heads a walk through the options.
    second = _SECOND.match(clause, match.end())
    return Found(None if second and _letter(second) != _letter(match) else _letter(match), match.end())


def _implied(reply: str) -> str | None:
    text = plain(reply).strip()
    last = re.split(r"\n|(?<=[a-z)][.!?]) ", text)[-1].strip()
    listed = list(_OPTION_LINE.finditer(text))
    if endorsed := {_letter(match) for match in _ENDORSED.finditer(text)}:
        return _only(endorsed)
    leads = len(listed) == 1 and listed[0].start() == 0
    if closing := _CLOSING.search(last):
        if not _REJECTION.search(last):
            return _letter(closing)
        if not leads or _letter(closing) == _letter(listed[0]):
            return None
    # One option is quoted, or one is repeated after the list of all.
    *earlier, chosen = [_letter(line) for line in listed] or [""]
    if chosen and (not earlier or (chosen in earlier and earlier == sorted(set(earlier)))):
        line = text[listed[-1].start() :].partition("\n")[0]
        found = _stated(line.lstrip("-# "), "")
        rejected = _MARKED_WRONG.search(_OTHER_LABEL.sub("", line)) if leads else _WRONG.search(line)
        return found.value if found and not rejected else None
    if _REJECTION.search(last) or _OPTION_LINE.match(last):
        return None
    bold = re.findall(r"\*\*\(?([A-J])(?:\*\*|[.):])", reply)
    return _only({_letter(match) for match in _MARKED.finditer(last)} or set(bold))


def _letter(match: re.Match[str]) -> str:
    return match[match.lastindex or 0].upper()


def _only(letters: set[str]) -> str | None:
    return min(letters) if len(letters) == 1 else None


LETTERS = Kind(re.compile(r"(?:Option |Choice )?[(\[$]?[A-Ja-j][)\]$]?\.?"), _stated, _implied)
