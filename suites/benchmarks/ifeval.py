"""IFEval: prompts with instructions that a program can check, of 25 kinds.

Verdicts differ from the reference scorer's in these ways. Where two prompts ask for `#` and `!`, the sign is counted,
not a random letter. The language detector is seeded, and a reply without letters fails. So does a cut reply, whose end
might have broken the instruction. Unlike in NLTK's Punkt, a closing `**` is no sentence, and Chinese and Indic full
stops end one. `DON'T` is one word in capitals, not two, and `I'm` none. `NaN` is not JSON, and empty paragraphs are not
counted on the way to the nth.
"""

from collections.abc import Callable, Iterator
from typing import Any

from suites.benchmarks.base import Benchmark, Case
from suites.data.pins import Pin

PROMPTS = Pin(
    "https://raw.githubusercontent.com/google-research/google-research/26d8ccdab6fec61b5c83ad6327ea8bda9e580288"
    "/instruction_following_eval/data/input_data.jsonl",
    sha256="67ffeee0fcb87c317c5b08a2de85557b4a7e96ada6178aa645b4954fe4b53d49",
    size_bytes=207_111,
    rows=541,
    schema={"prompt": str, "instruction_id_list": list[str], "kwargs": list[dict[str, Any]]},
)


def _bound(relation: str, count: int, unit: str = "") -> dict[str, int]:
    return {f"min{unit}": count} if relation == "at least" else {f"max{unit}": count - 1}


# From the arguments of each kind to the options of the `instructions` grader.
_KINDS: dict[str, Callable[..., dict[str, Any]]] = {
    "existence": lambda keywords: {"includes": keywords},
    "forbidden_words": lambda forbidden_words: {"forbidden_words": forbidden_words},
    "frequency": lambda keyword, relation, frequency: {"occurrences": {"text": keyword, **_bound(relation, frequency)}},
    "letter_frequency": lambda letter, let_relation, let_frequency: {
        "occurrences": {"text": letter, **_bound(let_relation, let_frequency)}
    },
    "response_language": lambda language: {"language": language},
    "number_words": lambda relation, num_words: _bound(relation, num_words, "_words"),
    "number_sentences": lambda relation, num_sentences: _bound(relation, num_sentences, "_sentences"),
    "number_paragraphs": lambda num_paragraphs: {"paragraphs": num_paragraphs},
    "nth_paragraph_first_word": lambda first_word, nth_paragraph, num_paragraphs: {
        "first_word": {"word": first_word, "paragraph": nth_paragraph, "of": num_paragraphs}
    },
    "number_placeholders": lambda num_placeholders: {"min_placeholders": num_placeholders},
    "postscript": lambda postscript_marker: {"postscript": postscript_marker},
    "number_bullet_lists": lambda num_bullets: {"bullets": num_bullets},
    "constrained_response": lambda: {"includes_any": [f"My answer is {word}." for word in ("yes", "no", "maybe")]},
    "number_highlighted_sections": lambda num_highlights: {"min_highlights": num_highlights},
    "multiple_sections": lambda section_spliter, num_sections: {
        "sections": {"heading": section_spliter, "min": num_sections}
    },
    "json_format": lambda: {"json": True},
    "title": lambda: {"title": True},
    "two_responses": lambda: {"two_responses": True},
    "repeat_prompt": lambda prompt_to_repeat: {"starts_with": prompt_to_repeat},
    "end_checker": lambda end_phrase: {"ends_with": end_phrase},
    "quotation": lambda: {"quoted": True},
    "capital_word_frequency": lambda capital_relation, capital_frequency: _bound(
        capital_relation, capital_frequency, "_capital_words"
    ),
    "english_capital": lambda: {"case": "upper", "language": "en"},
    "english_lowercase": lambda: {"case": "lower", "language": "en"},
    "no_comma": lambda: {"no_commas": True},
}


def instructions_of(row: dict[str, Any]) -> list[dict[str, Any]]:
    pairs = zip(row["instruction_id_list"], row["kwargs"], strict=True)
    return [_KINDS[kind.partition(":")[2]](**arguments) for kind, arguments in pairs]


class IfEval(Benchmark):
    name = "ifeval"
    title = "IFEval"
    licence = "CC BY 4.0"
    credit = "Zhou et al. 2023, Google"
    private = False
    grader = "instructions"
    data = (PROMPTS,)

    def cases(self) -> Iterator[Case]:
        for number, row in enumerate(self.rows(PROMPTS)):
            kinds = list(dict.fromkeys(row["instruction_id_list"]))
            yield Case(row["prompt"], instructions_of(row), id=f"ifeval-{number}", category="instructions", tags=kinds)
