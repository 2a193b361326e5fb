"""A question that is answered by how likely the model finds each option after raw text, and not by a reply."""

from collections.abc import Sequence
from string import ascii_uppercase

from msgspec import Struct, json

_NEXT_TOKENS, _ENDINGS = '{"next_tokens":', '{"endings":'


class _Text(Struct, frozen=True):
    role: str
    content: str


class RawPrompt(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """A `Question.prompt` with one of the two kinds of option, which comes first so that its text tells it apart."""

    # Each is meant to be one token, so the likeliest next tokens may settle the question.
    next_tokens: tuple[str, ...] = ()
    # Each may be many tokens, so it takes the probabilities of a prompt.
    endings: tuple[str, ...] = ()
    # The text, kept where all that shows or searches a question looks for it. No chat template is applied.
    messages: tuple[_Text]

    @property
    def text(self) -> str:
        return self.messages[0].content

    @property
    def options(self) -> tuple[str, ...]:
        return self.next_tokens or self.endings


def raw_prompt(text: str, *, next_tokens: Sequence[str] = (), endings: Sequence[str] = ()) -> str:
    prompt = RawPrompt(next_tokens=tuple(next_tokens), endings=tuple(endings), messages=(_Text("user", text),))
    return json.encode(prompt).decode()


def is_raw(prompt: str) -> bool:
    return prompt.startswith((_NEXT_TOKENS, _ENDINGS))


read_raw = json.Decoder(RawPrompt).decode


def likeliest(likelihoods: Sequence[float | None]) -> str | None:
    """The letter of its place; of equals, the first. An option with no figure is less likely than any with one."""
    known = {ascii_uppercase[place]: value for place, value in enumerate(likelihoods) if value is not None}
    return max(known, key=known.__getitem__, default=None)
