"""Which prefill comes next, and which positions count."""

from protocol.probabilities import Position, Prefill, Written
from suites.graders.internal.fidelity import follow

BASE = 30


def written(*tokens, added=0, joined=()):
    """A joined token stands for two, of which the server lists only the second."""
    positions = [Position(one, -0.1, {b"?" if one in joined else one: -0.1, b"!": -3.0}) for one in tokens]
    return Written(tuple(positions), BASE + added, len(tokens) + len(joined))


def indexes(course):
    return [pair.index for pair in course.pairs]


REFERENCE, PARTED = written(b"A", b" b", b" c", b" d"), (0, written(b"A", b" x", b" c", b" d"))


def test_the_prefill_includes_the_token_that_differed():
    assert follow(REFERENCE, [PARTED]).following == Prefill("A b", 2, 2)
    course = follow(REFERENCE, [PARTED, (2, written(b" c", b" y", added=2))])
    assert (indexes(course), course.unaided, course.following) == ([0, 1, 2, 3], 2, None)


def test_a_prefill_that_came_to_other_tokens_is_passed_over_and_a_new_turn_ends_it():
    trimmed = follow(REFERENCE, [PARTED, (2, written(b" c", b" d", added=1))])
    assert (indexes(trimmed), trimmed.following.content) == ([0, 1], "A b c")
    answered = follow(REFERENCE, [PARTED, (2, written(b" c", b" d", added=7))])
    assert (indexes(answered), answered.declined, answered.following) == ([0, 1], 1, None)


def test_no_prefill_ends_inside_a_character_or_where_trimming_would_not_show():
    for token in (b"\xc3", b".\n"):
        reference = written(b"A", token, b"\xa9" if token == b"\xc3" else b"B", b" d")
        assert follow(reference, [PARTED]).following.positions == 3


def test_a_character_that_the_server_joined_is_not_compared_and_counts_as_more_tokens():
    joined = "é".encode()
    reference = written(b"A", joined, b" c", joined=[joined])
    course = follow(reference, [PARTED, (2, written(b" c", added=3))])
    assert (indexes(course), course.continued) == ([0, 2], 1)
