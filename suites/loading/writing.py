"""Writes questions as a suite file that loads to the very same prompts and graders."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml
from msgspec import Raw, structs
from msgspec.json import Decoder, decode, encode

from protocol.images import PART, images_in
from protocol.questions import Question
from suites.graders.base import normalize
from suites.identity import SUITE_CONVERSATION
from suites.parsing.json_nodes import read_json_node
from suites.parsing.nodes import Plain

# A key that no version of YAML takes for anything but text.
_BARE_KEY = re.compile(r"(?!(null|true|false|yes|no|on|off|y|n)$)[a-z][a-z_]*")
_UNFOLDED = 2**30
_decode_object = Decoder(dict[str, Raw]).decode


def jsonl_header(name: str, description: str) -> str:
    return json.dumps({"schema_version": "1", "name": name, "description": description}) + "\n"


def jsonl_question(question: Question) -> str:
    """The prompt and grader are spliced in as text, which keeps their numbers exact."""
    fields = {"id": question.id, "category": question.category, "tags": question.tags, "cluster": question.cluster}
    labels = json.dumps({name: value for name, value in fields.items() if value not in (None, ())})
    metadata = f', "metadata": {question.metadata}' if question.metadata else ""
    if question.image_sources:
        question = _with_data_urls(question)
    if question.grader.startswith(SUITE_CONVERSATION):
        return f"{labels[:-1]}, {_conversation(question)[1:-1]}{metadata}}}\n"
    return f'{labels[:-1]}, {question.prompt[1:-1]}, "grader": {question.grader}{metadata}}}\n'


def _with_data_urls(question: Question) -> Question:
    """Its images are embedded under their key, so that the file can go anywhere."""
    urls = [
        image.data_url(source.data or Path(os.fsdecode(source.path)).read_bytes())
        for image, source in zip(images_in(question.prompt), question.image_sources, strict=False)
    ]
    rest = re.sub(f"{PART.pattern},?", "", question.prompt[:-1]).replace('"content":[]', '"content":""')
    return structs.replace(question, prompt=f'{rest}, "images": {json.dumps(urls)}}}')


def _conversation(question: Question) -> str:
    """Its grader's options are keys of a question, but for the results, which each tool holds."""
    fields = _decode_object(question.prompt) | _decode_object(question.grader)
    del fields["type"]
    if results := _decode_object(fields.pop("results", b"{}")):
        tools = [_decode_object(tool) for tool in decode(fields["tools"], type=list[Raw])]
        for tool in tools:
            if (name := normalize(decode(_decode_object(tool["function"])["name"]))) in results:
                tool["results"] = results[name]
        fields["tools"] = Raw(encode(tools))
    return encode(fields).decode()


def yaml_header(name: str, description: str) -> str:
    return _yaml(read_json_node(jsonl_header(name, description).strip())) + "questions:\n"


def yaml_question(question: Question) -> str:
    return _yaml([read_json_node(jsonl_question(question).strip())])


def _yaml(node: Any) -> str:
    events = [yaml.StreamStartEvent(), yaml.DocumentStartEvent(), *_events(node), yaml.DocumentEndEvent()]
    text: str = yaml.emit([*events, yaml.StreamEndEvent()], allow_unicode=True, width=_UNFOLDED)
    return text


def _events(node: Any) -> Iterator[yaml.Event]:
    if isinstance(node, dict):
        yield yaml.MappingStartEvent(None, None, implicit=True)
        for key, value in node.items():
            yield _scalar(key, None if _BARE_KEY.fullmatch(key) else '"')
            yield from _events(value)
        yield yaml.MappingEndEvent()
    elif isinstance(node, list):
        yield yaml.SequenceStartEvent(None, None, implicit=True)
        for item in node:
            yield from _events(item)
        yield yaml.SequenceEndEvent()
    elif isinstance(node, Plain):
        yield _scalar(node, None)
    else:
        # A block would lose other line endings, and blank lines at its end would end the document.
        as_block = "\n" in node.strip() and node.replace("\n", "").isprintable() and not node.endswith("\n\n")
        yield _scalar(node, "|" if as_block else '"')


def _scalar(text: str, style: str | None) -> yaml.ScalarEvent:
    return yaml.ScalarEvent(None, None, (True, True), str(text), style=style)
