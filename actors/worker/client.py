"""Asks one target. Each order is exactly one request; retries and fallbacks are for the scheduler to decide."""

import asyncio
import time
from contextlib import suppress

from actors.worker.connection import Connection, Incoming, locate, read_body
from actors.worker.failures import Diagnoser, error_document
from actors.worker.providers import PROVIDERS
from actors.worker.reader import Reader
from actors.worker.redaction import basic_token
from actors.worker.reply import MAX_REPLY_SIZE
from actors.worker.sse import TooLongError
from actors.worker.tokenizer import Tokenizer
from actors.worker.values import field, well_formed
from actors.worker.watchdog import Watchdog
from protocol.answers import Failure, Response
from protocol.messages import Ask
from protocol.plan import Credentials, Target

_MAX_ERROR_BYTES = 2**20
ERROR_BODY_TIMEOUT_S = 5.0


class Client:
    """Nothing here raises, except on cancellation. Settings that cannot work make every `ask` a fatal failure."""

    def __init__(self, target: Target, credentials: Credentials) -> None:
        self._pace = target.pace
        self._api = PROVIDERS[target.provider].api(target)
        self._diagnoser = Diagnoser(target, credentials)
        self._unusable = self._set_up(target, credentials)

    def _set_up(self, target: Target, credentials: Credentials) -> Failure | None:
        advice = self._diagnoser.advice
        key = (credentials.key or "").strip(" ")
        if not (key.isascii() and key.isprintable()):
            return Failure("fatal", "malformed key", advice=advice.malformed_key())
        headers = self._api.headers(key)
        if credentials.userinfo:
            headers["Authorization"] = f"Basic {basic_token(credentials.userinfo)}"
        replaced = {name.lower() for name, _ in credentials.headers}
        headers = {name: value for name, value in headers.items() if name.lower() not in replaced}
        headers.update(credentials.headers)
        try:
            self._url = locate(self._api.url(), credentials.query)
            self._models_url = locate(target.base_url.rstrip("/") + "/models", credentials.query)
        except ValueError:
            return Failure("fatal", "invalid URL", advice=advice.bad_url())
        try:
            self._connection = Connection(self._url, headers)
            self._tokenizer = Tokenizer(self._connection, target, credentials.query)
        except (ValueError, OSError):
            return Failure("fatal", "unusable proxy or certificate settings", advice=advice.bad_setup())
        return None

    async def ask(self, order: Ask) -> Response | Failure:
        if self._unusable:
            return self._unusable
        try:
            return await self._exchange(order)
        except TooLongError:
            return Failure("rejected", f"reply longer than {MAX_REPLY_SIZE >> 20} MB")
        except Exception as error:
            # No reply, however strange, may take the other requests of this process down with it.
            return self._diagnoser.failure("transient", "unreadable reply", f"{type(error).__name__}: {error}")

    async def _exchange(self, order: Ask) -> Response | Failure:
        body = self._api.body(order)
        reader = Reader(self._api, self._diagnoser, order)
        watchdog = Watchdog(self._pace, reader)
        incoming, broken, complaint = None, None, b""
        timeout = asyncio.timeout(None)
        try:
            async with timeout:
                watchdog.watch(timeout)
                incoming = await self._connection.post(self._url, body)
                if incoming.is_success:
                    await _read_reply(incoming, reader, watchdog, timeout)
                else:
                    async with asyncio.timeout(ERROR_BODY_TIMEOUT_S):
                        complaint = await read_body(incoming, _MAX_ERROR_BYTES)
        except TooLongError:
            raise
        except Exception as error:
            if timeout.expired():
                broken = Failure("transient", watchdog.cause)
            else:
                began = order.stream and incoming is not None
                broken = self._connection.diagnose(error, self._diagnoser, "interrupted" if began else None)
        finally:
            watchdog.stop()
            if incoming is not None:
                with suppress(Exception):
                    await incoming.aclose()

        if incoming is None:
            assert broken is not None
            return broken
        if not incoming.is_success:
            # The status stands even if its body broke off.
            document = error_document(complaint)
            return self._diagnoser.refusal(order, incoming.status_code, incoming.headers, document, time.time())
        reader.close()
        return reader.outcome(incoming.headers, time.time(), broken)

    async def list_models(self) -> list[str] | Failure:
        if self._unusable:
            return self._unusable
        try:
            async with asyncio.timeout(self._pace.timeout_s):
                incoming = await self._connection.get(self._models_url)
                try:
                    document = error_document(await read_body(incoming, MAX_REPLY_SIZE))
                finally:
                    await incoming.aclose()
        except TimeoutError:
            return Failure("transient", "timeout")
        except Exception as error:
            return self._connection.diagnose(error, self._diagnoser, None)
        if not incoming.is_success:
            return Failure("rejected", f"HTTP {incoming.status_code}")
        # Some servers send the bare list.
        models = document if isinstance(document, list) else field(document, "data")
        if not isinstance(models, list):
            return Failure("foreign", "not a list of models")
        names = (field(model, "id") for model in models)
        return [self._diagnoser.redactor.reply(well_formed(name)) for name in names if isinstance(name, str)]

    async def count_tokens(self, text: str) -> int | None:
        """By the server's tokenizer, or None if it has none."""
        return None if self._unusable else await self._tokenizer.count(text)

    async def count_reasoning(self, response: Response) -> int | None:
        """The tokens in a stored answer's reasoning by the server's tokenizer, or None if it has none."""
        if self._unusable or not response.reasoning_content:
            return None
        tokens = await self._tokenizer.count(response.reasoning_content)
        if tokens is None or response.completion_tokens is None:
            return tokens
        # Text does not always tokenize again as it was generated.
        return min(tokens, response.completion_tokens)

    async def close(self) -> None:
        if not self._unusable:
            await self._connection.close()


async def _read_reply(incoming: Incoming, reader: Reader, watchdog: Watchdog, timeout: asyncio.Timeout) -> None:
    plain_json = "json" in incoming.headers.get("content-type", "")
    stage = (False, False)
    async for data in incoming.aiter_bytes():
        reader.feed(data, watchdog.elapsed())
        # Blank space and comments only keep the connection alive.
        if plain_json and not reader.settled and data.lstrip()[:1] not in (b"", b":"):
            watchdog.note_progress()
        if stage != (stage := (reader.reply.ending is not None, reader.settled)):
            watchdog.note_progress()
            watchdog.watch(timeout)
