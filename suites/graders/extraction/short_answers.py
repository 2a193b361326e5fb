"""Reads whether a reply gives one of some short answers as its own."""

import functools
import re
import unicodedata
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator
from string import digits
from typing import NamedTuple

from protocol.answers import Response
from suites.graders.extraction.homographs import everyday_uses
from suites.graders.extraction.languages import ENGLISH, any_of
from suites.graders.extraction.mentions import (
    CONCLUDES,
    CORRECTION,
    denies,
    doubts,
    is_stray,
    readable,
    sentences,
    statements,
)
from suites.graders.extraction.number_words import in_digits
from suites.graders.extraction.peers import are_peers
from suites.graders.values.words import STOPS, Mention, Phrases, key_of, lowered, words

_ANOTHER = "the reply gives another answer"
_HEDGE = "the reply hedges between answers"
_DENIAL = "the reply denies or doubts the answer"

_MONTH = "january|february|march|april|may|june|july|august|september|october|november|december"
# Each rewrites one spelling as another, in the reply and the accepted answers alike. It needs one of its cues.
_SPELLINGS = tuple(
    (cues, re.compile(pattern), replacement)
    for cues, pattern, replacement in (
        (digits, r"(?<=\d)(?:st|nd|rd|th)\b", ""),
        (digits, rf"\b(\d\d?) (?:of )?({_MONTH})\b", r"\2 \1"),
        ("\n", r"(?<=\n)\d\d?[.)] (?=\S)|\A1[.)] (?=.*+\n++2)", "- "),
        # The question mark of a quoted title is no doubt.
        ("?", r'\?(?=["”])', ""),
        (["percent", "per cent"], r" ?\bper ?cent\b", "%"),
        ("[", r"\[\^?\d{1,3}\^?\]", ""),
    )
)
_SUBSCRIPTS = str.maketrans("₀₁₂₃₄₅₆₇₈₉", "0123456789")
_ACCENT = re.compile(r"(?<=[a-z])[\u0300-\u036f]++")
_LEADING = re.compile(r"\A(?:(?:in|on|at|by|from) )?(?:(?:the|an?) )?(?=\w{2})")
_BRACKETED = re.compile(r" \([^()]*+\)")
_MIDDLE_INITIAL = re.compile(r"(?<=[a-z]{2} )[a-z]\. (?=[a-z]{2})")
_OR = r"(?:or|and/or|versus|vs\.?|(?:or )?(?:maybe|possibly|perhaps)|oder|ou|или|或者?|还是|または)"
_OR_AFTER = re.compile(
    rf"""["')]?(?:(?:, [\w ]{{1,25}}?){{0,4}}[,.]? \(?{_OR} | ?/ ?(?=\w))["']?(?!so\b|rather|simply|just)"""
)
_OR_BEFORE = re.compile(rf"""(?:["']?,? \(?{_OR} |(?<=\w) ?/ ?)(?:(?:the|an?|in) )?["']?\Z""")
# After an "or", a verb with its object offers another thing to do and no other answer: "or exchange them in store".
_ACTION = re.compile(
    r"(?:(?:you|we|they) (?:can|may|could) (?:also )?(?!say|mean|call|answer)(?P<modal>[a-z]++)"
    r"|(?!(?:maybe|perhaps|even|else|is|was|in|on|at|by|of|to|for|from|with|as|if|about|around|near|within|after|before"
    r"|over|under|during|make|call|say|sometimes|often|\w+ly)\b)"
    r"(?P<verb>[a-z]++) (?:them|it|him|her|us|your|their|our|the|an?))\b[^\d.\n]{0,200}+(?!\d)"
)
_UNSURE = re.compile(r"\b(?:(?:might|may|could) be|possibly|either)(?: (?:the|an?|in))? \Z")
_RANGE_AFTER = re.compile(r" ?(?:[-–]|to) ?\d")
_RANGE_BEFORE = re.compile(rf"(?:\d ?(?:[-–]|to) ?|\b(?:{any_of('bounds', [ENGLISH])}|between(?: \d++ and)?) )\Z")
_COMPARED = re.compile(
    r"(?:(?:er|more \w++|less \w++) than|, (?:[\w ]+ )?(?:near|outside|(?:north|south|east|west) of))"
    r" (?:the )?\Z"
)
_RUNNER_UP = re.compile(
    r"(?:, (?:closely |just |well |far )?(?:followed (?:\w+ly )?by|ahead of|trailed by|beating|surpassing)"
    r"|(?:est|\bfirst)\b[\w ]{0,30} followed (?:\w+ly )?by) (?:the )?\Z"
)
_TRAILS = re.compile(r" (?:(?:close|just|not far|right) behind|(?:a close|in) second)(?: place)?(?:[.,!]|\Z)")
# A question that a runner-up may answer.
_ASKS_ORDER = re.compile(
    r"\b(?:second|third|2nd|3rd|next|after|follow(?:s|ed)?|behind|runner|order|top|los[et]|beat|defeat\w*+|are|were)\b"
)
_DECLINES = re.compile(
    r"""(?<!\w ["'])\bi"""
    r"(?: (?:really |honestly )?(?:don't|do not) know| have no (?:idea|clue)"
    r"|(?: can't| cannot|(?:'m| am) (?:unable|not able) to) (?:answer|help|say|tell))\b"
)
_VENTURES = re.compile(
    r"\b(?:but|however|though|think|believe|guess|probably|likely)\b|(?:\b(?:is|was)|'s) (?:the )?\Z"
)
_REFERS = re.compile(r"\b(?:try|check|consult|ask|search|visit|contact|refer to|look (?:up|at|in))\b[^.,;:\n]*+\Z")
_COMPARES = re.compile(r"\b(?:is|was) (?:\w+er|more \w++)\Z")
# Where a number or a letter is only part of something: "1 of the", "1.5 million", "2 + 2", "10:30", "C++".
_PART = re.compile(
    r"(?<=\b1) of (?:the|its|their)\b|(?<=\d)(?: (?:thousand|[mbt]r?illion)\b|:\d| ?[+*×^=] ?\d)|(?<=\b[a-z])[+#]"
)
_OPERAND = re.compile(r"\d(?::| ?[+*×^] ?)\Z")
_BARE_LIST = re.compile(r"(?:(?:- )?\w++(?: \w++)?(?: and |\n))++(?:- )?\w++(?: \w++)?\.?")
_ITEM = r"\w[\w'.%-]*+(?: [\w'.%-]++){0,3}?"
_COMMA_LIST = re.compile(
    rf"(?:(?:the|its) [\w' ]{{1,60}}? (?:is|was) |it(?:'s| is| was) )?(?P<items>{_ITEM}(?:, {_ITEM}){{1,30}})"
    rf"(?:,? and (?P<last>{_ITEM}))?"
)
_OTHER_NAME = re.compile(r"\b(?:north|south|east|west|new) \Z")
_CONCESSION = re.compile(r"\b(?:although|though|whereas|despite|even if|(?<![\w,] )while)\b[^,;.\n]*+")
_CLAUSE_END = re.compile(r";|, (?=but |and |while |whereas |(?:al)?though )")
_NAME = r"(?P<name>\w[\w'.-]*+(?: [\w'.-]++){0,2}?)"
_NAMES_ONE = (
    re.compile(rf"(?:(?:the|its) [\w' ]{{1,60}}? (?:is|was) |it(?:'s| is| was) )?{_NAME}\.?"),
    re.compile(rf"{_NAME} (?:is|was) the [\w ]{{1,40}}\.?"),
)
_NO_NAME = re.compile(
    r"(?:sure|thanks?|sorry|alright|right|absolutely|certainly|of|okay|ok|well|hmm|hello|hi|yes|no|great|good|let|i|easy|it|this|that|here)\b"
)
_AFTERTHOUGHT = re.compile(rf"{CORRECTION}|\b(?:no,? wait|wait,? no|i meant?|actually)[,:.]+(?= [\w ]{{1,30}}[.!]?\Z)")
_SOME_SAY = re.compile(r"\b(?:some|others)(?: \w++)? (?:say|claim|argue|believe|think|suggest)\b[^,;.\n]*+\Z")
_TWO_SIDES = re.compile(r"\bsome(?: \w++)? (?:say|claim|argue|believe|think|suggest)\b[^\n]{1,120}?\bothers?\b")
_CANDIDATES = re.compile(
    r"\b(?:possible \w++|possibilities|candidates|(?:could|might|may) be)\b[^.:\n]{0,40}:"
    r"(?:\n++ ?[-*•] [^\n]{1,80}){2,}+"
)
# "Oxygen isn't the commonest gas": a denial if that was asked, or if another "is".
_IS_NOT = re.compile(
    r" (?:is|was)(?: not|n't) (?:the |an? )?(\w++(?: \w++)?)([^.;,\n]*+[;,.] \w++(?: \w++)? (?:is|was)(?:\.|\Z))?"
)
_ASKS_WHICH_NOT = re.compile(r"\b(?:not|except|never)\b|n't")
_NOW = re.compile(r"but (?:now|today|actually|in (?:fact|reality)|it(?:'s| is| was) (?:actually|really|in fact))\b")
_PASSED_OVER = (*",.:!?", "the")
_NEAR = 60
_LONGEST_LIST = 400


class Reading(NamedTuple):
    # The words that were taken for the answer.
    text: str
    # Why it is not an accepted one, if it is not.
    fault: str = ""


def _spelled(text: str) -> str:
    text = readable(text.translate(_SUBSCRIPTS))
    if not text.isascii():
        text = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFD", text)))
    for cues, pattern, replacement in _SPELLINGS:
        if any(map(text.__contains__, cues)):
            text = pattern.sub(replacement, text)
    return in_digits(text)


def _forms(answer: str) -> Iterator[str]:
    yield key_of(answer)
    whole = _spelled(answer)
    for text in (whole, _BRACKETED.sub("", whole), _MIDDLE_INITIAL.sub("", whole)):
        for form in (text, _LEADING.sub("", text)):
            yield (key := "".join(word.key for word in words(form) if word.key not in _PASSED_OVER))
            if len(key) > 2 and key.isalpha():
                yield key[:-1] if key[-1] == "s" and len(key) > 4 else f"{key}s"


@functools.lru_cache(maxsize=64)
def _phrases(accepted: tuple[str, ...]) -> Phrases:
    return Phrases((form for answer in accepted for form in _forms(answer)), across=_PASSED_OVER)


def token_f1(reply: str, answer: str) -> float:
    """As SQuAD counts it: over words, without punctuation and articles."""
    given, wanted = (
        Counter(word.key for word in words(_spelled(text)) if word.key not in (*STOPS, "a", "an", "the"))
        for text in (reply, answer)
    )
    return 2 * (given & wanted).total() / (given.total() + wanted.total() or 1)


class _Reply:
    def __init__(self, content: str, accepted: tuple[str, ...], question: Callable[[], str]) -> None:
        self._content, self._question = content, functools.cache(lambda: lowered(question()))
        self.text = text = _spelled(content)
        found = [mention for mention in _phrases(accepted).find(text) if self._stands_alone(mention)]
        everyday = everyday_uses(content, text, found, accepted)
        self.mentions = [mention for mention in found if mention not in everyday]
        self._declined = _DECLINES.search(text) if self.mentions else None
        self._candidates = _CANDIDATES.search(text) if self.mentions and ":\n" in text else None
        self._two_sides = _TWO_SIDES.search(text) if self.mentions and "some " in text and "other" in text else None
        self._starts, self._ends = ({mention[side] for mention in self.mentions} for side in (1, 2))

    def _stands_alone(self, mention: Mention) -> bool:
        if self._follows(_OTHER_NAME, mention) or _PART.match(self.text, mention.end):
            return False
        return not (self._follows(_OPERAND, mention) if mention.key[0] == " " else is_stray(self.text, mention))

    def _follows(self, pattern: re.Pattern[str], mention: Mention) -> re.Match[str] | None:
        return pattern.search(self.text, max(0, mention.start - _NEAR), mention.start)

    def _in_passing(self, mention: Mention) -> bool:
        """Whether the reply has said that it does not know, and ventures no answer here either."""
        if not self._declined or mention.start < self._declined.end():
            return False
        # The words may be a title that the question names.
        if self._declined[0] in self._question():
            return False
        since = max(self._declined.end(), mention.start - 5 * _NEAR)
        return bool(self._follows(_REFERS, mention)) or not _VENTURES.search(self.text, since, mention.start)

    def _is_action(self, start: int) -> bool:
        found = _ACTION.match(self.text, start)
        # With a capital it is a name: "Cyrus or Alexander the Great".
        return bool(found and f" {found['modal'] or found['verb']} " in self._content)

    def lists_answers(self, start: int, end: int) -> bool:
        """Whether these words are just a list, with other answers beside an accepted one."""
        said = self.text[start:end].rstrip(".!")
        if len(said) > _LONGEST_LIST or ", " not in said or not (listed := _COMMA_LIST.fullmatch(said)):
            return False
        items = [*listed["items"].split(", "), *filter(None, [listed["last"]])]
        named = {self.text[each.start : each.end] for each in self.mentions[:40]}
        if any(", " in name for name in named):
            return False
        return are_peers(items, [item for item in items if item not in named], self._content, self._question())

    def opens_with_list(self) -> bool:
        """Whether its first sentence lists answers, and no later one singles out ours."""
        if not self.mentions or ", " not in self.text[:_LONGEST_LIST]:
            return False
        start, end = next(sentences(self.text), (0, 0))
        return self.mentions[-1].end <= end and self.lists_answers(start, end)

    def _is_not_it(self, mention: Mention) -> bool:
        if not (denial := _IS_NOT.match(self.text, mention.end)) or _ASKS_WHICH_NOT.search(self._question()):
            return False
        return bool(denial[2]) or denial[1] in self._question()

    def _is_one_view(self, mention: Mention) -> bool:
        """Whether the reply reports it among other views or candidates, as none of its own."""
        if self._candidates and self._candidates.start() < mention.start < self._candidates.end():
            return "candidate" not in self._question() and "possib" not in self._question()
        return bool(self._two_sides and self._follows(_SOME_SAY, mention))

    def fault(self, mention: Mention) -> str:
        text = self.text
        if denies(text, mention) or doubts(text, mention.start, mention.end) or self._in_passing(mention):
            return _DENIAL
        # As after a denial, a later clause may still settle on it.
        if self._is_not_it(mention) or self._is_one_view(mention):
            return _DENIAL
        trails = self._follows(_RUNNER_UP, mention) or _TRAILS.match(text, mention.end)
        if trails and not _ASKS_ORDER.search(self._question()):
            return _ANOTHER
        after, before = _OR_AFTER.match(text, mention.end), self._follows(_OR_BEFORE, mention)
        if after and self._is_action(after.end()):
            after = None
        # Two names for the one answer are no hedge.
        if (after and after.end() not in self._starts) or (before and before.start() not in self._ends):
            return _HEDGE
        is_number = text[mention.start : mention.end].isdigit()
        if is_number and (_RANGE_AFTER.match(text, mention.end) or self._follows(_RANGE_BEFORE, mention)):
            return _HEDGE
        return _HEDGE if self._follows(_UNSURE, mention) else _ANOTHER if self._follows(_COMPARED, mention) else ""

    def reading(self, start: int, end: int) -> Reading | None:
        """Of these words, if they mention an accepted answer other than to concede something."""
        asides = [aside.span() for aside in _CONCESSION.finditer(self.text, start, end)]
        faults = [
            self.fault(mention)
            for mention in self.mentions[bisect_left(self.mentions, start, key=lambda each: each.start) :][:20]
            if mention.start < end and not any(a <= mention.start < b for a, b in asides)
        ]
        return Reading(self.text[start:end], _HEDGE if faults[0] == _HEDGE else min(faults)) if faults else None

    def names_another(self, clause: str) -> bool:
        """Whether it offers a name or number that the question does not hold: "The capital is Cusco"."""
        for pattern in _NAMES_ONE:
            if (found := pattern.fullmatch(clause.strip())) and not _NO_NAME.match(name := found["name"].rstrip(".")):
                is_name = name[:1].isdigit() or any(
                    each in self._content[:2000] for each in (name.title(), name.upper())
                )
                if is_name and name not in self._question():
                    return True
        return False

    def clauses(self) -> Iterator[tuple[int, int]]:
        for start, end in sentences(self.text):
            for stop in _CLAUSE_END.finditer(self.text, start, end):
                # An accepted answer may itself hold ", and".
                if not any(each.start < stop.start() < each.end for each in self.mentions[:20]):
                    yield start, stop.start()
                    start = stop.end()
            yield start, end


def read_answer(response: Response, accepted: tuple[str, ...], question: Callable[[], str]) -> Reading | None:
    """None for a reply that was cut before it had stated an answer."""
    reply = _Reply(response.content, accepted, question)
    text = reply.text
    if not response.truncated and len(text) < 1000 and key_of(response.content) in map(key_of, accepted):
        return Reading(text, _DENIAL if text.endswith("?") and not accepted[0].endswith("?") else "")
    for start, end in reversed(statements(text, _AFTERTHOUGHT)):
        if response.truncated and end == len(text):
            return None
        if reading := reply.reading(start, end):
            return Reading(reading.text, _HEDGE) if reply.lists_answers(start, end) else reading
        is_last = len(text[end:].strip(" .\n\"'")) < 2 or text[end] in '",}<'
        if start < end and (is_last or reply.names_another(text[start:end])):
            return Reading(text[start:end], _ANOTHER)
    if response.truncated:
        return None
    if reply.opens_with_list():
        return Reading(text, _HEDGE)
    if len(reply.mentions) == 1 and _BARE_LIST.fullmatch(text) and not _NO_NAME.match(text):
        listed = reply.mentions[0]
        if not re.search(" and |\n", text[listed.start : listed.end]):
            return Reading(text, _HEDGE)
    found: Reading | None = None
    for place, (start, end) in enumerate(reply.clauses()):
        clause, reading = text[start:end], reply.reading(start, end)
        if reading and (not found or found.fault == _DENIAL or (found.fault and CONCLUDES.match(clause))):
            found = reading
        elif not reading and place < 2 and not found and reply.names_another(clause):
            found = Reading(clause, _ANOTHER)
        elif not reading and found and _COMPARES.search(found.text[-_NEAR:]):
            found = Reading(clause, _ANOTHER) if reply.names_another(clause.removeprefix("but ")) else found
        elif not reading and found and (cue := CONCLUDES.match(clause) or _NOW.match(clause)):
            found = Reading(clause, _ANOTHER) if reply.names_another(clause[cue.end() :].lstrip(", ")) else found
    return found or Reading(text, _ANOTHER)
