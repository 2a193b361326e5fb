"""Tells a provider that charges for writing to its cache when no turn will follow to read the entry."""

from actors.scheduler.backlog import Job
from protocol.plan import Target


def is_last_turn(target: Target, job: Job) -> bool:
    """False for any other provider, which spares its runs the graders' import and a look at each turn."""
    from actors.providers.cache_marks import marker_of

    if not marker_of(target, {}):
        return False
    from suites.graders import load_grader

    return job.witness or load_grader(job.grader).is_last_turn(job.history or ())
