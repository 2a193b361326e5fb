"""A suite's fingerprint: the label that FreshBench 0.1.0 gives the same file, computed a question at a time.

That version hashes numbers as floats and unquoted text as YAML 1.1 reads it. Only the label follows it in this.
"""

import functools
import hashlib
import json
from typing import Any

import yaml

from suites.parsing.nodes import Plain

_BATCH_CHARACTERS = 2000


class Fingerprinted:
    """A value as its author meant it, with the node or number that the fingerprint takes in its place."""

    __slots__ = ("hashed", "value")

    def __init__(self, value: Any, hashed: Any) -> None:
        self.value = value
        self.hashed = hashed


class Fingerprint:
    """Hashes the suite as JSON with sorted keys, which puts `questions` between the fields of the header."""

    def __init__(self, name: str, description: str | None) -> None:
        self._hash = hashlib.sha256(
            f'{{"description":{_encode(description)},"name":{_encode(name)},"questions":['.encode()
        )
        self._separator = ""
        self._batch: list[dict[str, Any]] = []
        self._characters = 0

    def add(self, question: dict[str, Any], characters: int) -> None:
        """Small questions are encoded many at a time, since starting the encoder costs as much as running it."""
        self._batch.append(question)
        self._characters += characters
        if self._characters > _BATCH_CHARACTERS:
            self._flush()

    def _flush(self) -> None:
        if self._batch:
            self._hash.update((self._separator + _encode(self._batch)[1:-1]).encode())
            self._separator, self._batch, self._characters = ",", [], 0

    def label(self) -> str:
        self._flush()
        whole = self._hash.copy()
        whole.update(b'],"schema_version":"1"}')
        return whole.hexdigest()[:16]


def yaml_1_1(node: Any) -> Any:
    """The JSON that a node comes to when YAML 1.1 guesses the type of each unquoted scalar."""
    if isinstance(node, dict):
        # Most nodes are quoted text, and are spared a call.
        return {
            key if type(key) is str else _key(yaml_1_1(key)): value if type(value) is str else yaml_1_1(value)
            for key, value in node.items()
        }
    if isinstance(node, list):
        return [item if type(item) is str else yaml_1_1(item) for item in node]
    return _guess(node) if isinstance(node, Plain) else node


def _key(key: Any) -> str:
    return key if isinstance(key, str) else "None" if key is None else _encode(key)


@functools.lru_cache(maxsize=4096)
def _guess(text: str) -> Any:
    tag = _loader.resolve(yaml.ScalarNode, text, (True, False))
    try:
        value = _loader.yaml_constructors[tag](_loader, yaml.ScalarNode(tag, text))
        if tag.endswith("timestamp"):
            return value.isoformat().replace("+00:00", "Z")
        _encode(value)
    except (KeyError, ValueError, OverflowError):
        # 0.1.0 cannot load such a file (30 February, 5,000 digits), so there is no label to keep.
        return text
    return value


_loader: Any = yaml.SafeLoader("")
_encode = json.JSONEncoder(
    sort_keys=True, separators=(",", ":"), check_circular=False, default=lambda reading: reading.hashed
).encode
