import json
import subprocess
import sys

import pytest

from actors.cores import usable_cores

# In an interpreter of its own, since a process with threads does not fork.
PROGRAM = """
import os, sys
from msgspec import json
from freshbench.results.spreading import spread

parent, fault = os.getpid(), sys.argv[1]

def make(numbers):
    for number in numbers:
        if number == 900 and fault == "raises":
            raise LookupError
        if number == 900 and fault == "dies" and os.getpid() != parent:
            os.kill(os.getpid(), 9)
        yield [number, os.getpid() != parent, "x" * (9 << 20) if number == 900 and fault == "large" else ""]

try:
    print(json.encode([json.decode(json.encode(item))[:2] for item in spread(make, range(2100), 2100)]).decode())
except LookupError:
    print('"raised"')
try:
    os.wait()
    sys.exit("a fork is left")
except ChildProcessError:
    pass
"""


def made(fault):
    return json.loads(subprocess.check_output([sys.executable, "-c", PROGRAM, fault]))


@pytest.mark.parametrize("fault", ["none", "dies", "large"])
def test_every_item_comes_once_and_in_order_whatever_becomes_of_a_fork(fault):
    numbers, forked = zip(*made(fault), strict=True)
    assert numbers == tuple(range(2100))
    if sys.platform == "linux" and usable_cores() > 1:
        assert sum(forked) == (1024 if fault == "none" else 256)


def test_an_error_in_a_fork_is_raised_by_the_parent():
    assert made("raises") == "raised"
