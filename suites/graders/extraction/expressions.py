"""Tells when a number is only a part of an expression, as the 2 of `2 pi` is."""

import math
import re

from suites.graders.extraction.languages import any_of, joining

_UNIT = r"\$?%?(?: ?[^\W\d]{1,20})??"
_CONSTANT = r"(?:π|\\?pi\b|\\(?:alpha|beta|theta|lambda|phi|tau|infty)\b|[αβθλφτ∞])"
_ROOT = r"(?:[√∛∜]|\\?(?:sqrt|cbrt|surd)|(?:the )?(?:square|cube) root\b|root(?= ?\(?(?:of )?\d))"
_FUNCTION = r"\\?(?:ln|log|exp|(?:arc)?(?:sin|cos|tan)|cot|csc)"
_VARIABLE = r"[a-z](?![\w'.]\w|\w)"
_ENDS = r"(?! ?[^\W\d])"

_AFTER = (
    rf"{_UNIT}\)? ?(?:[-+*×÷/]|x(?= |\d)) ?[($]*+\.?\d",  # 20 apples + 4
    r"\$? ?= ?[-$]*+\d",
    rf" ?(?:(?:[-+*×·÷/]|times) ?)?\(?(?:{_CONSTANT}|{_ROOT}|{_FUNCTION}(?:[(_{{^\d]| \d| {_VARIABLE}{_ENDS}))",
    rf"(?: ?[+*×·]| -) ?{_VARIABLE}{_ENDS}",  # 2 + x
    rf"[ijnxyzabe]{_ENDS}(?![\d-])|[ij]\b|e\^| e\^| [ij](?:[.$]|\Z)|[-/][inxyz]\b",  # 5i, but not 5m or 3x faster
    r"\^(?!\\circ|\\?o\b|th|st|nd|rd)|[⁰¹⁴-⁹ⁿ]|\([-\d]|\([a-z] ?[-+]| ?· ?\d",  # 2^n, 2(x + 1)
    rf" (?:factorial\b|(?:squared|cubed){_ENDS}|to the (?:\d++\w\w )?power)",
    r" (?:choose|mod|divided by|plus|minus) \d",
    r"\.?(?:\\(?:overline|bar|dot)|\d?[\u0305\u0307])|\.\(\d| \(?(?:repeating|recurring)",  # 1.666…
    r" ?(?:[±∓≤≥≠]|\\(?:pm|[lg]eq?)\b|[<>]=? ?[a-z]\b(?!>))| or (?:more|less|fewer)\b",
)
_BEFORE = (
    rf"(?:{_ROOT}|(?<![a-z]){_FUNCTION}(?:_\{{?\w{{1,3}}\}}?)?|\\binom)(?: of)?(?:\[\d\])? ?[({{\[]?",
    rf"(?:{_CONSTANT}|(?<![\w'/])[xyzn]|\dx) ?[-+/] ?",  # x + 2
    rf"(?:{_CONSTANT}|\d) ?[+*×·÷] ?",
    r"\^[(-]{1,2}|\d (?:choose|mod) |power of ",
    r"\\(?:overline|bar|dot)\{|\d\.\(",
    r"(?:[±∓≤≥≠]|\+/-|\\(?:pm|[lgn]eq?|[lg]t)|(?<![\w</])[a-z] ?[<>]=?) ?",
    rf"(?<!no )(?<!not )(?<![a-z])(?i:{any_of('bounds')})(?: or equal to)? ?",
)
# A value in two parts: what follows the first number, what follows the second, and how many of those make one.
_IN_TWO_PARTS = (
    ("years?", "months?", 12),
    ("weeks?", "days?", 7),
    ("days?", "hours?", 24),
    ("h|hrs?|hours?|horas?|heures?|stunden?|час|часа|часов|小时|時間|시간", r"m|mins?|minut\w++|минут\w?|分|분", 60),
    ("mins?|minutes?", "s|secs?|seconds?", 60),
    ("'|ft|foot|feet", r"in|inch|inches|(?<=\d)(?:\"|\Z)", 12),
    ("lbs?|pounds?", "oz|ounces?", 16),
    ("pounds?", "pence", 100),
    ("kg|kilograms?", "g|grams?", 1000),
    ("m|meters?|metres?", "cm|centimet\\w++", 100),
    ("dollars?|euros?|and", "cents?", 100),
    ("r|rem|remainder|(?:with |and |\\()(?:a )?remainder(?: of)?", "", math.inf),
)
_SECOND_PART = rf",?(?: {joining('both')})? ?(\d++) ?"
_PAIRS = "|".join(f"(?:{first}){_SECOND_PART}(?:{second})" for first, second, _ in _IN_TWO_PARTS)
_RATE = r" (?:a|per|each|every|daily|weekly|monthly)\b|/[a-z]"
# Also `<5`, which only its end tells from the wrapper `<5>`.
_AROUND = re.compile(rf"\d ?(?:{_PAIRS})(?!(?<=[a-z])[a-z]|{_RATE})|(?<![^ ])[<>]=?\d[\d.,]*+(?!>)", re.IGNORECASE)
_CONTINUES = re.compile("|".join(_AFTER))
_CONTINUED = re.compile(rf"(?:{'|'.join(_BEFORE)})\Z")
_REACH = 32

# Nobody writes the factorial of a price, of a decimal or of a number past 999.
_BANG = re.compile(r"(?<![\d.,€£¥₹])(?:(?<!\$)|(?=\d{1,3}!\$))\d{1,3}!")
_AFTER_A_WORD = re.compile(r"(?:[^\W\d_] ?|\bis: |[\u0900-\u0e7f] ?)[*_]{0,3}\Z")
_ENDS_A_SENTENCE = re.compile(r"""!*+[*_"]{0,3}(?:\Z|\n| ++(?![a-z\d=+×/(\\-]|\* ))""")


def is_operand(text: str, start: int, end: int) -> bool:
    """Whether the number between `start` and `end` is part of something larger."""
    near = max(0, start - _REACH)
    if _CONTINUES.match(text, end) or _CONTINUED.search(text, near, start):
        return True
    around = _AROUND.finditer(text, near, end + _REACH)
    return any(each.start() < end and start < each.end() and not _are_two_values(each) for each in around)


def _are_two_values(parts: re.Match[str]) -> bool:
    """In "3 days, 24 hours in total" the hours are too many to be what is left over of a day."""
    if not (row := parts.lastindex) or not parts.string.endswith(", ", 0, parts.start(row)):
        return False
    return float(parts[row]) >= _IN_TWO_PARTS[row - 1][2]


def with_factorials_in_words(reply: str) -> str:
    """`5!` becomes `5 factorial`, unless it ends a sentence of words in a reply that has no other factorial."""
    if "!" not in reply:
        return reply
    if "factorial" not in reply and all(_exclaims(reply, bang) for bang in _BANG.finditer(reply)):
        return reply
    return _BANG.sub(lambda bang: f"{bang[0][:-1]} factorial", reply)


def _exclaims(reply: str, bang: re.Match[str]) -> bool:
    after_a_word = _AFTER_A_WORD.search(reply, max(0, bang.start() - 8), bang.start())
    return bool(after_a_word and _ENDS_A_SENTENCE.match(reply, bang.end()))
