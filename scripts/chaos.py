"""Kills and freezes the processes of real runs at random, and checks that only their duration changes.

    python scripts/chaos.py --kills 1000 --seed 1

Each round runs two targets on two replicas that fail, throttle and cut streams, and resumes until the run is done.
Some questions are conversations, in which the model looks both numbers up, adds them, and is asked for the sum again.
The seed fixes the dice but not the machine's timing, so a round that fails keeps its folder.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from random import Random
from threading import Lock

import psutil

from actors.store.reader import LogReader
from freshbench.simulator import Raw, Reply, Request, Simulator, error
from protocol.answers import ToolCall
from protocol.errors import FreshBenchError
from protocol.records import Answered, Failed

_MODELS = {"often-right": 5, "seldom-right": 2}
_PATIENCE_S = 60
_VICTIMS = {"actor": 14, "supervisor": 2, "tree": 2}
_MOST_CALM_RESUMES = 3

_CONCURRENCY, _REPLICAS = 4, 2
_IN_FLIGHT = _CONCURRENCY * _REPLICAS
_TURNS = 4

# A model, a question's number, and how many replies came before.
Turn = tuple[str, int, int]


class Broken(Exception):
    """The promise was not kept."""


def require(condition: object, problem: str) -> None:
    if not condition:
        raise Broken(problem)


def wait_until(condition: Callable[[], object], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.001)
    return True


def repeats_by_kill(books: Sequence[tuple[Turn, bool]], kills: Sequence[int], in_flight: int) -> list[int]:
    """How many answers each kill made the run buy again. None may cost more than can be in flight.

    `books` has each request's turn and whether it was answered, and `kills` the number of requests before each kill.
    """
    costs, bought = [0] * len(kills), dict[Turn, int]()
    lost: list[tuple[int, int]] = []
    for serial, (turn, answered) in enumerate(books):
        if turn in bought:
            lost.append((bought.pop(turn), serial))
        if answered:
            bought[turn] = serial
    for first, again in sorted(lost):
        after = bisect_right(kills, first)
        # What was on its way at a kill is among the first that the server sees after it.
        stragglers = range(bisect_right(kills, first - in_flight), after)
        suspects = [*stragglers, *range(after, bisect_right(kills, again))[:1]]
        require(suspects, "an answer was bought again with no kill between")
        with_room = [kill for kill in suspects if costs[kill] < in_flight]
        require(with_room, f"kill {suspects[-1] + 1} cost more answers than can have been in flight")
        costs[with_room[0]] += 1
    return costs


class Endpoint:
    """Keeps books of its requests, and puts in each reply a receipt with its place in them."""

    def __init__(self, random: Random, fault_share: float) -> None:
        self._random, self._fault_share, self._lock = random, fault_share, Lock()
        self.books: list[tuple[Turn, bool]] = []
        self.last_receipts: dict[Turn, str] = {}
        self.answered: set[Turn] = set()
        # The receipts that came back in the history of a later turn.
        self.returned: set[tuple[Turn, str]] = set()

    @property
    def requests(self) -> int:
        return len(self.books)

    def respond(self, request: Request) -> Reply | Raw:
        left, right = map(int, re.findall(r"\d+", request.question))
        turn = request.model, left, request.turn - 1
        faulty = self._random.random() < self._fault_share
        # Each replica has a thread.
        with self._lock:
            receipt = self.last_receipts[turn] = f"receipt-{self.requests}"
            self.books.append((turn, not faulty))
        calls = (call for message in request.body["messages"] for call in message.get("tool_calls") or ())
        for number, call in enumerate(calls):
            self.returned.add(((request.model, left, number), json.loads(call["function"]["arguments"])["receipt"]))
        answer = f"The answer is {left + right + (left % _MODELS[request.model] == 0)}"
        if faulty:
            faults: list[Reply | Raw] = [
                error(500, "Broken."),
                error(503, "Loading."),
                error(429, "Slow down.", retry_after=0.05),
                Raw(200, "<html>A proxy's page</html>", "text/html"),
                Reply(answer, receipt, cut=True),
            ]
            return self._random.choice(faults)
        self.answered.add(turn)
        # The padding makes the result files slow enough to be hit.
        reasoning = f"{receipt} {'x' * 8000}"
        looks_up = "tools" in request.body and len(request.results) < 2
        said = (
            ("", reasoning, [ToolCall("look_up", json.dumps({"receipt": receipt}))])
            if looks_up
            else (answer, reasoning, [])
        )
        return Reply(*said, first_token_s=self._random.uniform(0, 0.03), count_reasoning=True)


def _question(left: int, *, converses: bool) -> dict[str, object]:
    grader = {"type": "numeric", "expected": left + 1000, "extract": True}
    question: dict[str, object] = {"id": f"sum-{left}", "prompt": f"What is {left} + 1000?"}
    if not converses:
        return {**question, "grader": grader}
    tool = {
        "function": {"name": "look_up", "description": "Gives a number.", "parameters": {"type": "object"}},
        "returns": left,
    }
    return {**question, "tools": [tool], "follow_ups": [{"prompt": "Say it again.", "grader": grader}]}


class Round:
    """One run, in a folder of its own."""

    def __init__(
        self, random: Random, questions: int, conversations: int, tally: Counter[str], *, calm: bool = False
    ) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="chaos-")).resolve()
        self._random, self._tally = random, tally
        self._turns = (questions + conversations * (_TURNS - 1)) * len(_MODELS)
        # How many requests had come at each kill, be it ours or the supervisor's.
        self._kills: list[int] = []
        self._results, self._temporary = self.folder / "results", self.folder / "tmp"
        self._endpoint = Endpoint(Random(random.random()), 0.0 if calm else 0.08)
        self._replicas = [Simulator(self._endpoint.respond) for _ in range(_REPLICAS)]
        self._stored: dict[Turn, str] = {}
        self._witnesses: set[Turn] = set()
        self._temporary.mkdir()
        talking = {number * questions // conversations for number in range(conversations)}
        sums = [_question(left, converses=left in talking) for left in range(questions)]
        (self.folder / "sums.json").write_text(json.dumps({"schema_version": "1", "name": "Sums", "questions": sums}))

    def play(self, kills: int) -> dict[str, object]:
        """Strikes until the tally has this many kills or the run is done. Returns what the run concluded."""
        with self._replicas[0], self._replicas[1]:
            calm_resumes = 0
            while calm_resumes <= _MOST_CALM_RESUMES:
                before = self._tally["kills"]
                if self._live(kills) == 0:
                    return self._audit()
                calm_resumes = calm_resumes + 1 if self._tally["kills"] == before else 0
        raise Broken("resume does not finish the run")

    def _log(self) -> LogReader | None:
        for folder in self._results.glob("runs/*"):
            with suppress(FreshBenchError):
                return LogReader(folder)
        return None

    def _arguments(self) -> list[str]:
        if log := self._log():
            return ["resume", log.plan.run_id]
        require(not self._endpoint.requests, "a run that had begun cannot be opened")
        targets = [f"--model={model}" for model in _MODELS] + [f"--base-url={one.url}" for one in self._replicas]
        return ["run", "sums.json", *targets, f"--concurrency={_CONCURRENCY}", "--retry-backoff=0.02"]

    def _live(self, kills: int) -> int:
        """One `run` or `resume`, to its end. Returns the exit status."""
        env = {name: value for name, value in os.environ.items() if not re.match(r"FRESHBENCH_|.*_API_KEY$", name)}
        env |= {name: str(self.folder / "home") for name in ("XDG_CONFIG_HOME", "FRESHBENCH_CACHE", "FRESHBENCH_DATA")}
        env["TMPDIR"] = str(self._temporary)
        with (self.folder / "output.log").open("ab") as output:
            command = [sys.executable, "-m", "freshbench", *self._arguments()]
            process = subprocess.Popen(
                command,
                cwd=self.folder,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                process_group=0,
            )
        self._tally["launches"] += 1
        try:
            requests = self._endpoint.requests
            while self._tally["kills"] < kills and process.poll() is None:
                self._await_moment(process)
                if process.poll() is None:
                    self._strike(process, starting=self._endpoint.requests == requests)
                    self._note_stored()
            require(wait_until(lambda: process.poll() is not None, _PATIENCE_S), "the run hangs")
        finally:
            process.kill()
            process.wait()
        require(wait_until(lambda: not self._survivors(), 10), f"processes are left: {self._survivors()}")
        self._note_stored()
        for path in self._results.glob("*.json"):
            require(path.read_bytes().rstrip().endswith(b"}"), f"{path.name} is not whole")
        return process.returncode

    def _survivors(self) -> list[int]:
        return [each.pid for each in psutil.process_iter(["cwd"]) if each.info["cwd"] == str(self.folder)]

    def _writing(self) -> bool:
        return any(self._results.glob(".*.tmp"))

    def _await_moment(self, process: subprocess.Popen[bytes]) -> None:
        """By the clock, which finds start-ups; by the requests made; or, near the end, at the final write."""
        endpoint, random = self._endpoint, self._random
        if len(endpoint.answered) == self._turns and random.random() < 0.6:
            stale = set(self._results.glob(".*.tmp"))
            wait_until(lambda: process.poll() is not None or set(self._results.glob(".*.tmp")) - stale, 3)
        elif random.random() < 0.5:
            time.sleep(random.uniform(0, 0.5))
        else:
            goal = endpoint.requests + random.randint(1, 30)
            wait_until(lambda: process.poll() is not None or endpoint.requests >= goal, 2)

    def _strike(self, process: subprocess.Popen[bytes], *, starting: bool) -> None:
        random, writing = self._random, self._writing()
        (kind,) = random.choices(list(_VICTIMS), list(_VICTIMS.values()))
        kind = "tree" if writing else kind
        supervisor = psutil.Process(process.pid)
        actors = [] if writing else supervisor.children(recursive=True)
        kind = kind if actors else "supervisor"
        victims = {"actor": random.sample(actors, len(actors))[:1], "supervisor": [supervisor]}.get(
            kind, [supervisor, *actors]
        )
        # All are stopped before any dies, or the last would have time to tidy up.
        self._send(victims, psutil.Process.suspend)
        fate = random.random()
        if fate < 0.3:
            self._tally["stops"] += 1
            time.sleep(random.uniform(0, 0.2))
        if fate < 0.003 and kind == "actor":
            self._tally["stops left for the supervisor to notice"] += 1
            self._kills.append(self._endpoint.requests)
            noticed = wait_until(lambda: process.poll() is not None or not victims[0].is_running(), _PATIENCE_S)
            require(noticed, "a frozen actor is never replaced")
        elif fate < 0.15:
            self._send(victims, psutil.Process.resume)
        else:
            if kind == "supervisor" and actors and random.random() < 0.5:
                # A frozen child cannot see its supervisor go.
                self._send([random.choice(actors)], psutil.Process.suspend)
                time.sleep(0.02)
            self._kills.append(self._endpoint.requests)
            self._send(victims[::-1], psutil.Process.kill)
            moment = "in the final write" if writing else "in start-up" if starting else "in mid-run"
            self._tally.update(["kills", f"kills of the {kind}", f"kills {moment}"])
            if kind != "actor":
                process.wait()
                # Its children may go on asking until they notice.
                wait_until(lambda: not self._survivors(), 10)
                self._kills[-1] = self._endpoint.requests

    @staticmethod
    def _send(victims: list[psutil.Process], act: Callable[[psutil.Process], None]) -> None:
        for victim in victims:
            with suppress(psutil.NoSuchProcess):
                act(victim)

    def _note_stored(self) -> None:
        """Whatever was once seen in the log must be there ever after."""
        stored: dict[Turn, str] = {}
        if log := self._log():
            for _, entry in log.entries():
                if isinstance(record := entry.record, Answered) or (isinstance(record, Failed) and record.witness):
                    question, _, target = log.plan.place(record.case)
                    model = log.plan.targets[target].model
                    if isinstance(record, Failed):
                        self._witnesses.add((model, question, 0))
                        continue
                    require((turn := (model, question, record.turn)) not in stored, f"{turn} has two answers")
                    stored[turn] = (record.response.reasoning_content or "?").split()[0]
        require(self._stored.items() <= stored.items(), "a stored answer was lost")
        self._stored = stored

    def _audit(self) -> dict[str, object]:
        repeated = {turn for turn, _ in self._stored.items() ^ self._endpoint.last_receipts.items()}
        require(repeated <= self._witnesses, "a stored answer was asked for again")
        require(
            self._endpoint.returned <= self._stored.items(), "a conversation went on from a turn that is not stored"
        )
        books = [(turn, answered and turn not in self._witnesses) for turn, answered in self._endpoint.books]
        costs = repeats_by_kill(books, self._kills, _IN_FLIGHT)
        self._tally["answers bought twice"] += sum(costs)
        self._tally["most for one kill"] = max([self._tally["most for one kill"], *costs])
        self._tally["turns asked as witnesses"] += len(self._witnesses)
        left = [*self._temporary.iterdir(), *self._results.glob(".*.tmp"), *self._results.glob("runs/*/live.json")]
        require(not left, f"files are left: {left}")
        require(len(list(self._results.glob("runs/*/data.mdb"))) == 1, "a run that never began is left")
        for path in (self.folder / "output.log", *self._results.glob("runs/*/actors.log")):
            require("Traceback" not in path.read_text(), f"{path} holds a traceback")
        files = [json.loads(path.read_bytes()) for path in self._results.glob("*.json")]
        require([file["status"] for file in files] == ["complete"] * len(_MODELS), "the result files are not whole")
        self._tally.update(answers=len(self._stored), requests=self._endpoint.requests)
        return {
            file["target"]: (file["scores"], [(row["question_id"], row["grade"]) for row in file["results"]])
            for file in files
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--questions", type=int, default=150, help="in each round")
    parser.add_argument("--conversations", type=float, default=0.25, help="their share of the questions")
    options = parser.parse_args()
    size = options.questions, round(options.questions * options.conversations)
    began, tally = time.monotonic(), Counter[str]()
    current = Round(Random(0), *size, Counter(), calm=True)
    try:
        calm = current.play(kills=0)
        while tally["kills"] < options.kills:
            shutil.rmtree(current.folder)
            tally["rounds"] += 1
            current = Round(Random(f"{options.seed} {tally['rounds']}"), *size, tally)
            require(current.play(options.kills) == calm, "a verdict or a score differs from the calm run's")
            print(f"round {tally['rounds']}: {tally['kills']} kills so far", file=sys.stderr)
    except Broken as broken:
        sys.exit(f"Round {tally['rounds']} broke the promise: {broken}. Its files are in {current.folder}.")
    shutil.rmtree(current.folder)
    print(json.dumps({**dict(sorted(tally.items())), "seconds": round(time.monotonic() - began)}, indent=2))


if __name__ == "__main__":
    main()
