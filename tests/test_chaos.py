"""A short spell of scripts/chaos.py."""

import json
import subprocess
import sys

from tests.harness import ROOT

SCRIPT = ROOT / "scripts/chaos.py"


def test_random_kills_change_nothing_but_the_time_taken():
    command = [sys.executable, SCRIPT, "--kills", "14", "--seed", "1", "--questions", "16"]
    ended = subprocess.run(command, capture_output=True, text=True, check=False)
    assert ended.returncode == 0, ended.stderr
    tally = json.loads(ended.stdout)
    # Two models, each with twelve plain questions and four conversations of four turns.
    assert (tally["kills"], tally["answers"]) == (14, 2 * (12 + 4 * 4) * tally["rounds"])
