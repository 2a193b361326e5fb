import pytest

from freshbench.base.settings import Settings
from freshbench.targets.models import glance, known_price
from protocol.plan import Credentials, Price, Target
from tests.providers import MESSAGE, anthropic_error, anthropic_model, completion, scripted

KEY = "sk-planted-0123456789abcdef"
NAMES = ("OPENAI", "ANTHROPIC", "GEMINI", "OPENROUTER")


def plain_list(*names):
    return {
        "object": "list",
        "data": [{"id": name, "object": "model", "created": 1, "owned_by": "x"} for name in names],
    }


def priced(name, price, **more):
    return {"id": name, "context_length": 8192, "pricing": {"prompt": price, "completion": price, **more}}


PAGES = {
    "/openai/v1/models": plain_list("gpt"),
    "/gemini/v1/models": plain_list("models/flash"),
    "/ollama/v1/models": plain_list("qwen:8b"),
    "/own/v1/models": plain_list("[red]mine\x1b"),
    "/anthropic/v1/models?limit=1000": {"data": [anthropic_model("a")], "has_more": True, "last_id": "a"},
    "/anthropic/v1/models?limit=1000&after_id=a": {"data": [anthropic_model("b")], "has_more": False, "last_id": "b"},
    "/openrouter/v1/models": {
        "data": [priced("x/paid", "0.00000015"), priced("auto", "-1"), priced("x/song", "0", request="0.1")],
        "links": {"next": "/api/v1/models?offset=3"},
    },
    "/openrouter/v1/models?offset=3": {"data": [priced("x/gift", "0")], "links": {"next": None}},
    "/anthropic/v1/messages": MESSAGE,
    "/own/v1/chat/completions": completion(),
}


@pytest.fixture
def server(project):
    """Stands in for every provider, so that no command can reach a real one."""
    pages = dict(PAGES)
    with scripted(lambda request: pages.get(request.path, (503, b""))) as server:
        server.pages, server.at = pages, lambda name: server.url.replace("/v1", f"/{name}/v1")
        project.env |= {f"{name}_BASE_URL": server.at(name.lower()) for name in NAMES}
        project.env["OLLAMA_HOST"] = server.at("ollama")
        yield server


def ids(ended):
    return [model["id"] for catalogue in ended.data["catalogues"] for model in catalogue["models"]]


def statuses(ended):
    return {catalogue["provider"]: catalogue["status"] for catalogue in ended.data["catalogues"]}


def test_every_source_is_listed_and_gets_only_its_own_key(project, server):
    project.env |= {f"{name}_API_KEY": f"{KEY}-{name.lower()}" for name in NAMES[:3]}
    project.env |= {"FRESHBENCH_BASE_URL": server.at("own"), "FRESHBENCH_API_KEY": f"{KEY}-own"}
    assert ids(project("models", "--json")) == [
        *("[red]mine\x1b", "openai/gpt", "anthropic/a", "anthropic/b", "gemini/flash", "ollama/qwen:8b"),
        *(f"openrouter/{name}" for name in ("auto", "x/gift", "x/paid", "x/song")),
    ]
    for request in server.requests:
        source, key = request.path.split("/")[1], request.headers["x-api-key"] or request.headers["authorization"]
        assert key is None if source in ("ollama", "openrouter") else key.endswith(f"-{source}")
    assert not any("planted" in path.read_text() for path in project.folder.glob(".cache/models/*"))
    assert "[red]mine\\x1b" in project("models").out


def test_prices_and_filters(project, server, monkeypatch):
    assert ids(project("models", "--free", "--json")) == ["openrouter/x/gift"]
    assert ids(project("models", "PAID", "--json")) == ["openrouter/x/paid"]
    assert ids(project("models", "--base-url", server.at("openai"), "--json")) == ["gpt"]
    for name in ("FRESHBENCH_CACHE", "OPENROUTER_BASE_URL"):
        monkeypatch.setenv(name, project.env[name])
    server.requests.clear()
    prices = [known_price("openrouter", model, Settings()) for model in ("x/paid", "auto", "other")]
    assert (prices, server.requests) == ([Price(0.15, 0.15), None, None], [])


def test_the_cache_stands_in_and_says_so(project, server):
    project("models")
    del server.pages["/openrouter/v1/models?offset=3"]
    assert statuses(project("models", "--json")) == {"ollama": "live", "openrouter": "cached"}
    project.env["OPENAI_API_KEY"], server.pages["/openai/v1/models"] = KEY, (401, {"error": {"message": KEY}})
    shown = project("models", "--refresh")
    assert shown.code == 0
    assert all(text in shown.out for text in ("x/gift", "STALE", "Check OPENAI_API_KEY", "ollama/qwen:8b"))
    assert "planted" not in shown.out + shown.err


def test_paging_is_bounded_and_stays_on_the_host(project, server):
    with scripted(lambda _: plain_list()) as other:
        for link, problem in ((f"{other.url}/models", "another address"), ("models", "more than 100 pages")):
            server.pages["/openrouter/v1/models"] = {"data": [], "links": {"next": link}}
            ended = project("models", "--provider", "openrouter", "--json")
            assert (ended.code, problem in ended.error["message"], other.requests) == (1, True, [])


def test_glance():
    with scripted(lambda _: plain_list("a/b")) as server:
        assert glance(Target("t", "m", server.url), Credentials()) == ["a/b"]
    assert not glance(Target("t", "a/b", server.url), Credentials())


@pytest.mark.parametrize("arguments", [(), ("--model", "anthropic/m")])
def test_doctor_lists_providers_without_a_request(project, server, arguments):
    ended = project("doctor", *arguments, "--json", env={"ANTHROPIC_API_KEY": KEY})
    found = {check["name"]: check["status"] for check in ended.data["checks"]}
    assert (ended.code, found, server.requests) == (0, {"anthropic": "UNVERIFIED", "ollama": "UNVERIFIED"}, [])


def test_a_probe_is_one_small_request_whatever_comes_of_it(project, server):
    project.env["ANTHROPIC_API_KEY"] = KEY
    assert project("doctor", "--probe", "--model", "anthropic/m").code == 0
    server.pages["/anthropic/v1/messages"] = 401, anthropic_error("invalid x-api-key", "authentication_error")
    ended = project("doctor", "--probe", "--model", "anthropic/m")
    assert (ended.code, "Set ANTHROPIC_API_KEY" in ended.err) == (1, True)
    assert [request.body["max_tokens"] for request in server.requests] == [32, 32]
