"""What a worker needs of anything that answers questions, and which kind a target is.

The rarer kinds are imported when their first target is asked.
"""

from msgspec import structs

from actors.wire.redaction import secrets_of
from protocol.answers import Failure, Response
from protocol.messages import Ask, Briefing, Glimpse
from protocol.plan import AGENT, Pace


class Asker:
    """Serves one replica of one target, many orders at once. Nothing here raises, except on cancellation."""

    async def ask(self, order: Ask) -> Response | Failure:
        """One attempt. It calls `connection.before_post`, if that is set, before the question leaves."""
        raise NotImplementedError

    async def count_reasoning(self, response: Response) -> int | None:
        """The tokens in a stored answer's reasoning, or None if they cannot be counted."""
        return None

    def glimpse(self) -> Glimpse | None:
        """Of the oldest order under way, if there is anything to show."""
        return None


def time_left_s(pace: Pace, order: Ask) -> float | None:
    """Above 0, since the worker asks no case that has used up its time."""
    return pace.timeout_s and pace.timeout_s - order.spent_s


def for_order(response: Response, order: Ask) -> Response:
    """A program needs nothing back, but every reply in a conversation has an `as_sent`."""
    return response if order.history is None else structs.replace(response, as_sent="{}")


def asker_for(briefing: Briefing, number: int, replica: int) -> Asker:
    target, credentials = briefing.targets[number], briefing.credentials[number]
    # A gateway or a command may know another target's key, and repeat it.
    secrets = tuple(secret for one in briefing.credentials for secret in secrets_of(one))
    credentials = structs.replace(credentials, secrets=secrets)
    target = structs.replace(target, base_url=target.urls[replica])
    if target.harness:
        from actors.worker.harbor.trials import Trials

        return Trials(target, credentials)
    if target.function:
        from actors.worker.functions.asker import FunctionAsker

        return FunctionAsker(target, credentials, briefing.socket_folder)
    if target.provider == AGENT:
        from actors.worker.agents.asker import Agent

        return Agent(target, credentials)
    if target.full_replies:
        from actors.worker.http.full_replies import FullReplies

        return FullReplies(target, credentials)
    from actors.worker.http.client import Client

    return Client(target, credentials)
