"""Writes questions as a suite file that loads to the very same prompts and graders."""

import json
import os
import re
from itertools import islice
from pathlib import Path

from msgspec import Raw, structs
from msgspec.json import Decoder, decode, encode

from protocol.images import PART
from protocol.questions import Question
from suites.graders.base import normalize
from suites.identity import SUITE_CONVERSATION, follow_up_images, images_of
from suites.loading.yaml_text import block_yaml
from suites.parsing.json_nodes import read_json_node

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
    urls = (
        image.data_url(source.data or Path(os.fsdecode(source.path)).read_bytes())
        for image, source in zip(images_of(question), question.image_sources, strict=False)
    )
    rest, count = re.subn(f"{PART.pattern},?", "", question.prompt[:-1])
    if count:
        rest = rest.replace('"content":[]', '"content":""')
        question = structs.replace(question, prompt=f'{rest}, "images": {json.dumps(list(islice(urls, count)))}}}')
    if not (later := follow_up_images(question.grader)):
        return question
    options = _decode_object(question.grader)
    follow_ups = decode(options["follow_ups"], type=list[dict[str, Raw]])
    written = [
        each | {"prompt": decode(each["prompt"])[-1]["text"], "images": list(islice(urls, len(images)))}
        if images
        else each
        for each, images in zip(follow_ups, later, strict=True)
    ]
    return structs.replace(question, grader=encode(options | {"follow_ups": written}).decode())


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
    return block_yaml(read_json_node(jsonl_header(name, description).strip())) + "questions:\n"


def yaml_question(question: Question) -> str:
    return block_yaml([read_json_node(jsonl_question(question).strip())])
