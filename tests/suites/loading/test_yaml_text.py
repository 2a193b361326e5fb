"""What is written as YAML reads back the same."""

import random

import yaml

from suites.loading.yaml_text import block_yaml

PIECES = [*"ab \n\n\n\t\r\"\\'#:-|>\0\x1b\x7f\x85\xa0é\u2028\ufeff\uffff😀", "no", "---", "...", "k" * 1100]


def node(dice, depth):
    def text():
        return "".join(dice.choices(PIECES, k=dice.randrange(6)))

    kind = dice.randrange(3) if depth else 0
    if kind == 0:
        return text()
    items = [node(dice, depth - 1) for _ in range(dice.randrange(3))]
    return items if kind == 1 else {text(): item for item in items}


def test_any_text_in_any_place_reads_back():
    dice = random.Random(0)
    for _ in range(1500):
        question = [{"id": node(dice, 0), "prompt": node(dice, 3)}]
        assert yaml.load(block_yaml(question), yaml.CSafeLoader) == question


def test_lines_stay_lines():
    assert (
        block_yaml([{"prompt": "One\n\nTwo", "tags": ["a"]}]) == '- prompt: |-\n    One\n\n    Two\n  tags:\n  - "a"\n'
    )
