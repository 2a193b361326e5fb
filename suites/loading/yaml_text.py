"""Writes nodes as block YAML. PyYAML's emitters take several times as long as making the questions does."""

import re
from functools import lru_cache
from typing import Any

from suites.parsing.nodes import Plain

# A key that no version of YAML takes for anything but text.
_BARE_KEY = re.compile(r"(?!(null|true|false|yes|no|on|off|y|n)$)[a-z][a-z_]*")
# YAML looks only so far for the colon after a key, and each character may be written as ten.
_LONGEST_SIMPLE_KEY = 100
_ESCAPED = re.compile("[^ -~\xa0-\u2027\u202a-\ud7ff\ue000-\ufefe\uff00-\ufffd]")
_NAMED = dict(zip("\0\a\b\t\n\v\f\r\x1b\x85\u2028\u2029", "0abtnvfreNLP", strict=True))


def block_yaml(node: dict[str, Any] | list[Any]) -> str:
    return _collection(node, "\n") + "\n"


def _collection(node: dict[str, Any] | list[Any], new_line: str) -> str:
    """`new_line` ends in the indentation of its entries, of which the first is already in place."""
    deeper = new_line + "  "
    if isinstance(node, list):
        return new_line.join([f"- {_item(item, deeper)}" for item in node])
    entries = []
    for key, value in node.items():
        name = _key(key) if len(key) <= _LONGEST_SIMPLE_KEY else f"? {_quoted(key)}{new_line}"
        if isinstance(value, str) or not value:
            entries.append(f"{name}: {_item(value, deeper)}")
        else:
            below = new_line if isinstance(value, list) else deeper
            entries.append(f"{name}:{below}{_collection(value, below)}")
    return new_line.join(entries)


def _item(node: Any, new_line: str) -> str:
    if isinstance(node, Plain):
        return node
    if isinstance(node, str):
        return _block(node, new_line) if "\n" in node and _suits_block(node) else _quoted(node)
    return _collection(node, new_line) if node else "[]" if isinstance(node, list) else "{}"


@lru_cache(maxsize=256)
def _key(key: str) -> str:
    return key if _BARE_KEY.fullmatch(key) else _quoted(key)


def _suits_block(text: str) -> bool:
    """A block would lose other line endings, and an editor the spaces and blank lines at an end."""
    if "\n" not in text.strip() or " \n" in text or text.endswith((" ", "\n\n")):
        return False
    return text.replace("\n", "").isprintable()


def _block(text: str, new_line: str) -> str:
    hints = "2" * (text[0] in " \n") + "-" * (text[-1] != "\n")
    return "|" + hints + "".join([new_line + line if line else "\n" for line in text.removesuffix("\n").split("\n")])


def _quoted(text: str) -> str:
    text = text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"{text if text.isascii() and text.isprintable() else _ESCAPED.sub(_escape, text)}"'


def _escape(found: re.Match[str]) -> str:
    if name := _NAMED.get(found[0]):
        return f"\\{name}"
    code = ord(found[0])
    return f"\\x{code:02X}" if code < 0x100 else f"\\u{code:04X}" if code < 0x10000 else f"\\U{code:08X}"
