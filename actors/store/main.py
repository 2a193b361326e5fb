"""The store writer's process: one synced commit for each batch."""

import time
from pathlib import Path

from actors.child import Lifeline
from actors.store.writer import LogWriter
from protocol.messages import Append, Committed


def main(lifeline: Lifeline) -> None:
    with LogWriter(Path(lifeline.briefing.run_folder)) as writer:
        spoke = lifeline.join("store")
        next_check = 0.0
        while True:
            for order in spoke.receive(1.0):
                assert isinstance(order, Append)
                writer.append(order.sequence, order.entries)
                spoke.send([Committed(order.sequence + len(order.entries))])
            if time.monotonic() > next_check:
                writer.forget_dead_readers()
                next_check = time.monotonic() + 1.0
