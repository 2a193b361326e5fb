"""Grades the start of a reply whose length is forced, so that neither a cut nor what follows changes the verdict."""

import re
from typing import ClassVar

from protocol.answers import Judgement, Response
from suites.graders.base import Context, Grader, unparsed

_CODE = re.compile(r"(?<![0-9])[0-9],?[0-9]{3}(?![0-9])")


class FirstCode(Grader, frozen=True, tag="first_code"):
    """The reply's first number of four digits."""

    in_suite_files: ClassVar[bool] = False

    expected: str

    def grade(self, response: Response, context: Context) -> Judgement:
        if not (found := _CODE.search(response.content)):
            return unparsed(response, "the reply gives no code")
        right = found[0].replace(",", "") == self.expected
        return Judgement(right, float(right), "" if right else "the first code is not the one asked for", found[0])
