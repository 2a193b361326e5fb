"""A short spell of scripts/chaos.py."""

import json
import runpy
import subprocess
import sys

import pytest

from tests.harness import ROOT

SCRIPT = ROOT / "scripts/chaos.py"


def test_random_kills_change_nothing_but_the_time_taken():
    command = [sys.executable, SCRIPT, "--kills", "14", "--seed", "1", "--questions", "16"]
    ended = subprocess.run(command, capture_output=True, text=True, check=False)
    assert ended.returncode == 0, ended.stderr
    tally = json.loads(ended.stdout)
    # Two models, each with twelve plain questions and four conversations of four turns.
    assert (tally["kills"], tally["answers"]) == (14, 2 * (12 + 4 * 4) * tally["rounds"])


def test_a_kill_cannot_borrow_what_another_did_not_cost():
    script = runpy.run_path(str(SCRIPT))

    def costs(story):
        """A small letter is a turn that is answered, a capital one that meets a fault, and a bar is a kill."""
        books = [(letter.lower(), letter.islower()) for letter in story.replace("|", "")]
        kills = [len(story[:place].replace("|", "")) for place, sign in enumerate(story) if sign == "|"]
        return script["repeats_by_kill"](books, kills, in_flight=2)

    assert costs("ab|abcde|De") == [2, 2]
    assert costs("AAab||abc") == [2, 0]
    # The first b was sent before the kill, and came after it.
    assert costs("a|bab") == [2]
    for story, problem in {
        "a|bcdef|def": "kill 2 cost more",
        "abc|abcxy|z": "kill 1 cost more",
        "a|bcdd": "no kill",
    }.items():
        with pytest.raises(script["Broken"], match=problem):
            costs(story)
