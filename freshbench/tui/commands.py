"""The TUI's only way to act: FreshBench's own command line, in a subprocess."""

import asyncio
import json
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Mapping
from typing import Any

from protocol.errors import FreshBenchError


class CommandError(FreshBenchError):
    """`data` is what the command reported in spite of the error, such as the checks of a `doctor` that failed."""

    data: Any = None


async def call(
    *arguments: str, env: Mapping[str, str] | None = None, follow: Callable[[str], bool] | None = None
) -> Any:
    """Returns the `data` of the command's JSON. `env` is added to the environment, and is the place for a key.

    Cancelling ends the command, unless it is starting a detached run, which would end with it.
    `follow` is given the command's notes so far, again and again, and ends the command by returning False.
    """
    # A file and not a pipe, so that a command that outlives us still has somewhere to write.
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as notes:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "freshbench", "--json", *arguments],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=notes,
            env={**os.environ, **(env or {})},
            start_new_session=True,
        )
        try:
            while process.poll() is None:
                said = os.pread(notes.fileno(), os.fstat(notes.fileno()).st_size, 0)
                if follow and not follow(said.decode(errors="replace")):
                    process.terminate()
                    follow = None
                await asyncio.sleep(0.02)
        except asyncio.CancelledError:
            if "--detach" not in arguments:
                process.terminate()
            threading.Thread(target=process.wait, daemon=True).start()
            raise
        output.seek(0)
        try:
            envelope = json.load(output)
        except ValueError:
            message = f"`freshbench {arguments[0]}` died (status {process.returncode}). Run it in a shell to see why."
            raise CommandError(message) from None
    if fields := envelope["error"]:
        error = CommandError(fields["message"], code=fields["code"], retryable=fields["retryable"])
        error.data = envelope["data"]
        raise error
    return envelope["data"]
