"""The record of private questions that were sent outside this machine."""

from datetime import datetime

from msgspec import Struct

# In a run's socket folder, if it has private questions and a host outside this machine.
WATCHLIST = "watchlist.json"
# Beside it, each question's hash in the order of asking, or blanks where it is not private. Nobody holds them all.
HASHES = "watchlist.hashes"
HASH_SIZE = 32


class Watchlist(Struct, frozen=True):
    """What a worker needs to record exposure."""

    folder: str
    cases_per_question: int


class Sent(Struct, frozen=True, gc=False):
    """One line of the record."""

    hash: str
    host: str
    model: str
    at: datetime
