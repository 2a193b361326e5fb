"""Which numbers of a problem may change, and to what. A number whose part in the story is in doubt stays.

So do number words, percentages, fractions, ordinals, years, banknotes, 1, and whatever could be a step's result or a
constant that the story calls for. Problems with clock times, ratios or rounding have no twin.
"""

import re
from collections import Counter
from dataclasses import dataclass
from fractions import Fraction

from suites.graders.extraction.number_words import in_digits
from suites.twins.working import NUMBER, WorkedSolution, value_of

# Numbers that a solution may bring in unstated, by the words that call for them.
_IMPLIED = {
    r"twice|doubl|hal[fv]|pair|both|couple|every other|round.trip|back|weekend": "2 1/2",
    r"tripl|thrice|third": "3",
    r"quadrupl|quarter|fourth": "4 1/4 3/4 25",
    r"%|percent|cent": "100 1/100",
    r"week": "7",
    r"weekday|to friday|through friday|nickel": "5",
    r"week.*month|month.*week|\blegs|wheels|tires|quart": "4",
    r"day.*month|month.*day|half.an.hour|half.hour": "30",
    r"week.*year|year.*week": "52",
    r"day.*year|year.*day": "365",
    r"dozen|month.*(year|annual)|(year|annual).*month|inch": "12",
    r"hour.*day|day.*hour": "24",
    r"minute.*(hour|second)|(hour|second).*minute": "60",
    r"dime|decade": "10",
    r"ounce": "16",
    r"yard": "3",
    r"kilo|\bkg|liter|\bml": "1000",
}
# The answer turns on rounding, a comparison or a remainder, which the annotations do not show.
_UNSHOWN = re.compile(
    r"\b(round(ed|ing)?|nearest|least|at most|minimum|maximum|cheape(r|st)|whichever|or more|exceeds?|ratio)\b"
    r"|\d:\d|\d ?[ap]\.?m\b|o'clock|[¼-¾]",
    re.IGNORECASE,
)
# A label, a part of a fraction or range, or a count that refers back to something else in the story.
_FIXED_AFTER = re.compile(
    r"([/#A-Za-z]|\d-|\b(the|these|those|all|first|last|next|other|remaining|final|grade|page|number|day|week|top) )$",
    re.IGNORECASE,
)
_FIXED_BEFORE = re.compile(r"/|-\d| \d+/|(st|nd|rd|th)\b| ?%| percent| out of| (hundred|thousand|million)| degrees")
# There is no $40 bill, and there are not two weeks in April.
_KNOWN_FACT = re.compile(r"[- ](dollar |cent )?(bill|note|coin)s?\b| (hour|day|week|month)s in ")
# The story goes through things one by one, so a small number may be their count.
_LISTS = re.compile(r"\b(first|second|third|average|another|one of|the other)\b|:", re.IGNORECASE)
_MOST_LISTED = 6
# A value this small that a solution uses twice may stand for two things.
_MOST_COINCIDENT = 10
# A length of time stays on its side of these: nobody works nine days a week.
_LIMITS = {
    "second": (60,),
    "minute": (60,),
    "hour": (12, 24),
    "day": (5, 7, 30),
    "night": (7,),
    "week": (4, 52),
    "month": (12,),
    "year": (18,),
}
_YEARS = range(1900, 2100)


@dataclass(frozen=True)
class StatedNumbers:
    # Every number that the problem states, in digits or in words.
    stated: frozenset[Fraction]
    # What may stand in for those that may change.
    options: dict[Fraction, list[Fraction]]


def read_givens(question: str, working: WorkedSolution) -> StatedNumbers | None:
    """None where the solution and the problem do not account for each other's numbers."""
    if _UNSHOWN.search(question):
        return None
    spelled = in_digits(question)
    stated = Counter(map(value_of, NUMBER.findall(spelled)))
    implied = _implied(spelled)
    inputs = Counter(working.inputs)
    if not working.mentioned <= {*stated, *implied, *working.results}:
        return None
    options = {}
    for number in NUMBER.finditer(question):
        value = value_of(number[0])
        before, after = question[: number.start()], question[number.end() :]
        if _FIXED_BEFORE.match(after) or before.endswith("/"):
            continue
        if value not in inputs and value != 1:
            # It may have been used unseen, or be tied to the numbers that change.
            return None
        doubtful = (
            stated[value] > 1
            or value in implied
            or value in working.results
            or (value <= _MOST_COINCIDENT and inputs[value] > 1)
            or (value <= _MOST_LISTED and _LISTS.search(question) and not before.endswith("$"))
            or (value in _YEARS and value % 100)
            or _FIXED_AFTER.search(before)
            or _KNOWN_FACT.match(after)
        )
        if not doubtful and (others := [each for each in _alike(value) if _fits(value, each, before, after)]):
            options[value] = others
    return StatedNumbers(frozenset(stated), options)


def _implied(question: str) -> set[Fraction]:
    implied = {Fraction(1)}
    for words, numbers in _IMPLIED.items():
        if re.search(words, question, re.IGNORECASE | re.DOTALL):
            implied.update(map(Fraction, numbers.split()))
    for percentage in re.findall(r"(\d*\.?\d+) ?(?:%|percent)", question):
        share = Fraction(percentage) / 100
        implied |= {share, 1 - share, 1 + share, 100 * (1 - share)}
    for above, below in re.findall(r"(\d+)/([1-9]\d*)", question):
        implied.add(Fraction(int(above), int(below)))
    return implied


def _grain(value: Fraction) -> Fraction:
    """The roundest of ... 100, 10, 5, 1, 0.5, 0.25, 0.1 ... that divides the value."""
    grains = (*(str(10**power) for power in range(9, 0, -1)), "5", "1", "0.5", "0.25", "0.1", "0.05", "0.01")
    return next(
        (grain for grain in map(Fraction, grains) if value % grain == 0 and (grain != 5 or value > 10)),
        Fraction(1, value.denominator),
    )


def _alike(value: Fraction) -> list[Fraction]:
    """Values as round and with as many digits. They may shrink more than grow, as 2, 10 and 100 can only grow."""
    grain = _grain(value)
    reach = min(max(3, value / grain // 3), 12)
    near = (value + grain * steps for steps in range(-reach, reach + 1) if steps)
    return [
        each
        for each in near
        if value / 2 <= each <= value * 3 / 2
        and each != 1
        and (each < 1) == (value < 1)
        and len(str(int(each))) == len(str(int(value)))
        and _grain(each) == grain
    ]


def _fits(old: Fraction, new: Fraction, before: str, after: str) -> bool:
    if re.search(r"\ban? \$?$", before, re.IGNORECASE) and _takes_an(old) != _takes_an(new):
        return False
    unit = re.match(rf"[- ](?:more |times (?:a|per) )?({'|'.join(_LIMITS)})", after)
    limits = (7,) if unit and "times" in unit[0] else _LIMITS[unit[1]] if unit else ()
    return all((old <= limit) == (new <= limit) for limit in limits)


def _takes_an(value: Fraction) -> bool:
    return bool(re.match(r"8|1[18](,|$)", f"{int(value):,}"))
