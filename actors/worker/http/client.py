"""Asks one target. Each order is one attempt at an answer; retries and fallbacks are for the scheduler to decide."""

import asyncio
import time
from functools import partial
from typing import Any

from msgspec import structs
from yarl import URL

from actors.connection import Connection, locate
from actors.providers import PROVIDERS
from actors.providers.base import Api, UnsendableError
from actors.providers.choice import ApiChoice
from actors.providers.families import price_of
from actors.providers.history import GrowingPrompt
from actors.wire.failures import Diagnoser, error_document
from actors.wire.redaction import basic_token
from actors.wire.reply import MAX_REPLY_SIZE, ReplyBuilder
from actors.wire.sse import TooLongError
from actors.wire.values import field, items, label
from actors.worker.askers import Asker
from actors.worker.billing import billed, cost_of
from actors.worker.http.audit import caveat, prompt_fate
from actors.worker.http.probing import Prober
from actors.worker.http.reader import ReplyReader
from actors.worker.http.timer import RequestTimer
from actors.worker.http.tokenizer import Tokenizer
from actors.worker.http.weighing import Weigher
from protocol.answers import Failure, Response, Turn
from protocol.likelihoods import is_raw
from protocol.messages import Ask, Glimpse
from protocol.plan import Credentials, SentSampling, Target

_MAX_ERROR_BYTES = 2**20
ERROR_BODY_TIMEOUT_S = 5.0
_LOOKUP_TIMEOUT_S = 10.0
_BUSY = ("HTTP 429", "HTTP 502", "HTTP 503", "HTTP 504")
MAX_PAGES = 100
# A server names one fault of a request at a time.
_MOST_ADAPTATIONS = 3
# Nobody could read a reply that is over sooner.
_GLIMPSE_AFTER_S = 0.3
GLIMPSE_SIZE = 1200


class Client(Asker):
    """Nothing here raises, except on cancellation. Settings that cannot work make every `ask` a fatal failure."""

    def __init__(self, target: Target, credentials: Credentials) -> None:
        provider = PROVIDERS[target.provider]
        self._target = target
        self._pace = target.pace
        self._query = credentials.query
        sent = structs.asdict(target.sampling)
        sent["extra_body"] = credentials.extra_body or target.sampling.extra_body
        self._choice = ApiChoice(structs.replace(target, sampling=SentSampling(**sent)))
        self._api = self._choice.usual
        self._prober = Prober(target.top_tokens, self._choice, self._ask) if target.top_tokens else None
        self.weigher = Weigher(self._api.target, self._request)
        self._price = price_of(target)
        # Counting sends a reply's text, so it is not tried where it cannot work.
        self._tokenizes = self._api.tokenizes and not provider.hosted
        self._lookup_url = self._api.lookup_url()
        self._lookup: asyncio.Task[None] | None = None
        self._answered = False
        self._diagnoser = Diagnoser(target, credentials)
        # Oldest first.
        self._underway: dict[RequestTimer, tuple[Ask, ReplyBuilder]] = {}
        # By case, the least recently asked first.
        self._conversations: dict[int, GrowingPrompt] = {}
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
            self._urls = {api: locate(api.url(), credentials.query) for api in (*self._choice.apis, *self.weigher.apis)}
        except ValueError:
            return Failure("fatal", "invalid URL", advice=advice.bad_url())
        try:
            self._connection = Connection(self._urls[self._api], headers)
            self._tokenizer = Tokenizer(self._connection, target, credentials.query)
        except (ValueError, OSError):
            return Failure("fatal", "unusable proxy or certificate settings", advice=advice.bad_setup())
        return None

    async def ask(self, order: Ask) -> Response | Failure:
        if is_raw(order.prompt):
            return await self.weigher.ask(order)
        return await (self._prober.ask if self._prober else self._ask)(order)

    async def _ask(self, order: Ask) -> Response | Failure:
        if self._lookup_url and not self._unusable and self._api.needs_lookup(order):
            if self._lookup is None or self._lookup.done():
                self._lookup = asyncio.create_task(self._look_up(self._lookup_url))
            await asyncio.shield(self._lookup)
        refusals: list[Failure] = []
        while True:
            api = self._choice.api(order)
            outcome = await self._request(api, order)
            self._answered |= isinstance(outcome, Response)
            if isinstance(outcome, Response) or outcome in refusals or len(refusals) == _MOST_ADAPTATIONS:
                return outcome
            if not self._choice.adapt(api, outcome, order):
                return outcome
            # The API may now take earlier replies in another form.
            self._conversations.clear()
            refusals.append(outcome)

    async def _look_up(self, url: str) -> None:
        document = await self._get(locate(url, self._query), _LOOKUP_TIMEOUT_S)
        if not isinstance(document, Failure):
            for api in self._choice.apis:
                api.learn(document)
        elif self._may_pass(document):
            return
        self._lookup_url = None

    def _may_pass(self, failure: Failure) -> bool:
        """Then the next question looks again. Any fault of the server's may, until an answer shows that it is well."""
        busy = failure.kind == "unreachable" or failure.cause in _BUSY
        return busy or not (self._answered or failure.cause.startswith("HTTP 4"))

    async def ask_once(self, order: Ask) -> Response | Failure:
        """One request at most, without what `ask` finds out about the server first."""
        return await self._request(self._choice.api(order), order)

    async def _request(self, api: Api, order: Ask) -> Response | Failure:
        if self._unusable:
            return self._unusable
        if objection := api.objection(order):
            return objection
        try:
            visible = order.prompt
            if order.history:
                grown = self._grown(api, order, order.history)
                visible, order = grown.plain(), structs.replace(order, prompt=grown.whole())
            reader = ReplyReader(api, self._diagnoser, order, visible=visible)
            outcome = await self._exchange(api, order, reader)
            if isinstance(outcome, Response):
                outcome = api.completed(outcome, reader.reply, order)
            if isinstance(outcome, Response):
                return self._audited(outcome, order, visible, reader.reply)
            return billed(api.reconsider(outcome, order), reader.reply.usage, self._price)
        except UnsendableError as error:
            return Failure("rejected", f"the provider's API cannot take {error}")
        except TooLongError:
            return Failure("rejected", f"reply longer than {MAX_REPLY_SIZE >> 20} MB")
        except Exception as error:
            # No reply, however strange, may take the other requests of this process down with it.
            return self._diagnoser.failure("transient", "unreadable reply", f"{type(error).__name__}: {error}")

    def _grown(self, api: Api, order: Ask, history: tuple[Turn, ...]) -> GrowingPrompt:
        known = self._conversations.pop(order.case, None)
        if not (known and known.leads_to(order.prompt, history, api.restore)):
            known = GrowingPrompt(order.prompt, api.restore)
        self._conversations[order.case] = known.grow(history)
        # No word comes of a conversation's end, but only so many go on at once.
        if len(self._conversations) > 2 * self._pace.concurrency:
            del self._conversations[next(iter(self._conversations))]
        return known

    def glimpse(self) -> Glimpse | None:
        """Of the oldest request in flight, if it is a slow one."""
        timer = next(iter(self._underway), None)
        if timer is None or timer.elapsed() < _GLIMPSE_AFTER_S:
            return None
        (order, reply), redactor = self._underway[timer], self._diagnoser.redactor
        text, reasoning = reply.tail(GLIMPSE_SIZE + redactor.margin)
        return Glimpse(order.target, order.case, timer.elapsed(), redactor.tail(text, GLIMPSE_SIZE), reasoning)

    def _audited(self, response: Response, order: Ask, visible: str, reply: ReplyBuilder) -> Response | Failure:
        """With its cost and its replica, unless it answers less than the whole question."""
        target, usage = self._target, reply.usage
        fate = prompt_fate(visible, usage, target.sampling, order.history or ())
        if fate == "cut":
            detail, advice = f"it counted {usage.prompt_tokens} tokens", self._diagnoser.advice.prompt_cut()
            failure = Failure("rejected", "context overflow: the server cut the prompt", detail, advice)
            return billed(failure, usage, self._price)
        return structs.replace(
            response,
            caveat=caveat(visible, reply, response, target.sampling, doubtful=fate == "doubtful"),
            cost_usd=cost_of(usage, self._price),
            replica=target.base_url if target.replicas else None,
        )

    async def _exchange(self, api: Api, order: Ask, reader: ReplyReader) -> Response | Failure:
        body = api.body(order)
        incoming, broken, complaint = None, None, b""
        timeout = asyncio.timeout(None)
        timer = RequestTimer(self._pace, reader, timeout, order.spent_s)
        self._underway[timer] = order, reader.reply
        try:
            async with timeout:
                timer.watch()
                incoming = await self._connection.post(self._urls[api], body)
                await incoming.follow(partial(timer.feed, incoming))
                if not incoming.is_success:
                    async with asyncio.timeout(ERROR_BODY_TIMEOUT_S):
                        complaint = await incoming.read(_MAX_ERROR_BYTES)
        except TooLongError:
            raise
        except Exception as error:
            if timeout.expired():
                broken = Failure("transient", timer.cause)
            else:
                began = order.stream and incoming is not None and incoming.status_code
                broken = self._connection.diagnose(error, self._diagnoser, "interrupted" if began else None)
        finally:
            del self._underway[timer]
            timer.stop()
            if incoming is not None:
                incoming.close()

        if incoming is None or not incoming.status_code:
            assert broken is not None
            return broken
        if not incoming.is_success:
            # The status stands even if its body broke off.
            return reader.refusal(incoming.status_code, incoming.headers, complaint, timer.elapsed(), time.time())
        reader.close()
        return reader.outcome(incoming.headers, time.time(), broken)

    async def _get(self, url: URL, timeout_s: float | None) -> Any:
        """The document, or a Failure."""
        try:
            async with asyncio.timeout(timeout_s):
                incoming = await self._connection.get(url)
                document = error_document(await incoming.read(MAX_REPLY_SIZE))
        except TimeoutError:
            return Failure("transient", "timeout")
        except Exception as error:
            return self._connection.diagnose(error, self._diagnoser, None)
        return document if incoming.is_success else Failure("rejected", f"HTTP {incoming.status_code}")

    async def list_models(self) -> dict[str, Any] | Failure:
        """What the server says of each model, by id, from all pages or none."""
        if self._unusable:
            return self._unusable
        first = locate(self._api.models_url(), "&".join(filter(None, (self._query, self._api.first_page))))
        url, found = first, {}
        for _ in range(MAX_PAGES):
            page = await self._get(url, self._pace.timeout_s)
            if isinstance(page, Failure):
                return page
            # Some servers send the bare list, and Ollama null for an empty one.
            models = page if isinstance(page, list) else field(page, "data")
            if not isinstance(models, list) and field(page, "object") != "list":
                return Failure("foreign", "not a list of models")
            for model in items(models):
                if name := label(field(model, "id")):
                    found[self._diagnoser.redactor.reply(name)] = model
            try:
                if (following := _next_page(first, page)) is None:
                    return found
            except ValueError:
                return Failure("foreign", "the list goes on at another address")
            url = following
        return Failure("foreign", f"the list has more than {MAX_PAGES} pages")

    async def count_tokens(self, text: str) -> int | None:
        """By the server's tokenizer, or None if it has none."""
        return None if self._unusable or not self._tokenizes else await self._tokenizer.count(text)

    async def count_reasoning(self, response: Response) -> int | None:
        """The tokens in a stored answer's reasoning by the server's tokenizer, or None if it has none."""
        if not response.reasoning_content:
            return None
        tokens = await self.count_tokens(response.reasoning_content)
        if tokens is None or response.completion_tokens is None:
            return tokens
        # Text does not always tokenize again as it was generated.
        return min(tokens, response.completion_tokens)

    async def close(self) -> None:
        if self._lookup:
            self._lookup.cancel()
        if not self._unusable:
            await self._connection.close()


def _next_page(first: URL, page: Any) -> URL | None:
    """Only the query ever changes, so the key goes nowhere new. Raises ValueError for a link to another host."""
    if field(page, "has_more") is True and (last := label(field(page, "last_id"))):
        return first.update_query({"after_id": last})
    if link := label(field(page, "links", "next")):
        following = first.join(URL(link))
        if (following.host, following.port) != (first.host, first.port):
            raise ValueError("another host")
        return first.update_query(following.query)
    return None
