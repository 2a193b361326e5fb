"""Numbers as answers: which number a clause or a closing sentence gives, among those that it mentions."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from suites.graders.extraction.declining import CONCLUSION, WORKING, declines, declines_first, is_declined
from suites.graders.extraction.expressions import is_operand, with_factorials_in_words
from suites.graders.extraction.final import Clause, Found, Kind, takes_back
from suites.graders.extraction.languages import SCALES, any_of, either, joining
from suites.graders.extraction.markup import UNSPACED, plain
from suites.graders.extraction.notation import Ratio, read_number
from suites.graders.extraction.number_words import in_digits, without_fraction_signs
from suites.graders.extraction.numerals import in_english_notation
from suites.graders.extraction.stance import Stance, is_denied, stance
from suites.graders.values.decimals import EXACT

_OR, _AND = joining("either"), joining("both")

# Takes all of anything like a number, so that no part of 3:30, 1,5 or 2^10 is mistaken for one.
_QUANTITY = re.compile(
    rf"""
    (?=[-\d.$€£¥₹√\\}}πmns]) (?:(?<![\w^.])|(?=\}}\{{)) (?P<sign>(?<![)%])-|minus\ (?<![\d%]\ minus\ )|negative\ )?
    (?:[$€£¥₹]\ ?(?P<inner_sign>-)?)?
    (?:(?P<whole>\d{{1,9}})\ (?=\d{{1,3}}/\d))?
    (?P<number>
        (?:√|\\sqrt\{{|sqrt\(|\\[dt]?frac\{{|\}}\{{|[π}}]/)?
        (?:[1-9]\d{{0,2}}(?:\ \d{{3}}\b)++|\.?\d++) (?:[.,:/]\d++)*+
        (?:e[-+]?\d++|\ ?[×x*]\ ?10\^[-+]?\d++|\^-?\d++|[²³]|\ ?(?:π|\\pi|√|\\sqrt))?
    )
    (?:\ (?P<scale>(?i:{either(SCALES)}))|(?P<thousands>k\b))?
    (?=\ ?(?P<unit>%|(?!x\b|{any_of("until")}|{_OR}|{_AND})(?:[a-z]{{1,20}}|[^\W\d]))?)
    """,
    re.VERBOSE,
)
_UNIT = r"\$?%?(?: ?[^\W\d]{1,20}?)??"
_HEDGE = re.compile(
    rf"""{_UNIT}"?,? ?\(?{_OR} (?:maybe |possibly |perhaps )?"?|%? (?:{any_of("until")}|{_AND}) |-|, |、"""
)
_REASON = re.compile(r"\b(?:because|since|given that)\b")
_REASON_WITHIN = re.compile(r"\b(?:but|and|so) (?:because|since|given that) [^,]{1,200}+, ")
_SHARE = re.compile(
    r", (?:which|that) is (?:about |roughly )?[\d.]++(?:% (?:of|more|less)| times (?:as|the|more)) \D++\Z"
)
_ASIDE = re.compile(r"(?<=[\w%] )\([^()\n]*+\)")
_SENTENCE_END = re.compile(r"\s(?:(?<=\n)|(?<=[.!?]\s))")
_REMARK = re.compile(
    r"^[\W_]{0,8}(?:Note|Check|Verif|Double.check|To (?:check|verify)|Let(?:'s| me| us) (?:check|verify|double))"
    r"|^\W{0,8}(?:Let me know|Would you|Do you|I hope|Hope|Confidence|Want me|Shall I|Should I|Feel free)"
    r"|^\W{0,8}If you(?:'d| would)? (?:like|want|wish|need (?:any|more|help|me))\b",
)
# Words that make the number after them a circumstance of the answer: "in 7 days", "for all 3 boxes".
_CIRCUMSTANCE = re.compile(rf"\b{any_of('during')}(?<!total of) \Z")
_NUMERAL = re.compile(r"[\d¼-¾⅐-⅞]")
_BOLD = re.compile(r"\*\*([^*\n]++)\*\*")
_PRONOUN = re.compile(r"\b(?:this|that|which|the|no|each|any|a \w{1,12}) one\b|\bone (?:of|can|could|must)\b", re.I)
_DOUBT = re.compile(r"\?\Z|\b(?:(?:cannot|can't|unable to) (?:be )?(?:answer|determine|solve|tell)|not sure|is not \d)")
_ANNOUNCES_WORKING = re.compile(
    r"(?:(?:find|to get|(?:work|figure) out|calculate|compute|determine) the|step.by.step|detailed|worked) "
    r"(?:final )?answer\W*+\Z|\n1\. \Z",
    re.IGNORECASE,
)
_COMMITS = re.compile(r"(?:\{| is|final answer)\W*+\Z", re.IGNORECASE)
_EXPLAINS = re.compile(r"\W*+(?:Expla|Reason|Why|Here(?:'s| is) (?:why|how)|(?:This is b|B)ecause|Solution|Work)")
_HEADING = re.compile(r"\A#|[:?]\W*+\Z|\*\*(?:\d++[.)] |[^\W\d]++ \d++(?:[:.)]|\*\*))")
_NUMBERS_A_STEP = re.compile(r":(?: |\Z)")
# Before three digits, models mean thousands by it in any language.
_LATEX_DECIMAL_COMMA = re.compile(r"\{,\}(?!\d{3}(?!\d))")
_UNSPACED = re.compile(UNSPACED)


def _stated(clause: Clause) -> Found[Ratio] | None:
    text = _with_digits(clause.text)
    first = next(_affirmed(text), None)
    if (first is None or first.start()) and declines_first(text, first.start() if first else len(text)):
        # It withdraws what was stated before, unless the reply goes on to work something out.
        return None if WORKING.search(clause.rest) else Found(None, len(text))
    if first is None:
        return None
    lead = text[: first.start()]
    if clause.before.endswith("\n") and lead.strip().isalpha() and _NUMBERS_A_STEP.match(text, first.end()):
        return None
    if not text.isascii() and _UNSPACED.search(text):
        # Words cannot be counted here, and the circumstances tend to come before the result.
        end = (text + ", ").find(", ", first.end())
        hedged = _is_hedged(text, first)
        found = Found(None if hedged else _concluded(text[:end], [clause.before]), min(end, first.end()))
        opens_working = bool(lead) or "=" in text
    elif len(lead.split()) < 3 and not _CIRCUMSTANCE.search(lead.lower()):
        found = _worked_out(text, first)
        opens_working = "=" in text or (first.start() > 0 and len(text[first.end() :].split()) > 2)
    else:
        found, opens_working = Found(_concluded(text, []), len(text)), True
    return None if _heads_working(clause, found.value, bool(lead.strip()), opens_working) else found


def _heads_working(clause: Clause, value: Ratio | None, has_lead: bool, opens_working: bool) -> bool:
    """Whether the label heads the whole working, whose first sentence is then no answer."""
    if not _NUMERAL.search(clause.rest) or _EXPLAINS.match(clause.rest):
        return False
    later = list(filter(_NUMERAL.search, _sentences(clause.rest)))
    if not later or value in (_value(each) for line in later for each in _results(line, _QUANTITY.finditer(line))):
        return False
    # One sum that does not use the value is a remark on it.
    goes_on = len(later) > 1 or value in map(_value, _QUANTITY.finditer(later[0]))
    if opens_working and goes_on and any(map(WORKING.search, later)):
        return True
    if _ANNOUNCES_WORKING.search(clause.before) and len(clause.text.split()) > 2:
        return goes_on or has_lead
    if not has_lead or "=" in clause.text or _COMMITS.search(clause.before):
        return False
    bold = _in_bold(clause.reply)
    ends_in_bold = value not in bold and not bold.isdisjoint(map(_value, _affirmed(later[-1])))
    signs = goes_on, CONCLUSION.match(later[-1]), WORKING.search(later[-1])
    return ends_in_bold or sum(map(bool, signs)) >= 2


@lru_cache(maxsize=1)  # Each of a reply's labels may ask.
def _in_bold(reply: str) -> frozenset[Ratio | None]:
    return frozenset(_value(each) for text in _BOLD.findall(reply) for each in _QUANTITY.finditer(plain(text)))


def _implied(reply: str) -> Ratio | None:
    sentences = _sentences(_headline(reply) or reply)
    for place in reversed(range(len(sentences))):
        if not _NUMERAL.search(sentences[place]):
            continue
        sentence = without_fraction_signs(plain(sentences[place]))
        if _QUANTITY.search(sentence):
            if is_declined(sentences, place):
                return None
            bold = [text for text in map(plain, _BOLD.findall(sentences[place])) if _QUANTITY.search(text)]
            if len(bold) == 1 and not bold[0].endswith(":") and not _is_qualified(sentence, bold[0]):
                sentence = without_fraction_signs(bold[0])
            return None if _DOUBT.search(sentence) else _concluded(sentence, sentences[:place])
    last = plain(" ".join(sentences[-1:]))
    if _DOUBT.search(last) or is_declined(sentences, len(sentences) - 1):
        return None
    return _concluded(_with_digits(last), [])


def _headline(reply: str) -> str | None:
    """The first paragraph, if it is one sentence with the reply's only bold number, which the rest only explains."""
    first, _, rest = reply.partition("\n\n")
    if "**" not in first or not rest or _SENTENCE_END.search(first.strip()) or _HEADING.search(first):
        return None
    if len(bold := _in_bold(reply)) != 1 or not any(map(_QUANTITY.search, _BOLD.findall(first))):
        return None
    if takes_back(rest) or declines(rest.lower()):
        return None
    concludes = WORKING.search(rest) or any(map(CONCLUSION.match, _sentences(rest)))
    return first if not concludes or not bold.isdisjoint(_last_result(_sentences(rest))) else None


def _is_qualified(sentence: str, part: str) -> bool:
    """Whether the words around this part deny its number or make it a part of a value."""
    quantity = _QUANTITY.search(sentence, max(0, sentence.rfind(part)))
    return quantity is not None and (is_denied(sentence, *quantity.span()) or is_operand(sentence, *quantity.span()))


def _prepared(reply: str) -> str:
    return with_factorials_in_words(in_english_notation(_LATEX_DECIMAL_COMMA.sub(",", reply)))


def _with_digits(text: str) -> str:
    """Number words count only where there are no digits: "the two boys have 9" is about 9."""
    if not _QUANTITY.match(text) and not _QUANTITY.search(_ASIDE.sub("", _REASON.split(text)[0])):
        text = in_digits(_PRONOUN.sub("", text))
    return without_fraction_signs(text)


def _sentences(text: str) -> list[str]:
    """The sentences, without closing checks and remarks. A conclusion drawn after a remark is kept."""
    kept: list[str] = []
    has_number = in_remark = False
    for sentence in filter(None, map(str.strip, _SENTENCE_END.split(text))):
        if _REMARK.match(sentence) or (sentence[-1] == "?" and " you" in sentence):
            in_remark = has_number
        elif in_remark and CONCLUSION.match(sentence):
            in_remark = False
        if not in_remark:
            kept.append(sentence)
            has_number = has_number or bool(_NUMERAL.search(sentence))
    return kept[:-1] if len(kept) > 1 and _is_what_if(kept[-1], kept[-2]) else kept


def _is_what_if(sentence: str, previous: str) -> bool:
    """Whether the sentence works out another case, after the previous one has given the result."""
    if (would := sentence.find(" would ")) < 0 or not _NUMERAL.search(previous):
        return False
    held = stance(sentence.lower(), would, would + len(" would"))
    if CONCLUSION.match(previous):
        return held in (Stance.WHAT_IF, Stance.CONDITIONAL)
    return held is Stance.WHAT_IF and (sentence.startswith("(") or "answer would" in sentence)


def _concluded(sentence: str, before: list[str]) -> Ratio | None:
    """The result of the sentence's last sum, or else the number that it is about."""
    if "(" in sentence and _QUANTITY.search(shorter := _ASIDE.sub("", sentence)):
        sentence = shorter
    if reason := _REASON.search(sentence):
        # A reason ends the sentence, unless it opens a clause: "5.3 buses, but since they come whole, 6".
        for shorter in (_REASON_WITHIN.sub("so ", sentence), sentence[: reason.start()]):
            if _QUANTITY.search(shorter := _REASON.split(shorter)[0]):
                sentence = shorter
                break
    if " is " in sentence and (share := _SHARE.search(sentence)):
        # It puts a lone amount in proportion. After a ratio, it is the result.
        amounts = list(_QUANTITY.finditer(sentence, 0, share.start()))
        if len(amounts) == 1 and "/" not in amounts[0][0] and not amounts[0]["number"].startswith("0."):
            sentence = sentence[: share.start()]
    if re.match(r"\s*+(?:Since|Because|If)\b", sentence) and _QUANTITY.search(shorter := sentence.rpartition(", ")[2]):
        sentence = shorter
    quantities = list(_QUANTITY.finditer(sentence))
    if "=" in sentence and (result := next(_undenied(sentence, reversed(_results(sentence, quantities))), None)):
        # "6 + 5 = 11, so she has 4 left" goes on to a conclusion of its own.
        later = re.search(r"\b(?:so|leaving|which is|which means)\b", sentence[result.end() :])
        start = result.end() + later.end() if later else len(sentence)
        after = [each for each in quantities if each.start() >= start]
        quantities = after if any(_undenied(sentence, after)) else [result]
    if (chosen := _likeliest(sentence, quantities, before)) is None:
        return None
    previous = next(_undenied(sentence, reversed(quantities[: quantities.index(chosen)])), None)
    return None if previous and _is_hedged(sentence, previous) else _worked_out(sentence, chosen).value


def _likeliest(sentence: str, quantities: list[re.Match[str]], before: list[str]) -> re.Match[str] | None:
    """Best the result of the last sum, then no circumstance, then no operand, and then the last."""
    if len(quantities) == 1:
        return next(_undenied(sentence, quantities), None)
    if quantities and (last_result := _last_result(before)):
        repeats = [each for each in quantities if _value(each) in last_result]
        quantities = repeats if any(_undenied(sentence, repeats)) else quantities
    chosen, best = None, -1
    # From the end, so that a flood of numbers is not weighed one by one.
    for each in _undenied(sentence, reversed(quantities)):
        merit = 0 if _CIRCUMSTANCE.search(sentence[max(0, each.start() - 16) : each.start()].lower()) else 2
        if merit >= best and (merit := merit + (not is_operand(sentence, *each.span()))) > best:
            chosen, best = each, merit
        if best == 3:
            break
    return chosen


def _last_result(sentences: list[str]) -> list[Ratio | None]:
    """The result of the last sum in these sentences, if there is one."""
    for sentence in map(plain, reversed(sentences)):
        if "=" in sentence and (results := _results(sentence, _QUANTITY.finditer(sentence))):
            return [_value(results[-1])]
    return []


def _affirmed(text: str) -> Iterator[re.Match[str]]:
    return _undenied(text, _QUANTITY.finditer(text))


def _undenied(text: str, quantities: Iterable[re.Match[str]]) -> Iterator[re.Match[str]]:
    """Without the 41 of "42, not 41"."""
    return (each for each in quantities if not is_denied(text, *each.span()))


def _results(text: str, quantities: Iterable[re.Match[str]]) -> list[re.Match[str]]:
    return [each for each in quantities if text[max(0, each.start() - 3) : each.start()].rstrip(" $").endswith("=")]


def _worked_out(text: str, quantity: re.Match[str]) -> Found[Ratio]:
    """The quantity or, where it is part of a sum, that sum's result. A sum that is left undone has none."""
    while is_operand(text, *quantity.span()):
        equals = text.find("=", quantity.end())
        result = _QUANTITY.search(text, equals) if equals >= 0 else None
        if result is None:
            return Found(None, len(text))
        quantity = result
    return Found(None if _is_hedged(text, quantity) else _value(quantity), quantity.end())


def _is_hedged(text: str, quantity: re.Match[str]) -> bool:
    """Whether another value is offered beside it. `0.5 or 1/2` and `2 hours or 120 minutes` offer one."""
    link = _HEDGE.match(text, quantity.end())
    other = link and _QUANTITY.match(text, link.end())
    if not link or not other:
        return False
    if quantity["unit"] != other["unit"] and (quantity["unit"] or link[0] == ", "):
        return False
    one, two = _value(quantity), _value(other)
    if one is None or two is None:
        return True
    percent = 100 if other["unit"] == "%" != quantity["unit"] else 1
    left = EXACT.multiply(EXACT.multiply(one.numerator, two.denominator), percent)
    return left != EXACT.multiply(two.numerator, one.denominator)


def _value(quantity: re.Match[str]) -> Ratio | None:
    number = read_number(quantity["number"].removesuffix(":00"))
    if number is None:
        return None
    numerator = number.numerator
    if quantity["whole"]:
        numerator = EXACT.fma(int(quantity["whole"]), number.denominator, numerator)
    if power := 3 if quantity["thousands"] else SCALES.get((quantity["scale"] or "").lower(), 0):
        numerator = EXACT.multiply(numerator, 10**power)
    return Ratio(
        numerator.copy_negate() if quantity["sign"] or quantity["inner_sign"] else numerator, number.denominator
    )


NUMBERS = Kind(re.compile(r"-?\$?\d[\d,./]*+%?"), _stated, _implied, _prepared)
