"""Whether a reply says that there is no answer, so that its numbers only repeat what was given."""

import re

from suites.graders.extraction.languages import ENGLISH, LANGUAGES, any_of, anywhere, phrases
from suites.graders.extraction.sieve import Sieve

WORKING = re.compile(r"= ?\$?\d")
CONCLUSION = re.compile(rf"\W{{0,8}}(?:(?i:{any_of('therefore')})|Step\b)")

_FACTS = r"(?:information|info|data|details|context)\b"
# These read lower case. The two long ones are compiled on first use, since few replies need them.
_DECLINES = (
    rf"(?:(?:\bnot?|n't)(?: \w++){{0,2}}? (?:enough|sufficient)|\b(?:insufficient|missing|lacks?)) {_FACTS}"
    rf"|\b{_FACTS}(?: \w++)? (?:is|are) (?:insufficient|not (?:enough|sufficient)|missing)"
    rf"|\b(?:i|we|i'd|we'd|would) need (?:more|additional|further) {_FACTS}"
    rf"|\b(?:more|additional|further) {_FACTS} (?:is|are|would be) (?:needed|required)"
    r"|\b(?:cannot|can't|can not|unable to|impossible to|not possible to|no way to) (?:be )?"
    r"(?:answer|determin|solv|calculat|comput|know|tell\b|help (?:you )?with|say (?:how|what))"
    r"|\b(?:unanswerable|unsolvable|i (?:don't|do not) know)\b"
    r"|(?:\bnot|n't) (?:say|state|specify|tell us) how (?:many|much|long|far|old)\b"
    rf"|{'|'.join(map(re.escape, phrases('declines')))}"
)
# The same but looser, since to RE2 a word has only ASCII letters.
_MAY_DECLINE = Sieve([_DECLINES.replace(r"\w++", "[^ ]+").replace(r"\b", "")])
_VENTURES = (
    r"\b(?:assum|suppos|guess|estimat|actually\b|wait\b)|(?<!tell )(?<!know )(?<!determine )(?<!^ )\bif\b(?! you\b)"
    rf"|{anywhere(phrases('supposing', [each for each in LANGUAGES if each is not ENGLISH]))}"
)
_BOLD = re.compile(r"\*\*\$?\d")
_RECAP = re.compile(
    r"\b(?:all (?:that )?(?:we|i) (?:know|have|can say)|only (?:knows?|says|states|tells|told|given|mentions))\b"
    r"|, but [^.]{0,80}?(?:\b(?:not|unknown|missing)|n't)\b"
)
_OF_THE_WHOLE = re.compile(r"\b(?:so|therefore|thus|hence|answer(?:ed)?|solved?|question|problem|total)\b")
_PRECISION = re.compile(r"\bmore (?:precise|exact|accurate)")


def declines(text: str) -> re.Match[str] | None:
    """Where the text, in lower case, says that it cannot answer."""
    return re.search(_DECLINES, text) if _MAY_DECLINE.found(text) else None


def declines_first(clause: str, number: int) -> bool:
    """Whether the words after a label decline before the number that starts there, and venture no answer."""
    lead = clause[:number].lower()
    found = declines(lead)
    return bool(found and not re.search(_VENTURES, lead[found.end() :]) and not WORKING.search(clause))


def is_declined(sentences: list[str], place: int) -> bool:
    """Whether the number in the sentence at `place` is no answer."""
    if not declines("\n".join(sentences).lower()):
        return False
    for at in reversed(range(len(sentences))):
        if not (found := declines(sentence := sentences[at].lower())):
            continue
        if at > place:
            # After a result, it may be a remark on something else.
            concluded = CONCLUSION.match(sentences[place]) or WORKING.search(sentences[place])
            of_the_whole = CONCLUSION.match(sentence) or _OF_THE_WHOLE.search(sentence)
            return not _PRECISION.search(sentence) and (not concluded or bool(of_the_whole))
        return not any(map(_answers, [sentence[found.end() :], *sentences[at + 1 : place + 1]]))
    return False


def _answers(sentence: str) -> bool:
    lowered = sentence.lower()
    if re.search(_VENTURES, lowered):
        return True
    goes_on = WORKING.search(sentence) or CONCLUSION.match(sentence) or _BOLD.search(sentence)
    return bool(goes_on) and not _RECAP.search(lowered)
