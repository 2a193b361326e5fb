"""Tokens that arrive together give what they would have given one by one."""

from hypothesis import given, settings
from hypothesis import strategies as st

from actors.providers.chat_completions import ChatCompletions
from actors.wire.failures import Diagnoser
from actors.wire.fusing import FEWEST_FUSED, fused
from actors.worker.http.reader import ReplyReader
from protocol.messages import Ask
from protocol.plan import Credentials, Target

TARGET = Target("t", "m", "http://127.0.0.1:1/v1")
TOKEN = b'{"id":"c","choices":[{"delta":{"content":"@"},"finish_reason":null}]}'
SHAPES = [
    TOKEN,
    TOKEN.replace(b"content", b"reasoning_content"),
    TOKEN.replace(b'"content":', b'"content": "", "reasoning": '),
    TOKEN.replace(b"null", b'"length"'),
    TOKEN.replace(b'"@"', b'"@","reasoning":"hm"'),
    TOKEN.replace(b'"@"', b'"@","content":"a"'),
    TOKEN.replace(b'"@"', b'"@","tool_calls":[{"index":0,"function":{"name":"f","arguments":"1"}}]'),
    TOKEN.replace(b"null", b'null,"logprobs":{"content":[{"token":"a","logprob":-1}]}'),
    b'{"content":"@","choices":[{"delta":{"content":"a"}}]}',
    b'{"choices":[{"delta":{"reasoning_content":"loading model @"}}]}',
    b'{"choices":[{"message":{"content":"@"}}]}',
    b"[DONE]",
]
TEXTS = [b"a", b" b", b"", "é".encode(), rb"\n", rb"\"", rb"\\"] * 8
TEXTS += [
    rb"\ud83d",
    rb"\ude00",
    b"\\",
    b'","',
    b'","refusal":"no',
    b"\xc3",
    b"\xa9",
    b"\t",
    rb"\u00",
    b"41",
    b"\n\n",
    b"\r",
]
FRAMES = [b"data: %b\n\n"] * 6
FRAMES += [b"data: %b\n", b"data: %b\r\n\n", b"event: error\ndata: %b\n\n", b"error: %b\n\n", b"data: %b\n\n: hi\n\n"]
RUNS = st.lists(st.tuples(st.sampled_from(SHAPES), st.lists(st.sampled_from(TEXTS), max_size=12)), max_size=4)


def outcome(pieces, history):
    order = Ask(0, 0, '{"messages":[]}', True, history=history)
    reader = ReplyReader(ChatCompletions(TARGET), Diagnoser(TARGET, Credentials()), order)
    for piece in pieces:
        reader.feed(piece, 1.0)
    reader.close()
    return reader.outcome({}, 0)


@settings(max_examples=500)
@given(RUNS, st.sampled_from([None, ()]), st.sampled_from(FRAMES), st.integers(0, 2000))
def test_fusing_changes_no_outcome(runs, history, frame, cut):
    events = [shape.replace(b"@", text) for shape, texts in runs for text in texts]
    pieces = [frame % event for event in (*events, *[b"{}"] * FEWEST_FUSED, b"[DONE]")]
    whole = b"".join(pieces)
    assert outcome([whole[:cut], whole[cut:]], history) == outcome(pieces, history)


def test_each_run_of_tokens_becomes_one_event():
    def stream(shape, *texts):
        return b"".join(b"data: %b\n\n" % shape.replace(b"@", text) for text in texts)

    thought, texts = SHAPES[1], (b"a", b"b", rb"\n", b"c", b"d", b"e", b"f")
    assert list(fused(stream(thought, *texts) + stream(TOKEN, *texts), ChatCompletions.token_shape)) == [
        (stream(thought, b"a", rb"b\ncde"), 4),
        (stream(thought, b"f") + stream(TOKEN, rb"ab\ncde"), 5),
        (stream(TOKEN, b"f"), 0),
    ]
