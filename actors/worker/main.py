"""An endpoint worker's process: one task for each order, and one report for each task. It decides nothing."""

import asyncio
import resource
import time
from pathlib import Path

import uvloop
from msgspec import structs

# Nearly every run needs it, and here it loads while the suites are being read.
import actors.worker.http.client  # noqa: F401
from actors.child import Lifeline
from actors.connection import before_post
from actors.providers import PROVIDERS
from actors.store.images import DamagedImageError, ImageStore
from actors.worker.askers import Asker, asker_for
from actors.worker.exposure import ExposureRecorder
from actors.worker.lag import LagMeter
from protocol.answers import Failure, Response, Turn
from protocol.images import has_images
from protocol.messages import Ask, Count, Order, Progress, Report
from protocol.records import Answered, Counted, Failed

_PROGRESS_EVERY_S = 0.2


def _shows_images(order: Ask) -> bool:
    return has_images(order.prompt) or any(has_images(turn.messages) for turn in order.history or ())


class _Worker:
    def __init__(self, lifeline: Lifeline, tasks: asyncio.TaskGroup) -> None:
        self._briefing = lifeline.briefing
        self._askers: dict[tuple[int, int], Asker] = {}
        self._recorder = ExposureRecorder(lifeline.briefing)
        self._images = ImageStore(Path(lifeline.briefing.run_folder))
        self._lag = LagMeter()
        self._tasks = tasks
        self._outbox: list[Report] = []
        self._loop = asyncio.get_running_loop()
        # pyzmq's asyncio sockets cost four times the CPU of a plain one that the loop watches.
        self._spoke = lifeline.join("worker")
        self._loop.add_reader(self._spoke.fileno(), self._take_orders)
        self._take_orders()
        tasks.create_task(self._tell_progress())

    def _asker(self, number: int, replica: int) -> Asker:
        if (number, replica) not in self._askers:
            self._askers[number, replica] = asker_for(self._briefing, number, replica)
        return self._askers[number, replica]

    async def _tell_progress(self) -> None:
        while True:
            await asyncio.sleep(_PROGRESS_EVERY_S)
            if glimpses := tuple(filter(None, (asker.glimpse() for asker in self._askers.values()))):
                self._spoke.send([Progress(glimpses)])
                self._take_orders()

    def _take_orders(self) -> None:
        while orders := self._spoke.receive(0):
            for order in orders:
                self._tasks.create_task(self._carry_out(order))

    async def _carry_out(self, order: Order) -> None:
        assert isinstance(order, Ask | Count)
        asker = self._asker(order.target, order.replica)
        report: Report
        if isinstance(order, Count):
            report = Counted(order.case, await asker.count_reasoning(order.response), order.turn)
        elif (
            order.history
            and (limit_s := self._briefing.targets[order.target].pace.timeout_s)
            and order.spent_s >= limit_s
        ):
            advice = "Some conversations used up --timeout. `freshbench resume` with a longer one carries them on."
            report = Failed(order.case, Failure("rejected", f"timed out after {limit_s:g} s", advice=advice))
        elif isinstance(shown := await self._with_images(order) if _shows_images(order) else order, Failure):
            report = Failed(order.case, shown)
        else:
            wait = self._lag.begin(self._recorder.for_order(order))
            before_post.set(wait.before_post)
            outcome = await asker.ask(shown)
            if isinstance(outcome, Response):
                lag_ms = self._lag.end(wait, outcome.time_to_first_token_ms, outcome.latency_ms)
                outcome = structs.replace(outcome, client_lag_ms=lag_ms, ended_at=time.time())
                report = Answered(order.case, outcome, len(order.history or ()))
            else:
                self._lag.end(wait, None, None)
                report = Failed(order.case, outcome)
        if not self._outbox:
            self._tasks.create_task(self._flush())
        self._outbox.append(report)

    async def _with_images(self, order: Ask) -> Ask | Failure:
        # Gemini and Ollama take no GIF, and llama.cpp no WebP.
        provider = PROVIDERS.get(self._briefing.targets[order.target].provider)
        as_png = ("gif",) if provider and provider.hosted else ("gif", "webp")

        def inlined() -> Ask:
            history = order.history and tuple(
                Turn(turn.response, self._images.inlined(turn.messages, as_png)) for turn in order.history
            )
            return structs.replace(order, prompt=self._images.inlined(order.prompt, as_png), history=history)

        try:
            return await asyncio.to_thread(inlined)
        except DamagedImageError as error:
            return Failure("rejected", f"the stored image {error.name} is missing or damaged", advice=str(error))

    async def _flush(self) -> None:
        reports, self._outbox = self._outbox, []
        self._spoke.send(reports)
        self._take_orders()


async def _serve(lifeline: Lifeline) -> None:
    # In a task group any bug ends the process, and so its cases are asked again instead of waited for.
    async with asyncio.TaskGroup() as tasks:
        _Worker(lifeline, tasks)
        await asyncio.Future()


def main(lifeline: Lifeline) -> None:
    # Each stream is an open file. macOS refuses an unlimited number, whatever its hard limit says.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 10240 if hard == resource.RLIM_INFINITY else hard), hard))
    uvloop.run(_serve(lifeline))
