"""Separates reasoning that a model wrote inline, in <think> or <thought> tags, from its visible reply."""

import re

_TAG = re.compile(r"<(/?)(think|thought)>")
_QUOTES = ("`", '"', "'")


def split_thinking(text: str) -> tuple[str, str]:
    """The reasoning and the visible reply. Text without reasoning comes back untouched."""
    reasoning: list[str] = []
    visible: list[str] = []
    # Text before `taken` has been given to one of the two.
    taken = 0
    # Opening tags that belong to the visible reply, whose closing tags do so too.
    mentioned: set[str] = set()
    position = 0
    while tag := _TAG.search(text, position):
        position = tag.end()
        closing, name = tag.groups()
        before, after = text[max(0, tag.start() - 1) : tag.start()], text[position : position + 1]
        if closing:
            if name in mentioned or visible or (before in _QUOTES and after == before):
                continue
            # The chat template opened the block, in the prompt.
            reasoning.append(text[taken : tag.start()])
        else:
            leading = not visible and not mentioned and not text[taken : tag.start()].strip()
            if not leading and (name != "think" or name in mentioned or before in _QUOTES):
                mentioned.add(name)
                continue
            end = text.find(f"</{name}>", position)
            if end < 0 and not leading and before != "\n":
                mentioned.add(name)
                continue
            if not leading:
                visible.append(text[taken : tag.start()])
            reasoning.append(text[position:end] if end >= 0 else text[position:])
            position = end + len(f"</{name}>") if end >= 0 else len(text)
        while position < len(text) and text[position].isspace():
            position += 1
        taken = position
    return "\n".join(filter(None, map(str.strip, reasoning))), "".join(visible) + text[taken:]
