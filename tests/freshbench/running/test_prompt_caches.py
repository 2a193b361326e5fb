import threading
from itertools import groupby

from freshbench.simulator import Reply, Simulator
from tests.harness import wait_for


def documents(project):
    texts = [f"{number % 3} opens it.\n{'A line of the text. ' * 100}\nSay {number}" for number in range(18)]
    return project.suite({f"q{n}": (text, {"type": "numeric", "expected": n}) for n, text in enumerate(texts)})


def stretches(requests):
    return len(list(groupby(request.prompt[0] for request in requests)))


def test_groups_outlast_a_kill_and_a_regrade(project):
    gate = threading.Event()

    def respond(request):
        return Reply(request.prompt.split()[-1], gate=gate if request.prompt.endswith("Say 12") else None)

    with Simulator(respond) as server:
        started = project.start_run(server.url, documents(project), "--concurrency", 1)
        wait_for(lambda: len(server.requests) == 5)
        started.process.kill()
        started.finish()
        gate.set()
        project("regrade", "latest")
        ended = project("resume", "latest", "--json")
    assert ended.code == 0, ended
    assert ended.score["passed"] == 18
    assert len(server.requests) == 19
    assert stretches(server.requests[:5]) == 1 and stretches(server.requests[5:]) == 3
    assert list(project.cases()) == [f"q{number}" for number in range(18)]


def test_a_shard_groups_its_own_questions(project):
    with Simulator(lambda request: Reply(request.prompt.split()[-1])) as server:
        ended = project.run(server.url, documents(project), "--concurrency", 1, "--shard", "1/2")
    assert ended.score["passed"] == 9 and stretches(server.requests) == 3
