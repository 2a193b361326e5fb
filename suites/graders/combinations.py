"""Graders made of others: all, any or none of them must pass."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping
from itertools import product
from typing import ClassVar

from msgspec import Raw, json, structs

from protocol.answers import Judgement, Response
from suites.graders.base import BadOption, Context, Grader, Trial, unfinished, unparsed
from suites.graders.values import wrong

MOST_LEVELS = 4
MOST_PARTS = 24


class _Combination(Grader, frozen=True):
    # A suite spells these in ways of their own, which `grader_options` reads.
    in_suite_files: ClassVar[bool] = False

    of: tuple[Raw, ...]

    def inner(self) -> list[Grader]:
        from suites.graders import load_grader  # That module imports this one to find it.

        return [load_grader(bytes(each).decode()) for each in self.of]

    def parts(self) -> Iterator[Grader]:
        yield self
        for grader in self.inner():
            yield from grader.parts()

    def holds(self, passes: list[bool]) -> bool:
        raise NotImplementedError

    def check(self) -> None:
        if sum(not isinstance(part, _Combination) for part in self.parts()) > MOST_PARTS:
            raise BadOption("", f"is past the limit of {MOST_PARTS} graders in one. Use `one_of` or `contains_all`.")

    def cannot_fail(self) -> BadOption | None:
        if lax := next(filter(None, (grader.cannot_fail() for grader in self.inner())), None):
            return lax
        advice = "passes whatever its parts say, so it cannot fail. Remove a part or its opposite."
        return None if self._can_come_to(False) else BadOption("", advice)

    def likely_mistake(self) -> BadOption | None:
        if not self._can_come_to(True):
            return BadOption("", "asks for a part and its opposite, so it cannot pass. Remove either.")
        return next(filter(None, (grader.likely_mistake() for grader in self.inner())), None)

    def _can_come_to(self, verdict: bool) -> bool:
        """Only a part that stands both inside and outside a `not` is tried both ways."""
        tree, wanted = _tree(self), dict[bytes, set[bool]]()
        for part, value in _wanted(tree, verdict):
            wanted.setdefault(part, set()).add(value)
        tries = (dict(zip(wanted, values, strict=True)) for values in product(*wanted.values()))
        return any(_value(tree, values) == verdict for values in tries)

    def trial(self, context: Context) -> Trial:
        if any(part.needs_sandbox for part in self.parts()):
            return Trial(None, [])
        trials = [grader.trial(context) for grader in self.inner()]
        rights = [*(trial.right for trial in trials if trial.right), Response(wrong.OTHER)]
        right = next((each for each in rights if self.grade(each, context).passed), None)
        return Trial(right, self._wrong(trials, context))

    def _wrong(self, trials: list[Trial], context: Context) -> list[tuple[str, Response]]:
        return [reply for trial in trials for reply in trial.wrong]


class All(_Combination, frozen=True, tag="all"):
    def holds(self, passes: list[bool]) -> bool:
        return all(passes)

    def grade(self, response: Response, context: Context) -> Judgement:
        judgements = [grader.grade(response, context) for grader in self.inner()]
        failed = [each for each in judgements if not each.passed]
        telling = (failed or judgements)[0]
        labelled = next((each for each in judgements if each.classes), telling)
        return structs.replace(
            telling,
            partial_score=sum(each.partial_score for each in judgements) / len(judgements),
            components={name: share for each in judgements for name, share in each.components.items()},
            extracted=labelled.extracted,
            classes=labelled.classes,
            measures={},
            inconclusive=bool(failed) and all(each.inconclusive for each in failed),
        )

    def wrong_call(self, response: Response, context: Context) -> int | None:
        places = (grader.wrong_call(response, context) for grader in self.inner())
        return min((place for place in places if place is not None), default=None)

    def unread(self, judgement: Judgement, context: Context) -> Judgement:
        for grader in reversed(self.inner()):
            judgement = grader.unread(judgement, context)
        return structs.replace(judgement, measures={})


class AnyOf(_Combination, frozen=True, tag="any"):
    def holds(self, passes: list[bool]) -> bool:
        return any(passes)

    def grade(self, response: Response, context: Context) -> Judgement:
        failed = []
        for grader in self.inner():
            if (judgement := grader.grade(response, context)).passed:
                return structs.replace(judgement, classes=None, measures={})
            failed.append(judgement)
        best = max(failed, key=lambda each: (each.partial_score, not each.unparsed))
        return structs.replace(best, classes=None, measures={}, inconclusive=any(each.inconclusive for each in failed))

    def wrong_call(self, response: Response, context: Context) -> int | None:
        places = [grader.wrong_call(response, context) for grader in self.inner()]
        return None if None in places else max(place or 0 for place in places)

    def _wrong(self, trials: list[Trial], context: Context) -> list[tuple[str, Response]]:
        """What is wrong for one part may be what another is there to accept."""
        graders = self.inner()
        return [
            (kind, reply)
            for own, trial in zip(graders, trials, strict=True)
            for kind, reply in trial.wrong
            if kind == "empty" or not any(each.grade(reply, context).passed for each in graders if each is not own)
        ]


class Not(_Combination, frozen=True, tag="not"):
    def holds(self, passes: list[bool]) -> bool:
        return not any(passes)

    def grade(self, response: Response, context: Context) -> Judgement:
        if response.truncated:
            return structs.replace(unfinished(response), inconclusive=True)
        called = response.tool_calls and any(part.needs_tools for part in self.parts())
        if not response.content.strip() and not called:
            return structs.replace(unparsed(response), inconclusive=True)
        judgement = AnyOf(self.of).grade(response, context)
        if judgement.passed:
            return Judgement(False, 0.0, "the reply passes a grader that it must not", judgement.extracted)
        if judgement.inconclusive:
            return Judgement(False, 0.0, judgement.detail, unparsed=judgement.unparsed, inconclusive=True)
        return Judgement(True, 1.0)

    def wrong_call(self, response: Response, context: Context) -> int | None:
        calls = response.tool_calls
        met = [grader for grader in self.inner() if grader.needs_tools and grader.grade(response, context).passed]

        def is_forbidden(last: int) -> bool:
            return any(grader.grade(Response(tool_calls=calls[: last + 1]), context).passed for grader in met)

        return bisect_left(range(len(calls)), True, key=is_forbidden) if met and calls else None

    def _wrong(self, trials: list[Trial], context: Context) -> list[tuple[str, Response]]:
        return [("empty", Response()), *(("forbidden", trial.right) for trial in trials if trial.right)]


# A combination with its branches, or the text of any other grader.
_Tree = bytes | tuple[_Combination, list["_Tree"]]


def _tree(grader: Grader) -> _Tree:
    return (grader, list(map(_tree, grader.inner()))) if isinstance(grader, _Combination) else json.encode(grader)


def _wanted(tree: _Tree, verdict: bool) -> Iterator[tuple[bytes, bool]]:
    if isinstance(tree, bytes):
        yield tree, verdict
    else:
        for branch in tree[1]:
            yield from _wanted(branch, verdict != isinstance(tree[0], Not))


def _value(tree: _Tree, values: Mapping[bytes, bool]) -> bool:
    return values[tree] if isinstance(tree, bytes) else tree[0].holds([_value(branch, values) for branch in tree[1]])
