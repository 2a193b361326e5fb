from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from actors.wire.sse import UNFRAMED, EventSplitter, TooLongError

PIECES = [b"data:", b"data: x", b"event: e", b"error: y", b":", b"id: 1", b"\r", b"\n", b"\r\n", b"{", b"\xef\xbb\xbf"]
PIECES += [b"data: x\n\n", b"\n\n"]


def split(pieces, limit=1000):
    splitter = EventSplitter(limit)
    try:
        return [event for piece in pieces for event in splitter.feed(piece)] + splitter.close()
    except TooLongError:
        return "too long"


@pytest.mark.parametrize(
    ("body", "events"),
    [
        (b"data: a\r\n\r\ndata:b\r\rdata:  c\n\n", [(b"", b"a"), (b"", b"b"), (b"", b" c")]),
        (b"\xef\xbb\xbfdata: a\ndata: b\n\n", [(b"", b"a\nb")]),
        (b": ping\n\nretry: 1\nid: 2\nevent: e\ndata: a\n\ndata: b", [(b"e", b"a"), (b"", b"b")]),
        ("data: a\u2028b\x85\x0cc\n\n".encode(), [(b"", "a\u2028b\x85\x0cc".encode())]),
        (b"error: {}\n\n", [(b"error", b"{}")]),
        (b'data: a\n\n{\n"error": 1}', [(b"", b"a"), (UNFRAMED, b'{\n"error": 1}')]),
    ],
)
def test_framing(body, events):
    assert split([body]) == events


@given(st.lists(st.sampled_from(PIECES)).map(b"".join), st.lists(st.integers(0, 60)), st.sampled_from([12, 1000]))
def test_every_way_of_splitting_gives_one_result(body, cuts, limit):
    edges = [0, *sorted(cuts), len(body) + 60]
    pieces = [body[start:end] for start, end in pairwise(edges)]
    assert split(pieces, limit) == split([body], limit) == split([bytes([byte]) for byte in body], limit)


@pytest.mark.parametrize("piece", [b"x", b"data: x\n", b"stray\n"])
def test_the_buffer_is_capped(piece):
    assert split([piece] * 1001) == "too long"


def test_a_long_stream_of_short_events_is_not_capped():
    assert len(split([b"data: x\n\n: ping\n" * 2000])) == 2000
