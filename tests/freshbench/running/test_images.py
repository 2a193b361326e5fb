"""Images from a suite to the server and the report, through real runs."""

import base64
import io
import json
import re
import shutil
import subprocess
import sys

import PIL.Image
import pytest

from actors.store.reader import LogReader
from freshbench.simulator import Reply, Simulator, error
from freshbench.tui.cases.texts import told_texts
from protocol.images import hash_of
from tests.providers import MESSAGE, OLLAMA_REPLY, completion, response, said, scripted

COLOURS = {"red": (255, 0, 0), "blue": (0, 0, 255)}
NO_VISION = "image input is not supported - hint: if this is unexpected, you may need to provide the mmproj"


def drawn(colour):
    PIL.Image.new("RGB", (56, 30), colour).save(written := io.BytesIO(), "png")
    return written.getvalue()


def seer(request):
    """It names the colour of the first image. The model `blind` always says red."""
    url = request.body["messages"][-1]["content"][0]["image_url"]["url"]
    data = base64.b64decode(url.removeprefix("data:image/png;base64,"))
    return Reply("red" if request.model == "blind" else next(name for name in COLOURS if drawn(name) == data))


@pytest.fixture
def suite(project):
    for name in COLOURS:
        project.write(f"pictures/{name}.png", drawn(name))
    rows = [f"q{n},Colour {n}?,pictures/{name}.png,{name}" for n, name in enumerate(("red", "blue", "blue"))]
    return project.write("colours.csv", "\n".join(["id,prompt,images,expected", *rows]))


def stored(project, ended):
    return project.folder / "results" / "runs" / ended.data["run_id"] / "images"


@pytest.mark.parametrize("scratch", [False, True])
def test_a_run_outlives_its_originals_and_names_a_damaged_copy(project, suite, scratch):
    env = {"FRESHBENCH_SCRATCH": str(project.folder / "scratch")} if scratch else {}
    sees = False
    with Simulator(lambda request: seer(request) if sees else error(500, NO_VISION)) as server:
        blind = project.run(server.url, suite, env=env)
        assert len(server.requests) == 3 and "--mmproj" in blind.out
        folder, blue = stored(project, blind), f"{hash_of(drawn('blue'))}.png"
        assert len(list(folder.iterdir())) == 2
        shutil.rmtree(project.folder / "pictures")
        (folder / blue).write_bytes(drawn("red"))
        sees = True
        damaged = project("resume", "--json", env=env)
        assert blue in damaged.out and len(server.requests) == 4
        (folder / blue).write_bytes(drawn("blue"))
        assert project("resume", "--json", env=env).code == 0
    assert [row["verdict"] for row in project.cases().values()] == ["pass"] * 3


def test_derived_runs_keep_images_and_only_a_private_report_shows_them(project, suite):
    with Simulator(seer) as server:
        for shard in ("1/2", "2/2"):
            assert project.run(server.url, suite, "--model", "blind", "--shard", shard).code == 0
    shutil.rmtree(project.folder / "pictures")
    merged = project("merge", "results", "--json")
    regraded = project("regrade", merged.data["run_id"], "--json")
    run = regraded.data["run_id"]
    assert {path.read_bytes() for path in stored(project, regraded).iterdir()} == set(map(drawn, COLOURS))
    assert project("replay", run, "--json").data["changed"] == 0
    project("report", run, "-o", "open.html")
    project("report", run, "-o", "own.html", "--include-private")
    public, own = ((project.folder / name).read_text() for name in ("open.html", "own.html"))
    short = hash_of(drawn("blue"))[:8]
    assert "data:image" not in public and short not in public
    embedded, _ = re.findall(r'data:image/webp;base64,([^"]+)', own)
    assert PIL.Image.open(io.BytesIO(base64.b64decode(embedded))).size == (56, 30) and own.count("<use ") == 3
    assert f"(image {short}.png, 56×30)" in project("inspect", run, "--case", "q1", "--include-private").out


def test_a_report_shows_the_images_of_what_never_passed(project):
    for name in COLOURS:
        project.write(f"{name}.png", drawn(name))
    questions = [
        {"prompt": "Colour?", "images": ["red.png"], "expected": "green"},
        {"prompt": "No picture", "expected": "green"},
        {"prompt": "Look", "images": ["blue.png"], "follow_ups": [{"prompt": "Colour?", "expected": "green"}]},
    ]
    with Simulator(lambda request: Reply("grey")) as server:
        for count, shown in ((2, 1), (3, 2)):
            project.run(server.url, project.write("s.json", json.dumps({"questions": questions[:count]})))
            project("report", "latest", "-o", "own.html", "--include-private", "--force")
            own = (project.folder / "own.html").read_text()
            assert (own.count("<use "), own.count("data:image/webp"), "No picture" in own) == (shown, shown, True)
    project("report", "latest", "-o", "open.html")
    assert "data:image" not in (project.folder / "open.html").read_text()


def test_a_target_of_text_is_refused_before_the_run(project, suite):
    project.write("cat.yaml", json.dumps({"targets": [{"model": "cat", "command": ["cat"]}]}))
    project.write("app.py", "def answer(prompt, *, system=''): return prompt")
    for target in (("--config", "cat.yaml"), ("-m", "python/app.py:answer")):
        refused = project("run", suite, *target)
        assert "takes only text, and the question 'q0' has images" in refused.err and refused.code
    assert "the question 'q' has images" in project("run", showing_later(project, "red"), "--config", "cat.yaml").err


def test_an_estimate_counts_a_follow_ups_images_in_each_request_that_has_them(project):
    def tokens(*later):
        suite = project.write(
            "s.json", json.dumps({"questions": [{"prompt": "A", "expected": 1, "follow_ups": later}]})
        )
        return project.run(server.url, suite, "--dry-run").data["targets"][0]["prompt_tokens"]

    project.write("red.png", drawn("red"))
    shown = {"prompt": "B", "images": "red.png"}
    with Simulator(seer) as server:
        assert [tokens(*later) - tokens("B", "B") for later in ((shown, "B"), ("B", shown))] == [2 * 4, 4]


def test_each_provider_gets_its_own_form_in_every_turn(project):
    PIL.Image.open(io.BytesIO(drawn("red"))).save(project.folder / "red.webp", lossless=True)
    later = [{"prompt": "And this?", "images": ["red.webp"], "expected": "red"}]
    question = {"prompt": "Colour?", "images": ["red.webp"], "follow_ups": later}
    suite = project.write("one.yaml", json.dumps({"questions": [question]}))
    with Simulator(lambda _: Reply("red")) as server:
        assert project.run(server.url, suite).code == 0
    first, second = (request.body["messages"][0] for request in server.requests)
    png = first["content"][0]["image_url"]["url"].removeprefix("data:image/png;base64,")
    assert first == second and PIL.Image.open(io.BytesIO(base64.b64decode(png))).getpixel((9, 9)) == COLOURS["red"]

    webp = base64.b64encode((project.folder / "red.webp").read_bytes()).decode()
    forms = {
        "anthropic": {"type": "image", "source": {"type": "base64", "media_type": "image/webp", "data": webp}},
        "gemini": {"type": "image_url", "image_url": {"url": f"data:image/webp;base64,{webp}"}},
        "responses": {"type": "input_image", "image_url": f"data:image/png;base64,{png}", "detail": "auto"},
        "ollama": {"images": [png]},
    }
    replies = {
        "messages": MESSAGE | {"content": [{"type": "text", "text": "red"}], "stop_reason": "end_turn"},
        "completions": completion() | {"choices": [{"message": {"content": "red"}, "finish_reason": "stop"}]},
        "responses": response(said("red")),
        "chat": OLLAMA_REPLY | {"message": {"content": "red"}},
    }
    with scripted(lambda sent: replies[sent.path.rpartition("/")[2]] if sent.body else (404, b"")) as server:
        target = {"model": "m", "base_url": server.url, "delay": 0, "key_variable": "TEST_KEY"}
        targets = [target | {"name": name, "provider": name} for name in forms]
        project.write("all.yaml", json.dumps({"targets": targets}))
        key = {"TEST_KEY": "k" * 20}
        ended = project("run", suite, "--config", "all.yaml", "--allow-remote", "--no-stream", env=key)
    bodies = [json.dumps(sent.body) for sent in server.requests if sent.body]
    for form in forms.values():
        assert {body.count(json.dumps(form)[1:-1]) for body in bodies} == {0, 1, 2}, (ended, bodies)


def showing_later(project, second):
    for name in COLOURS:
        project.write(f"{name}.png", drawn(name))
    shown = ("red", second, "red")
    later = [{"prompt": f"Colour {n}?", "images": [f"{name}.png"], "expected": name} for n, name in enumerate(shown)]
    return project.write("s.json", json.dumps({"questions": [{"id": "q", "prompt": "Ready?", "follow_ups": later}]}))


def test_a_follow_ups_images_are_sent_from_its_turn_on_and_an_edited_one_is_asked_again(project):
    def verdict():
        return project.cases()["q"]["verdict"]

    suite = showing_later(project, "blue")
    with Simulator(lambda request: seer(request) if request.turn > 1 else Reply("Yes.")) as server:
        ended = project.run(server.url, suite, "-o", "own.json", "--include-private")
        assert [json.dumps(one.body).count("data:image/png") for one in server.requests] == [0, 1, 2, 3]
        assert verdict() == "pass" and len(list(stored(project, ended).iterdir())) == 2
        short = hash_of(drawn("blue"))[:8]
        assert f"(image {short}.png, 56×30)" in project("inspect", "latest", "--case", "q", "--include-private").out
        project("report", "latest", "-o", "own.html", "--include-private")
        assert (project.folder / "own.html").read_text().count("data:image/webp") == 2
        project("report", "latest", "-o", "open.html")
        project.run(server.url, suite, "--reuse", "latest", "-o", "open.json")
        shared = (project.folder / "open.html").read_text() + (project.folder / "open.json").read_text()
        assert short not in shared and "data:image" not in shared
        assert project("replay", "latest", "--json").data["changed"] == 0
        # What the TUI searches.
        assert told_texts(LogReader(stored(project, ended).parent).history(0)[0].messages) == ["Colour 0?"]

        shutil.rmtree(project.folder / "results")
        suite = showing_later(project, "red")
        own = json.loads((project.folder / "own.json").read_text())
        project.write("sorted.json", json.dumps(own, sort_keys=True))
        for source in ("open.json", "sorted.json"):
            before = len(server.requests)
            assert project.run(server.url, suite, "--reuse", source).code == 0 and verdict() == "pass"
            asked = [(one.turn, json.dumps(one.body).count("data:image/png")) for one in server.requests[before:]]
            assert asked == [(3, 2), (4, 3)]
        project("regrade", "own.json", suite)
        assert verdict() == "unresolved"
        # With no suite named, the images come from the run.
        (project.folder / "red.png").unlink()
        project("regrade", "latest")
        assert project("resume").code == 0 and verdict() == "pass"
        assert [one.turn for one in server.requests[-3:]] == [4, 3, 4]


def test_python_gives_paths_bytes_and_pillow_images_and_a_function_gets_them(project, suite):
    code = """if True:
        import base64, io, pathlib, PIL.Image, freshbench
        def answer(messages):
            data = base64.b64decode(messages[-1]["content"][0]["image_url"]["url"].partition(",")[2])
            return "red" if PIL.Image.open(io.BytesIO(data)).getpixel((0, 0))[0] else "blue"
        blue = pathlib.Path("pictures/blue.png")
        given = [str(blue), blue.absolute(), blue.read_bytes(), PIL.Image.open(blue)]
        cases = [freshbench.Case(f"Colour {n}?", "blue", images=[one]) for n, one in enumerate(given)]
        rows = [{"prompt": "Colour?", "images": "pictures/red.png", "expected": "red"}]
        later = [{"prompt": "And this?", "images": [PIL.Image.open(blue)], "expected": "blue"}]
        cases += [freshbench.Case("First?", "red", images=["pictures/red.png"], follow_ups=later)]
        rows += [{"prompt": "Second?", "images": "pictures/red.png", "follow_ups": later}]
        print(*(case["verdict"] for case in freshbench.run(cases + rows, answer).cases()))
        try:
            freshbench.run(cases[:1], lambda prompt: prompt)
        except freshbench.FreshBenchError as error:
            print("pass" if "takes only text" in str(error) else error)
    """
    ended = subprocess.run([sys.executable, "-c", code], cwd=project.folder, env=project.env, capture_output=True)
    assert ended.stdout.split() == [b"pass"] * 8, ended.stderr.decode()
