"""Reads the class that a reply settles on: where it states one, else where one stands out, else from its prose."""

import re
from bisect import bisect_left
from collections.abc import Iterable

from suites.graders.extraction.languages import joining
from suites.graders.extraction.mentions import (
    CONCLUDES,
    CORRECTION,
    RETRACTION,
    denies,
    doubts,
    is_stray,
    readable,
    sentences,
    statements,
)
from suites.graders.values.words import Mention, Phrases, key_of

_NOUNS = "category|class|classification|label|sentiment|intent|topic|verdict|rating|prediction|decision|conclusion"
_LABELS = re.compile(
    rf"""(?<![a-z])(?<!other )(?<!alternative )(?<!secondary.)(?<!sub.)(?:{_NOUNS})"""
    r"""(?:["']? ?[:=>]| *+$|(?: (?:of|for) (?:the|this|that)(?: \w++){1,2}?| here)? (?:is|would be|should be)\b)"""
    r"|\b(?<!not )(?<!n't )(?<!not be )(?:classif(?:y|ied)|categori[sz]ed?|label(?:l?ed)?|rated?)(?: \w++){0,3}? as\b"
    r"|\b(?<!not )(?<!n't )(?:falls? (?:under|into)|belongs? (?:to|in|under)|(?:i'd|i would|i'll|i) (?:say|go with))\b"
    r"|\bprimary:|\bi(?:'d|'ll| would| will)? (?:choose|pick|select)\b"
    rf"|{CORRECTION}|{RETRACTION}",
    re.MULTILINE,
)
_SCALE = re.compile(
    r"(?<=\d) ?(?:/|(?:stars? )?out of) ?\d++|\bscale (?:of|from) -?\d++ ?(?:to|-) ?\d++|^\d\d?[.)] (?=\w.*+\n++\d)",
    re.MULTILINE,
)
_JOINED = re.compile(
    rf"""(?: \w++)?["')]?(?:,? \(?(?:{joining("either")}|{joining("both")}|nor|to|maybe|possibly|perhaps)"""
    r"""(?: (?:a|an|the|maybe|possibly|perhaps|about|also))*+ | ?[/|&-] ?)["'(]?|["']?, ?["']?"""
)
_ALTERNATIVE_AFTER = re.compile(rf"""["')]?,? \(?{joining("either")} (?!more|rather)""")
_ALTERNATIVE_BEFORE = re.compile(rf""" {joining("either")} ["']?\Z""")
_ASIDE = re.compile(r"\b(?:although|though|while|despite|even if)\b[^,;]*+|\b(?:because|since)\b[^,;]*+|\([^()]*+\)")
_BUT = re.compile(r"\b(?:but|however)\b")
_DECLARES = re.compile(
    r"(?:\b(?:this|it|that|(?:the|this) (?:\w++ ){1,2}?)(?:'s| ?is| seems| looks like| sounds like| appears to be)"
    r"""(?: (?:\w+ly|a|an|about|related to))*+|\Aa|\Aan) ["']?\Z"""
)
# A clause that sums up the one before it: "charged twice for shipping, which is a billing problem".
_SUMS_UP = re.compile(
    r"(?:, (?:which (?:is|seems|looks like|sounds like|indicates|suggests|points to)|indicating|suggesting)"
    r"""|\b(?:which makes|making) (?:it|this))(?: (?:\w+ly|a|an))*+ ["']?\Z"""
)
_AS_CLASS = re.compile(
    rf"""["']?(?:[.!]?(?:\Z|\n)|\. |[ -](?:{_NOUNS}|issue|problem|matter|error|question|request|concern|related)\b)"""
)
_BARE = re.compile(r"[\W_]*+(?:(?:mostly|mainly|largely|predominantly|clearly|definitely|very|strongly) )?")
_OPENS = re.compile(r"""["']?(?:\Z|[,;]| ?\(| [-–—] |[–—])""")
_EMPHASISED = re.compile(r"\*\*([^*\n]{1,200})\*\*(?! ?[:-])|`([^`\n]{1,200})`")
# Within a line, a spaced "=" is a step of working.
_FIELD = re.compile(r"""(?:[:>]|(?<! )=|^\w\w+ =) ?["']?\Z""", re.MULTILINE)
_FIELD_ENDS = re.compile(r"""["']? ?(?:[,.]?\s*+\Z|,? *+\n|[}<]|, ?")""")
_LIKELIHOOD = re.compile(r"""["']? ?[:=(] ?(?:(\d{1,3}(?:\.\d{1,20})?) ?%|(0\.\d{1,20}|[01]\.0)(?!\d))""")
_NEAR = 60


class _Reply:
    def __init__(self, reply: str, classes: Phrases) -> None:
        self.text = text = _SCALE.sub("", readable(reply))
        self.held: list[Mention] = []
        self.hedged: set[Mention] = set()
        earlier, denied = None, False
        for mention in classes.find(text):
            if is_stray(text, mention):
                continue
            joint = earlier and _JOINED.fullmatch(text, earlier.end, mention.start)
            # A denial reaches over "or", and not over a comma: "not billing, shipping".
            denied = denies(text, mention) or bool(joint and denied and joint[0].strip(", \"'"))
            if denied:
                opposites = (key for word in ("not", "non", "no") if (key := word + mention.key) in classes.keys)
                if (opposite := next(opposites, None)) and not doubts(text, mention.start, mention.end):
                    self.held.append(mention._replace(key=opposite))
            elif not doubts(text, mention.start, mention.end):
                if joint and earlier and self.held[-1:] == [earlier] and earlier.key != mention.key:
                    self.hedged |= {earlier, mention}
                elif _ALTERNATIVE_AFTER.match(text, mention.end) or self._after(_ALTERNATIVE_BEFORE, mention):
                    self.hedged.add(mention)
                self.held.append(mention)
            earlier = mention
        self._starts = [mention.start for mention in self.held]

    def _after(self, pattern: re.Pattern[str], mention: Mention) -> bool:
        return bool(pattern.search(self.text, max(0, mention.start - _NEAR), mention.start))

    def within(self, start: int, end: int) -> list[Mention]:
        return self.held[bisect_left(self._starts, start) : bisect_left(self._starts, end)]

    def only(self, mentions: Iterable[Mention]) -> str | None:
        keys = {None if mention in self.hedged else mention.key for mention in mentions}
        return keys.pop() if len(keys) == 1 else None

    def main(self, start: int, end: int) -> list[Mention]:
        """Those of a sentence, less what it concedes or gives as a reason."""
        asides = [aside.span() for aside in _ASIDE.finditer(self.text, start, end)]
        kept = [each for each in self.within(start, end) if not any(a <= each.start < b for a, b in asides)]
        but = max((each.end() for each in _BUT.finditer(self.text, start, end)), default=start)
        return [each for each in kept if each.start > but and self.declared(each)] or kept

    def declared(self, mention: Mention) -> bool:
        return self._after(_DECLARES, mention)

    def sums_up(self, mention: Mention) -> bool:
        return self._after(_SUMS_UP, mention) and bool(_AS_CLASS.match(self.text, mention.end))

    def opening(self, start: int, end: int) -> Mention | None:
        """The class that is the whole of these words, or is set off at their head: "No, it is safe"."""
        first = next(iter(self.within(start, end)), None)
        bare = first and _BARE.fullmatch(self.text, start, first.start)
        return first if first and bare and _OPENS.match(self.text[first.end : end].rstrip(". ")[:_NEAR]) else None

    def likeliest(self) -> list[Mention]:
        """Those with the highest share, where the reply gives several classes theirs: "spam: 80%, ham: 20%"."""
        shares = {
            each: float(share[1]) / 100 if share[1] else float(share[2])
            for each in self.held
            if (share := _LIKELIHOOD.match(self.text, each.end))
        }
        best = max(shares.values(), default=0)
        return [each for each, share in shares.items() if share == best] if len(shares) > 1 else []

    def fields(self) -> list[Mention]:
        """Those that are the whole value of a field, whatever its name."""
        return [each for each in self.held if self._after(_FIELD, each) and _FIELD_ENDS.match(self.text, each.end)]


def settled_class(content: str, classes: Phrases, *, cut: bool) -> str | None:
    """The key of the class. Of a reply that was cut, only a finished statement or first line counts."""
    if not cut and len(content) < 1000 and (whole := key_of(content)) in classes.keys:
        return whole
    reply = _Reply(content, classes)
    text = reply.text
    for start, end in reversed(statements(text, _LABELS)):
        if cut and end == len(text):
            return None
        # A field outranks prose, and a class that is none of ours is not made good by the reasons for it.
        is_field = text[max(0, start - 4) : start].strip(" \"'").endswith(":")
        if opening := reply.opening(start, end):
            if is_field or not reply.fields():
                return reply.only([opening])
        elif mentions := reply.main(start, end):
            if is_field or not reply.fields():
                return reply.only(mentions[:1] if mentions[0].start == start else mentions)
        elif is_field and 0 < len(text[start:end].split()) <= 3:
            return None
    spans = [span for span in sentences(text) if not cut or span[1] < len(text)]
    openings = [opening for span in spans if (opening := reply.opening(*span))]
    if cut:
        return reply.only(openings) if spans and reply.opening(*spans[0]) else None
    emphasised = {key_of(bold or code) for bold, code in _EMPHASISED.findall(content)}
    conclusions = [
        mentions
        for start, end in spans
        if (cue := CONCLUDES.search(text, start, end)) and (mentions := reply.main(cue.start(), end))
    ]
    main = [mention for span in spans for mention in reply.main(*span)]
    # A value along the way is no result.
    main = [each for each in main if each.start >= spans[-1][0] or not text.endswith(" = ", 0, each.start)]
    for mentions in (
        reply.fields(),
        openings,
        [mention for mention in reply.held if mention.key in emphasised],
        conclusions[-1] if conclusions else [],
        reply.likeliest(),
        [mention for mention in main if reply.declared(mention)],
        [mention for mention in main if reply.sums_up(mention)],
        main,
    ):
        if key := reply.only(mentions):
            return key
    return None
