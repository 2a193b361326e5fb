"""Brings benchmarks' data into the cache. A file gets there whole and verified, or not at all."""

import gzip
import io
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
import zlib
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import AsyncExitStack, suppress
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING

from actors.wire.waits import requested_wait
from freshbench import __version__
from freshbench.base.coroutines import run_to_end
from freshbench.base.files import write_private
from freshbench.base.settings import Settings
from protocol.errors import FreshBenchError
from suites.benchmarks.base import Benchmark
from suites.catalogue.cases import title_of
from suites.catalogue.registry import registry
from suites.data.pins import Pin, Unavailable, is_web_page, unavailable
from suites.data.repository import Repository, complaint, git, start_git
from suites.tables.hub import HUGGING_FACE, HubFile

if TYPE_CHECKING:
    from yarl import URL

    from actors.connection import Incoming

# Given a benchmark's title, and the bytes of one of its files so far and in all. Git tells neither, and gives 0.
OnProgress = Callable[[str, int, int], None]

_SILENCE_S = 30.0
_MOST_REDIRECTS = 10
_POLL_S = 0.1
# Before each further try, unless the server asks for longer. All the waits for a file stay within the patience.
_WAITS_S = (1.0, 2.0, 4.0, 8.0, 16.0)
# The hub counts requests in windows of five minutes.
_PATIENCE_S = 330.0
# For a file that a run can do without: the same, and how long a host may take to begin its answer.
_SHORT_PATIENCE_S = 3.0
_SHORT_SILENCE_S = 5.0


class Downloader:
    """Takes files from their pinned addresses or, given a folder, from anywhere below that and nowhere else.

    `cancelled` is asked before each request and after each piece of a file; an error with the code "cancelled" follows.
    Unless it is `patient`, it gives up within seconds, and does not wait twice for one silent host.
    """

    def __init__(
        self,
        settings: Settings,
        *,
        folder: Path | None = None,
        progress: OnProgress = lambda *_: None,
        cancelled: Callable[[], bool] = lambda: False,
        patient: bool = True,
    ) -> None:
        self._settings, self._folder = settings, folder
        self._progress, self._cancelled = progress, cancelled
        self._last_host: str | None = None
        self._patient = patient
        self._silent_hosts: set[str | None] = set()

    def fetch_missing(self, benchmarks: Sequence[type[Benchmark]], shots: int | None) -> None:
        """What a run needs. A file that is there and damaged is left for the run to report."""
        for benchmark in benchmarks:
            cache = self._settings.cache_folder
            if benchmark.repository and benchmark.repository.path(cache).exists():
                continue
            self.fetch(benchmark, [pin for pin in benchmark.pins(shots) if not pin.path(cache).exists()])

    def fetch(self, benchmark: type[Benchmark], pins: Sequence[Pin]) -> None:
        """Replaces each file that is missing or damaged."""
        title, cache = title_of(benchmark), self._settings.cache_folder
        if benchmark.repository:
            try:
                self._clone(benchmark.repository, title)
            except Unavailable as cause:
                advice = f"`freshbench download {benchmark.name} --from FOLDER` takes a clone of"
                raise unavailable(title, cause, f"{advice} {benchmark.repository.url}.") from None
        for pin in pins:
            with suppress(Unavailable):
                pin.read(cache)
                continue
            try:
                content = self._find(pin, self._folder) if self._folder else run_to_end(self._get(pin, title))
            except Unavailable as cause:
                elsewhere = f"Try again, or take a copy with `freshbench download {benchmark.name} --from FOLDER`."
                raise unavailable(title, cause, f"Put {pin.url} there." if self._folder else elsewhere) from None
            try:
                write_private(pin.path(cache), [content])
            except OSError as error:
                cause_text = f"{cache} cannot be written ({error.strerror})"
                raise unavailable(title, cause_text, "Set FRESHBENCH_CACHE to another folder.") from None

    def fetch_hub_file(self, file: HubFile) -> None:
        """Replaces any copy in the cache. It has no pin, so it is whole if the server says so."""
        place = file.cached(self._settings.cache_folder)
        try:
            place.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryFile(dir=place.parent) as draft:
                run_to_end(self._receive(file, str(file), draft))
                draft.seek(0)
                if is_web_page(draft.read(100)):
                    raise Unavailable(f"{self._source(file)} is an HTML page, not the data")
                draft.seek(0)
                write_private(place, iter(lambda: draft.read(2**20), b""))
        except Unavailable as cause:
            raise unavailable(str(file), cause, "Check the address, and try again.") from None
        except OSError as error:
            cause_text = f"{place.parent} cannot be written ({error.strerror})"
            raise unavailable(str(file), cause_text, "Set FRESHBENCH_CACHE to another folder.") from None

    def _check_cancelled(self) -> None:
        if self._cancelled():
            raise FreshBenchError("The download was cancelled.", code="cancelled")

    def _clone(self, repository: Repository, title: str) -> None:
        """Only the commit is taken from a folder, so it does not matter what is checked out or edited there."""
        with suppress(Unavailable):
            repository.checkout(self._settings.cache_folder)
            return
        place = repository.path(self._settings.cache_folder)
        place.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=place.parent, prefix=".freshbench-") as scratch:
            (draft := Path(scratch, "tasks")).mkdir()
            git(draft, "init", "--quiet", "--template=")
            self._progress(title, 0, 0)
            self._fetch_commit(draft, str(self._folder.absolute()) if self._folder else repository.url, repository)
            git(draft, "checkout", "--quiet", "--detach", repository.commit)
            repository.verify(draft)
            # Another process may have got there first, and be using its copy.
            try:
                repository.checkout(self._settings.cache_folder)
            except Unavailable:
                shutil.rmtree(place, ignore_errors=True)
                draft.rename(place)

    def _fetch_commit(self, draft: Path, source: str, repository: Repository) -> None:
        patience = {"GIT_HTTP_LOW_SPEED_LIMIT": "1", "GIT_HTTP_LOW_SPEED_TIME": f"{_SILENCE_S:.0f}"}
        with start_git(draft, "fetch", "--quiet", "--depth=1", "--", source, repository.commit, **patience) as process:
            try:
                while process.returncode is None:
                    self._check_cancelled()
                    with suppress(subprocess.TimeoutExpired):
                        _, stderr = process.communicate(timeout=_POLL_S)
            finally:
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)
        if process.returncode:
            raise Unavailable(
                f"commit {repository.commit[:12]} could not be fetched from {source} ({complaint(stderr)})"
            )

    async def _get(self, pin: Pin, title: str) -> bytes:
        await self._receive(pin, title, content := io.BytesIO())
        pin.verify(content.getvalue(), self._source(pin))
        return content.getvalue()

    async def _receive(self, pin: Pin | HubFile, title: str, draft: IO[bytes]) -> None:
        from actors.connection import DOWNLOAD_SILENCE_S, NetworkError, UnreachableError, locate

        url = pin.url
        if url.startswith(f"{HUGGING_FACE}/") and (mirror := self._settings.get("HF_ENDPOINT")):
            if not mirror.lower().startswith(("http://", "https://")):
                raise Unavailable("HF_ENDPOINT does not begin with http:// or https://")
            url = mirror.rstrip("/") + url.removeprefix(HUGGING_FACE)
        done, pinned = 0, pin.most_bytes if isinstance(pin, Pin) else None
        try:
            async with AsyncExitStack() as connections:
                response = await self._await_file(connections, locate(url, ""))
                if response.status_code != 200:
                    refusal = f"the request for {self._source(pin)} got HTTP {response.status_code}"
                    raise Unavailable(refusal + self._cure(pin, response.status_code))
                told = response.headers.get("content-length", "")
                size = (pin.size_bytes if isinstance(pin, Pin) else 0) or (int(told) if told.isdecimal() else 0)
                async for piece in response.pieces(DOWNLOAD_SILENCE_S):
                    try:
                        done += draft.write(piece)
                    except OSError as error:
                        raise Unavailable(f"the cache cannot be written ({error.strerror})") from None
                    self._progress(title, min(done, size), size)
                    self._check_cancelled()
                    if pinned is not None and done > pinned:
                        break
        except (NetworkError, TimeoutError) as error:
            # What did arrive is judged by its pin, which names a short file as such.
            if not done or pinned is None:
                cause = error.cause if isinstance(error, UnreachableError) else type(error).__name__
                raise Unavailable(f"{self._source(pin)} could not be fetched ({cause})") from None
        except ValueError:
            # These messages quote the address, which may hold a password.
            raise Unavailable("HF_ENDPOINT or a proxy variable is not a usable http:// or https:// address") from None
        except OSError as error:
            raise Unavailable(f"the certificates in SSL_CERT_FILE cannot be used ({error.strerror})") from None

    def _source(self, pin: Pin | HubFile) -> str:
        return f"{pin.file_name} from {self._last_host}"

    async def _await_file(self, connections: AsyncExitStack, url: "URL") -> "Incoming":
        """The last response, with its body unread."""
        from asyncio import sleep

        token = self._token() if _is_hub(str(url)) else None
        response = await self._follow(connections, url, token)
        patience_s = _PATIENCE_S if self._patient else _SHORT_PATIENCE_S
        if token and response.status_code == 401:
            # A token that has expired must not cost a file that needs none.
            response = await self._follow(connections, url, token := None)
        for least_s in _WAITS_S:
            wait_s = max(least_s, _asked_wait(response.headers))
            if not (response.status_code == 429 or response.status_code >= 500) or wait_s > patience_s:
                break
            patience_s, until = patience_s - wait_s, time.monotonic() + wait_s
            while time.monotonic() < until:
                self._check_cancelled()
                await sleep(_POLL_S)
            response = await self._follow(connections, url, token)
        return response

    async def _follow(self, connections: AsyncExitStack, url: "URL", token: str | None) -> "Incoming":
        """Each host has its own proxy, and only the hub gets the token."""
        from yarl import URL

        from actors.connection import Connection

        for _ in range(_MOST_REDIRECTS):
            self._check_cancelled()
            await connections.aclose()
            self._last_host = url.host_port_subcomponent
            headers = {"User-Agent": f"freshbench/{__version__}"}
            if token and _is_hub(str(url)):
                headers["Authorization"] = f"Bearer {token}"
            connection = Connection(url, headers, download=True)
            connections.push_async_callback(connection.close)
            response = await self._in_time(partial(connection.get, url))
            connections.callback(response.close)
            if not (300 <= response.status_code < 400 and "location" in response.headers):
                break
            # It may be signed, so its escapes stay as they are.
            following = url.join(URL(response.headers["location"], encoded=True))
            same_host = following.origin() == url.origin()
            url = following.with_user(url.user).with_password(url.password) if same_host and url.user else following
        return response

    async def _in_time(self, request: "Callable[[], Awaitable[Incoming]]") -> "Incoming":
        from asyncio import wait_for

        if self._patient:
            return await request()
        if self._last_host not in self._silent_hosts:
            with suppress(TimeoutError):
                return await wait_for(request(), _SHORT_SILENCE_S)
        self._silent_hosts.add(self._last_host)
        raise Unavailable(f"{self._last_host} did not answer within {_SHORT_SILENCE_S:g} s")

    def _token(self) -> str | None:
        # An error about a header would quote it.
        if (token := self._settings.get("HF_TOKEN")) and not re.fullmatch(r"[!-~]+", token):
            raise Unavailable("HF_TOKEN is not one word of ASCII")
        return token

    def _cure(self, pin: Pin | HubFile, status: int) -> str:
        if not _is_hub(pin.url) or status not in (401, 403, 429):
            return ""
        if not _is_hub(self._settings.get("HF_ENDPOINT") or HUGGING_FACE):
            return ". A mirror is sent no HF_TOKEN: if the file is gated, unset HF_ENDPOINT"
        if status == 429:
            return "" if self._token() else ". Set HF_TOKEN, so that the limit is not shared by all at your address"
        page = pin.url.partition("/resolve/")[0]
        cure = "check that HF_TOKEN is a valid read token" if self._token() else "set HF_TOKEN to a read token"
        return f". The file is gated or private: accept its terms at {page}, and {cure} of that account"

    def _find(self, pin: Pin, folder: Path) -> bytes:
        # Several data sets give their files one name, and another's file is no damaged copy of this one.
        known_sizes = {each.size_bytes for one in registry().benchmarks.values() for each in one.pins(one.max_shots)}
        nearest = ""
        for parent, _, names in os.walk(folder):
            self._check_cancelled()
            for path in filter(Path.is_file, (Path(parent, name) for name in sorted(names))):
                try:
                    for name, size, opener in _readings(path):
                        named = name == pin.file_name and size not in known_sizes
                        if size == pin.size_bytes > 0 or named or name == pin.path(folder).name:
                            with opener(path) as file:
                                pin.verify(content := file.read(pin.most_bytes + 1), path)
                            return content
                except Unavailable as fault:
                    nearest = f" ({fault})"
                except (gzip.BadGzipFile, EOFError, zlib.error):
                    nearest = f" ({path} cannot be unpacked)"
                except OSError as error:
                    nearest = f" ({path} cannot be read: {error.strerror})"
        raise Unavailable(f"no file below {folder} has the hash of {pin.file_name}{nearest}")


def _readings(path: Path) -> Iterator[tuple[str, int, Callable[[Path], io.BufferedIOBase]]]:
    """A file's name, size and way of opening, and then those of what a .gz holds, whose size is in its last bytes."""
    yield path.name, (size := path.stat().st_size), lambda plain: plain.open("rb")
    if path.suffix == ".gz":
        with path.open("rb") as file:
            file.seek(max(0, size - 4))
            unpacked = int.from_bytes(file.read(), "little")
        yield path.stem, unpacked, gzip.GzipFile


def _is_hub(url: str) -> bool:
    return f"{url}/".startswith(f"{HUGGING_FACE}/")


def _asked_wait(headers: dict[str, str]) -> float:
    """The hub gives the seconds until its limit is reset as `RateLimit: "resolvers";r=0;t=55`."""
    reset = re.search(r"\br=0; ?t=(\d{1,9})", headers.get("ratelimit", ""))
    return requested_wait(headers, None, time.time()) or (float(reset[1]) if reset else 0.0)
