import json
import urllib.error
import urllib.request

import pytest

from freshbench.simulator import Reply, Simulator

ASKED = {"role": "user", "content": "When?"}
CALLED = {"role": "assistant", "tool_calls": [{"id": "a"}]}
RESULT = {"role": "tool", "tool_call_id": "a", "content": "noon"}


def post(server, *messages):
    body = json.dumps({"model": "m", "messages": messages}).encode()
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"{server.url}/chat/completions", body) as reply:
        return json.load(reply)["choices"][0]["message"]["content"]


def test_replies_and_books_go_by_turn():
    with Simulator(lambda request: Reply(f"{request.turn} {request.question} {request.results}")) as server:
        assert post(server, ASKED) == "1 When? []"
        assert post(server, ASKED, CALLED, RESULT) == post(server, ASKED, CALLED, RESULT) == "2 When? ['noon']"
    assert server.books == {("m", "When?", 1): 1, ("m", "When?", 2): 2}


@pytest.mark.parametrize("later", [[CALLED], [CALLED, ASKED], [RESULT], [CALLED, RESULT | {"tool_call_id": None}]])
def test_a_call_without_its_result_is_refused(later):
    with Simulator(lambda _: Reply()) as server, pytest.raises(urllib.error.HTTPError, match="400") as refused:
        post(server, ASKED, *later)
    refused.value.close()
