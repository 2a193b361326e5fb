"""Counts tokens with a server's own tokenizer, and stops asking a server that has none."""

import asyncio
from contextlib import closing
from urllib.parse import quote

import msgspec
from yarl import URL

from actors.connection import Connection, locate
from actors.wire.reply import MAX_REPLY_SIZE
from actors.wire.values import count, field, items, parse
from protocol.plan import Target

TIMEOUT_S = 5.0
_MAX_MISSES_IN_A_ROW = 3


class Tokenizer:
    def __init__(self, connection: Connection, target: Target, query: str) -> None:
        self._connection = connection
        self._model = target.model
        root = target.base_url.rstrip("/").removesuffix("/v1")
        # llama.cpp and vLLM, then llama-swap.
        paths = ("/tokenize", f"/upstream/{quote(target.model, errors='replace')}/tokenize")
        self._urls = [locate(root + path, query) for path in paths]
        self._misses = 0

    async def count(self, text: str) -> int | None:
        if self._misses >= _MAX_MISSES_IN_A_ROW:
            return None
        # llama.cpp's fields and vLLM's together: each ignores the other's.
        request = {"model": self._model, "content": text, "add_special": False}
        request |= {"prompt": text, "add_special_tokens": False}
        for url in self._urls:
            if tokens := await self._ask(url, request):
                self._urls, self._misses = [url], 0
                return tokens
        self._misses += 1
        return None

    async def _ask(self, url: URL, request: object) -> int | None:
        try:
            async with asyncio.timeout(TIMEOUT_S):
                incoming = await self._connection.post(url, msgspec.json.encode(request))
                with closing(incoming):
                    await incoming.begin()
                    document = parse(await incoming.read(MAX_REPLY_SIZE)) if incoming.is_success else None
        except Exception:
            # Whatever went wrong, the estimate stands.
            return None
        return count(field(document, "count")) or len(items(field(document, "tokens")))
