import asyncio
import select
import socket
import threading

from freshbench.simulator import Reply, Simulator
from freshbench.simulator.script import error
from freshbench.targets.doctor import examine
from protocol.answers import ToolCall
from protocol.plan import Credentials, Target

KEY = "sk-planted-0123456789abcdef"


def capable(request):
    calls = [ToolCall("get_tide", '{"harbour": "planted"}')] if "tools" in request.body else []
    return Reply("planted reply", "planted thought", calls, timings=True, gap_s=0.001)


def checks(url, timeout=30):
    async def collect():
        return {check.name: check async for check in examine(Target("m", "m", url), Credentials(), timeout)}

    return asyncio.run(collect())


def test_a_capable_endpoint_passes_everything_and_nothing_private_is_printed(project):
    with Simulator(capable, key=KEY, tokenizer=True, models=["m"]) as server:
        ended = project("doctor", "--base-url", server.url, "--model", "m", "--api-key", KEY, "--json")
    assert (ended.code, [check["status"] for check in ended.data["checks"]]) == (0, ["PASS"] * 8)
    assert "planted" not in ended.out + ended.err
    assert [request.body["max_tokens"] for request in server.requests] == [32, 32, 512]


def test_optional_features_only_warn():
    def basic(request):
        return error(400, "streaming is not supported") if request.stream else Reply("ready")

    with Simulator(basic) as server:
        found = checks(server.url)
    assert [name for name, check in found.items() if check.status != "WARN"] == ["chat", "usage"]
    assert "Nearest: simulated" in found["models"].detail


def test_a_model_is_found_under_its_default_tag():
    with Simulator(capable, models=["m:latest"]) as server:
        assert checks(server.url)["models"].status == "PASS"


def test_a_failed_chat_fails_without_showing_the_key(project):
    with Simulator(lambda request: error(500, f"no luck with {KEY}")) as server:
        ended = project("doctor", "--base-url", server.url, "--api-key", KEY)
    assert (ended.code, "FAIL" in ended.out, "no luck with ***" in ended.err) == (1, True, True)
    assert "planted" not in ended.out + ended.err


def test_the_likely_cause_is_named():
    with Simulator(capable) as server:
        root = server.url.removesuffix("/v1")
        assert f"lacks /v1: the model answers with --base-url {server.url}" in checks(root)["chat"].detail
        assert f"path is wrong: the model answers with --base-url {server.url}" in checks(root + "/x/v1")["chat"].detail
    assert "connection refused" in checks(server.url)["chat"].detail
    with Simulator(capable, key=KEY) as server:
        assert "needs an API key" in checks(server.url)["chat"].detail
        assert "key refused" in checks(server.url.removesuffix("/v1"))["chat"].detail


def test_a_silent_server_is_given_up_on():
    with Simulator(lambda request: Reply(gate=threading.Event())) as server:
        chat = checks(server.url, timeout=0.2)["chat"]
    assert (chat.status, "longer --timeout" in chat.detail) == ("FAIL", True)


def test_offline_makes_no_connection_and_reports_docker(project):
    docker = project.folder / project.write("bin/docker", '#!/bin/sh\n[ -z "$DOWN" ] && echo 27.0\n')
    docker.chmod(0o755)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
        for down, status in (("", "PASS"), ("1", "WARN")):
            env = {"PATH": str(docker.parent), "DOWN": down}
            ended = project("doctor", "--offline", "--base-url", url, "--api-key", KEY, "--json", env=env)
            found = ended.code, ended.data["checks"][0]["status"], ended.data["docker"]["status"]
            assert found == (0, "UNVERIFIED", status) and KEY not in ended.out
        assert not select.select([listener], [], [], 0)[0]
