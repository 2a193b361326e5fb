"""The stand-in server's command, and what it has recorded."""

import json
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from tests.harness import is_running


def stand_in(name="a", *quirks):
    return (sys.executable, str(Path(__file__).with_name("stand_in.py")), "{port}", name, *quirks)


def events(folder, *kinds):
    path = folder / "events.jsonl"
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return [event for event in map(json.loads, lines) if event["event"] in kinds]


def survivors(folder):
    found = []
    for start in events(folder, "started"):
        for pid in start["pids"]:
            with suppress(psutil.NoSuchProcess):
                found.append(psutil.Process(pid))
    return list(filter(is_running, found))
