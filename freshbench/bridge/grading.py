"""The process that scores lm-eval's replies: a job a line in, a score a line out.

lm-eval has no place for an unresolved case, so a reply that gets no verdict ends the process and is never a fail.
"""

import signal
import sys

from msgspec import Struct, json

from actors.grader import CPU_LIMIT_S
from actors.worker.thinking import split_thinking
from actors.worker.values import well_formed
from protocol.answers import Response
from suites.graders import grade


class _Job(Struct):
    id: str
    grader: str
    reply: str


def _jobs() -> list[_Job]:
    # Unlike msgspec, it takes a reply that holds half of a surrogate pair.
    from json import loads

    return [_Job(**loads(line)) for line in sys.stdin.buffer]


def main() -> None:
    def out_of_time(*_: object) -> None:
        sys.exit(f"the grader of {job.id} needed more than {CPU_LIMIT_S:g} s of CPU time.")

    signal.signal(signal.SIGPROF, out_of_time)
    for job in _jobs():
        _, content = split_thinking(well_formed(job.reply))
        signal.setitimer(signal.ITIMER_PROF, CPU_LIMIT_S)
        score = grade(job.grader, Response(content))
        signal.setitimer(signal.ITIMER_PROF, 0)
        sys.stdout.buffer.write(json.encode(score) + b"\n")


if __name__ == "__main__":
    main()
