"""What every child process has in common: its lifeline to the supervisor, which is a socket on standard input.

Down it comes one line of briefing, then perhaps STOP, and at last EOF, on which the child exits whatever it is
doing. Up it go a PULSE each second, by which a frozen child is noticed, and perhaps LAST_WORD and an error.
"""

import gc
import os
import select
import shutil
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from msgspec import json

from actors.titles import take_title
from protocol.errors import FreshBenchError
from protocol.messages import Briefing, Hello, Role
from protocol.sockets import Spoke

PULSE = b"\x00"
LAST_WORD = b"\x01"
STOP = b"\x02"
_STDIN = 0
# Cases leave no cycles, and by default the collector would walk those in hand every few answers.
_COLLECT_AFTER = 20_000


class Lifeline:
    def __init__(self) -> None:
        self.stopping = threading.Event()
        received = b""
        while b"\n" not in received:
            received += self._read() or os._exit(1)
        line, _, rest = received.partition(b"\n")
        self.briefing = json.decode(line, type=Briefing)
        if rest:
            self.stopping.set()
        take_title(self.briefing.name, self.briefing.run_folder.rpartition("/")[2])
        threading.Thread(target=self._watch, daemon=True).start()

    def join(self, role: Role) -> Spoke:
        return Spoke(self.briefing.socket_folder, Hello(role, self.briefing.name, self.briefing.generation))

    def _read(self) -> bytes:
        try:
            return os.read(_STDIN, 1 << 16)
        except ConnectionError:
            return b""

    def _watch(self) -> None:
        try:
            while True:
                os.write(_STDIN, PULSE)
                if select.select([_STDIN], [], [], 1.0)[0]:
                    if not self._read():
                        break
                    self.stopping.set()
        finally:
            # The supervisor is gone and cannot tidy up.
            shutil.rmtree(self.briefing.socket_folder, ignore_errors=True)
            os._exit(1)


def live(main: Callable[[Lifeline], None]) -> NoReturn:
    """Runs a child. A FreshBenchError is something that no restart would cure, so it ends the run."""
    status = 1
    gc.set_threshold(_COLLECT_AFTER)
    try:
        main(Lifeline())
        status = 0
    except FreshBenchError as error:
        with suppress(ConnectionError):
            os.write(_STDIN, LAST_WORD + f"{error.code} {error}".encode(errors="replace"))
    except BaseException:
        # The pulse fails where the supervisor is dead, and what an orphan trips over is no fault worth a report.
        with suppress(ConnectionError):
            os.write(_STDIN, PULSE)
            traceback.print_exc()
    os._exit(status)
