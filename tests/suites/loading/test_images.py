import base64
import io
import json
import os
import random

import PIL.Image
import pytest

from protocol.errors import FreshBenchError
from protocol.images import hash_of, images_in
from protocol.questions import Selection
from protocol.tokens import rough_prompt_tokens
from suites.catalogue.sources import read_suites
from suites.identity import images_of, likeness, prompt_hash, question_hash
from suites.loading.writing import jsonl_question


def drawn(kind="png", size=(64, 48), seed=0, **how):
    picture = PIL.Image.frombytes("L", size, random.Random(seed).randbytes(size[0] * size[1]))
    picture.save(written := io.BytesIO(), kind, **how)
    return written.getvalue()


def load(path, **reading):
    suites = read_suites([path], Selection(seed=1, **reading), (questions := []).append)
    return questions, suites[0]


def asking(folder, images, **more):
    question = json.dumps({"id": "q", "prompt": "What?", "images": images, "expected": "x"} | more)
    (path := folder / "suite.yaml").write_text(f"questions:\n  - {question}\n")
    return path


def test_identity_follows_the_bytes_and_not_the_path(tmp_path):
    def identity(name, seed):
        (tmp_path / name).write_bytes(drawn(seed=seed))
        (question,), suite = load(asking(tmp_path, [name]))
        return question_hash(question), suite.fingerprint

    first, edited = identity("a.png", 0), identity("a.png", 1)
    assert identity("b.png", 0) == first and not set(first) & set(edited)


def test_a_row_with_another_image_at_the_same_path_is_another_question(tmp_path):
    (table := tmp_path / "t.csv").write_text("text,photo,label\nWhat?,a.png,x\n")
    found = []
    for seed in (0, 1):
        (tmp_path / "a.png").write_bytes(drawn(seed=seed))
        (question,), suite = load(table, prompt="{{ text }}", expected="{{ label }}", fields={"images": "{{ photo }}"})
        found.append(likeness(question, suite))
    assert found[0].row != found[1].row and found[0].asked_cells != found[1].asked_cells


@pytest.mark.parametrize("kind", ["png", "jpeg", "webp", "gif"])
def test_each_format_is_known_by_its_bytes_and_refused_when_cut_short(tmp_path, kind):
    (tmp_path / "a.dat").write_bytes(data := drawn(kind, (280, 57)))
    (question,), _ = load(asking(tmp_path, "a.dat"))
    assert images_in(question.prompt) == [(hash_of(data), kind, 280, 57)]
    assert 10 * 3 < rough_prompt_tokens(question.prompt) < 10 * 3 + 25
    (tmp_path / "a.dat").write_bytes(data[: len(data) * 9 // 10])
    with pytest.raises(FreshBenchError, match=r"suite.yaml, line 2.*a.dat, which is damaged or cut short"):
        load(tmp_path / "suite.yaml")


def test_what_no_provider_takes_is_refused_with_its_place(tmp_path):
    (folder := tmp_path / "suite").mkdir()
    (tmp_path / "out.png").write_bytes(drawn())
    (folder / "link.png").symlink_to("../out.png")
    (folder / "loop.png").symlink_to("loop.png")
    os.mkfifo(folder / "pipe.png")
    moving = drawn("gif", save_all=True, append_images=[PIL.Image.new("L", (64, 48))])
    files = {"a.bmp": drawn("bmp"), "wide.png": drawn(size=(8001, 1)), "moving.gif": moving, "ok.png": drawn()}
    files["large.png"] = drawn() + bytes(11 * 10**6)
    for name, data in files.items():
        (folder / name).write_bytes(data)
    refusals = {
        "cannot be read": ["gone.png", "loop.png"],
        "own folder": ["../out.png", "link.png", str(tmp_path / "out.png")],
        "not a file": ["pipe.png"],
        "no PNG": ["a.bmp"],
        "8,000 pixels": ["wide.png"],
        "animated": ["moving.gif"],
        "20 MB": [["large.png"] * 2],
        "limit of 100": [["ok.png"] * 101],
        "an address": ["https://example.com/a.png"],
        "base64": ["data:image/png;base64,*"],
        "list of paths": [{"url": "ok.png"}],
    }
    for words, cases in refusals.items():
        for images in cases:
            with pytest.raises(FreshBenchError, match=f"suite.yaml, line 2, question q: `images` .*{words}"):
                load(asking(folder, images))


def test_an_image_url_needs_a_scheme_and_is_otherwise_sent_as_written(tmp_path):
    def part(url):
        return {"type": "image_url", "image_url": {"url": url}}

    for url in ("https://example.com/a.png", "data:image/png;base64,AAAA"):
        (question,), _ = load(asking(tmp_path, [], prompt=[part(url)]))
        assert json.loads(question.prompt) == {"messages": [{"role": "user", "content": [part(url)]}]}
    with pytest.raises(FreshBenchError, match=r"line 2.*Name a file in `images`"):
        load(asking(tmp_path, [], prompt=[part("pictures/a.png")]))


def test_parquet_holds_images_as_hugging_face_does(tmp_path):
    import polars

    files = [drawn(seed=seed) for seed in (0, 1)]
    cells = [{"bytes": data, "path": "same.png"} for data in files]
    columns = {"question": ["What?"] * 2, "image": cells, "both": [cells] * 2, "raw": files, "answer": ["x", "y"]}
    polars.DataFrame(columns).write_parquet(table := tmp_path / "t.parquet")
    templates = [{"images": source} for source in ("{{ image }}", "{{ raw }}", "{{ both[0 if answer == 'x' else 1] }}")]
    for fields in (None, *templates):
        questions, _ = load(table, fields=fields)
        assert [[source.data for source in one.image_sources] for one in questions] == [[data] for data in files]
        assert all(len(one.metadata) < 400 for one in questions)
    with pytest.raises(FreshBenchError, match="takes an image or other bytes for text"):
        load(table, prompt="What is {{ raw }}?", expected="{{ answer }}")


def test_a_template_draws_its_images_and_is_written_out_with_them(tmp_path):
    for seed in (0, 1):
        (tmp_path / f"{seed}.png").write_bytes(drawn(seed=seed))
    questions, _ = load(asking(tmp_path, ["{{ n }}.png"], variables={"n": [0, 1]}, count=2, expected="{{ n }}"))
    assert len({images_in(one.prompt)[0] for one in questions}) == 2
    (written := tmp_path / "out.jsonl").write_text("".join(map(jsonl_question, questions)))
    assert base64.b64encode(drawn()).decode() in written.read_text()
    assert list(map(question_hash, load(written)[0])) == list(map(question_hash, questions))


def test_a_follow_up_has_images_under_the_questions_own_rules(tmp_path):
    (folder := tmp_path / "suite").mkdir()
    (tmp_path / "out.png").write_bytes(drawn())
    (folder / "large.png").write_bytes(drawn() + bytes(11 * 10**6))
    (folder / "ok.png").write_bytes(drawn())

    def later(first, second):
        return load(asking(folder, first, follow_ups=["Sure?", {"prompt": "And this?", "images": second}]))[0][0]

    refusals = {
        "cannot be read": ([], "gone.png"),
        "own folder": ([], "../out.png"),
        "20 MB": ("large.png", "large.png"),
        "limit of 100": (["ok.png"] * 60, ["ok.png"] * 41),
    }
    for words, images in refusals.items():
        with pytest.raises(FreshBenchError, match=f"line 2, question q: `follow_ups.*images` .*{words}"):
            later(*images)
    one, other = later([], "ok.png"), later([], "large.png")
    assert prompt_hash(one) == prompt_hash(other) and question_hash(one) != question_hash(other)


@pytest.mark.parametrize("first", [[], ["2.png"]])
def test_a_template_draws_a_follow_ups_images_and_is_written_out_with_them(tmp_path, first):
    for seed in range(3):
        (tmp_path / f"{seed}.png").write_bytes(drawn(seed=seed))
    later = ["Sure?", {"prompt": "And this?", "images": ["{{ n }}.png"], "expected": "{{ n }}"}]
    questions, _ = load(asking(tmp_path, first, variables={"n": [0, 1]}, count=2, follow_ups=later))
    assert {images_of(one)[-1].sha256 for one in questions} == {hash_of(drawn(seed=seed)) for seed in (0, 1)}
    (written := tmp_path / "out.jsonl").write_text("".join(map(jsonl_question, questions)))
    assert list(map(question_hash, load(written)[0])) == list(map(question_hash, questions))


def test_a_follow_up_takes_its_image_from_a_column(tmp_path):
    import polars

    (tmp_path / "a.png").write_bytes(drawn())
    polars.DataFrame({"photo": [drawn(seed=1)], "path": ["a.png|a.png"]}).write_parquet(tmp_path / "t.parquet")
    later = [{"prompt": "This?", "images": "{{ photo }}"}, {"prompt": "These?", "images": "{{ path }}"}]
    suite = {"data": "t.parquet", "question": {"prompt": "Ready?", "expected": "yes", "follow_ups": later}}
    (path := tmp_path / "suite.yaml").write_text(json.dumps(suite))
    (question,), _ = load(path)
    assert [image.sha256 for image in images_of(question)] == [hash_of(drawn(seed=seed)) for seed in (1, 0, 0)]


@pytest.mark.parametrize("where", ["images=[picture]", "follow_ups=[{'prompt': 'This?', 'images': [picture]}]"])
def test_a_generators_questions_may_differ_only_in_their_images(tmp_path, where):
    (path := tmp_path / "shades.py").write_text(f"""import PIL.Image
from suites.benchmarks.base import Case
from suites.generators.base import Generator
class Shades(Generator):
    name, category, summary, grader = "shades", "seeing", "Greys", "exact"
    def make(self, dice, level):
        picture = PIL.Image.new("L", (8, 8), dice.between(0, 5))
        return Case("How dark?", "very", {where})
""")
    questions, _ = load(path, limit=6)
    assert len({image for one in questions for image in images_of(one)}) == 6


def test_a_benchmark_of_ones_own_gives_paths_and_bytes(tmp_path):
    (tmp_path / "a.png").write_bytes(drawn())
    (path := tmp_path / "seeing.py").write_text(
        "from freshbench import Benchmark, Case\n"
        "class Seeing(Benchmark):\n"
        "    name = 'seeing'\n"
        f"    def cases(self): yield Case('What?', 'x', images=['a.png', {drawn(seed=1)!r}])\n"
    )
    (question,), _ = load(path)
    assert [image.sha256 for image in images_in(question.prompt)] == [hash_of(drawn(seed=seed)) for seed in (0, 1)]
