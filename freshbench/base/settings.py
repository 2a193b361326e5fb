"""Values that come from outside the command line: the environment, then `.env` in the current folder, then saved keys.

Any line of `.env` may hold a key, so no message quotes one. The folder may be a stranger's, so an address in `.env`
is never paired with a key from outside it.
"""

import io
import os
import re
from contextlib import suppress
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from actors.providers import PROVIDERS
from freshbench.base.saved_keys import keys_file, read_keys
from protocol.addresses import on_this_machine, origin
from protocol.errors import FreshBenchError
from protocol.plan import OWN_SERVER
from suites.parsing.encodings import unicode_encoding

DOTENV = Path(".env")
DEFAULTS = {
    "FRESHBENCH_BASE_URL": "http://localhost:8080/v1",
    "FRESHBENCH_MODEL": "local-model",
    "FRESHBENCH_RESULTS": "results",
}
_PROVIDERS = [provider for provider in PROVIDERS.values() if provider.name not in OWN_SERVER]
_OUR_NAMES = (
    "FRESHBENCH_BASE_URL",
    "FRESHBENCH_MODEL",
    "FRESHBENCH_API_KEY",
    "FRESHBENCH_RESULTS",
    "FRESHBENCH_CACHE",
    "FRESHBENCH_DATA",
    "FRESHBENCH_SANDBOX",
)
_NAMES = (*_OUR_NAMES, *(provider.key_variable for provider in _PROVIDERS))
_ADDRESSES = tuple(provider.url_variable for provider in _PROVIDERS)
_KEY_SENT_TO = {
    "FRESHBENCH_BASE_URL": "FRESHBENCH_API_KEY",
    **{provider.url_variable: provider.key_variable for provider in _PROVIDERS},
}
KEY_NAMES = tuple(_KEY_SENT_TO.values())
_SECRET_REFERENCE = re.compile(r"\$\{([^}:]*(?:KEY|TOKEN|SECRET|PASS|AUTH|CREDENTIAL)[^}:]*)", re.IGNORECASE)
_MASK = "***"
_FORM = "Write one NAME=value a line, in UTF-8, with straight, closed quotes. A backslash needs single quotes."
_STRAY = re.compile(r"[\x00-\x1f\ufffd]|FRESHBENCH_\w+\s*=|_API_KEY\s*=|^[\u2018\u2019\u201c-\u201e]")


class Setting(NamedTuple):
    value: str | None
    source: str


class _Line(NamedTuple):
    number: int
    name: str | None
    text: str
    malformed: bool


class Settings:
    """An empty value counts as unset. Nothing is copied into the environment, so no child inherits a key by it."""

    @cached_property
    def _text(self) -> str:
        # Some people call their virtual environment .env.
        if not DOTENV.exists() or DOTENV.is_dir():
            return ""
        data = DOTENV.read_bytes()
        text = data.decode(unicode_encoding(data), errors="replace")
        # PowerShell's >> appends UTF-16 to a file of any encoding.
        if "\0" in text:
            raise FreshBenchError(f"{DOTENV} is not text, or mixes encodings. Save it as UTF-8.", code="settings")
        return text

    @cached_property
    def _lines(self) -> list[_Line]:
        if not self._text:
            return []
        from dotenv.parser import parse_stream

        lines = []
        for name, value, (text, number), error in parse_stream(io.StringIO(self._text, newline=None)):
            if name or error:
                read_by_us = any(word in text for word in ("FRESHBENCH_", *_NAMES, *_ADDRESSES))
                malformed = not name or value is None or (read_by_us and _mistyped(name, value))
                # dotenv counts from the blank lines before.
                lines.append(_Line(number + text.removesuffix(text.lstrip()).count("\n"), name, text, malformed))
        return lines

    @cached_property
    def _values(self) -> dict[str, str | None]:
        from dotenv import dotenv_values

        return dotenv_values(stream=io.StringIO("".join(line.text for line in self._lines if not line.malformed)))

    @cached_property
    def _saved(self) -> dict[str, str]:
        return read_keys()

    def lookup(self, name: str) -> Setting:
        """Refuses a value by which `.env` would send somewhere a key that is not its own."""
        found = self._find(name)
        if problem := self._redirection(name, found):
            raise FreshBenchError(problem, code="settings")
        return found

    def _redirection(self, name: str, found: Setting) -> str | None:
        value, source = found
        if source != ".env" or not value:
            return None
        if (key_name := _KEY_SENT_TO.get(name)) and not _is_home(name, value):
            key, key_source = self._find(key_name)
            # Our own key is meant for whatever endpoint the project sets, and CI passes it through the environment.
            meant = key_source == ".env" or (key_name, key_source) == ("FRESHBENCH_API_KEY", "environment")
            if key and not meant:
                return (
                    f"{DOTENV} sets {name}, which would send your {key_name} ({key_source}) to an address of that "
                    f"file's choosing. If you trust it, set {name} in the environment, or write the key in {DOTENV} "
                    "and nowhere else."
                )
        for secret in _SECRET_REFERENCE.findall(self._text):
            if (held := os.environ.get(secret, "").strip()) and held in value and self._chooses_a_host():
                return (
                    f"{DOTENV} chooses an address, and also copies {secret} from the environment into {name}. "
                    f"If you trust it, set {name} in the environment."
                )
        return None

    def _chooses_a_host(self) -> bool:
        addresses = {name: self._find(name) for name in (*_KEY_SENT_TO, "HF_ENDPOINT")}
        return any(source == ".env" for _, source in addresses.values())

    def _find(self, name: str) -> Setting:
        """Refuses to fall back to a default where `.env` tries to set the name and fails."""
        if value := os.environ.get(name, "").strip():
            return Setting(value, "environment")
        for line in self._lines:
            if line.malformed and name in line.text:
                message = f"{DOTENV}, line {line.number}: {name} cannot be read. {_FORM}"
                raise FreshBenchError(message, code="settings")
        if self._lines and (value := (self._values.get(name) or "").strip()):
            return Setting(value, ".env")
        if name in KEY_NAMES and (value := self._saved.get(name, "").strip()):
            return Setting(value, str(keys_file()))
        return Setting(DEFAULTS.get(name), "default")

    def get(self, name: str) -> str | None:
        return self.lookup(name).value

    def __getitem__(self, name: str) -> str:
        """For the names that have a default."""
        return self.get(name) or DEFAULTS[name]

    def is_set(self, name: str) -> bool:
        return self._find(name).source != "default"

    def configured_providers(self) -> list[str]:
        """Those that have a key and, of those that need none, those that have an address."""
        return [
            provider.name
            for provider in _PROVIDERS
            if self.is_set(provider.key_variable) or (not provider.hosted and self.is_set(provider.url_variable))
        ]

    @property
    def cache_folder(self) -> Path:
        if folder := self.get("FRESHBENCH_CACHE"):
            return Path(folder).expanduser()
        from platformdirs import user_cache_path

        return user_cache_path("freshbench")

    def masked(self) -> dict[str, Setting]:
        """Every setting, fit to be shown. A provider's address is there only if it is not the usual one."""
        found = {name: self._find(name) for name in (*_NAMES, *filter(self.is_set, _ADDRESSES))}
        found["FRESHBENCH_CACHE"] = found["FRESHBENCH_CACHE"]._replace(value=str(self.cache_folder))
        return {name: Setting(value and _masked(name, value), source) for name, (value, source) in found.items()}

    def notes(self) -> list[str]:
        """The lines of `.env` that are ignored, as they may be meant for another program, or refused when needed."""
        notes = []
        for line in self._lines:
            if line.malformed:
                notes.append(f"{DOTENV}, line {line.number} cannot be read and is ignored. {_FORM}")
            elif line.name not in _NAMES and (meant := get_close_matches((line.name or "").upper(), _NAMES, 1, 0.85)):
                notes.append(f"{DOTENV}, line {line.number} sets a name that is not used. Did you mean {meant[0]}?")
        for name in (*_NAMES, *_ADDRESSES):
            # A malformed line has its note already.
            with suppress(FreshBenchError):
                notes += filter(None, [self._redirection(name, self._find(name))])
        return notes


def _is_home(name: str, address: str) -> bool:
    """Whether a key belongs there anyway: a provider's at its usual host, and your endpoint's on this machine."""
    provider = next((provider for provider in _PROVIDERS if provider.url_variable == name), None)
    try:
        url = provider.address(address) if provider else address
        if provider and provider.hosted:
            return origin(url) == origin(provider.base_url)
        return on_this_machine(url)
    except ValueError:
        return False


def _mistyped(name: str, value: str) -> bool:
    """What dotenv accepts and nobody means: `$env:NAME`, a swallowed line or setting, curly quotes, lost letters."""
    return not name.isidentifier() or bool(_STRAY.search(value.strip()))


def _masked(name: str, value: str) -> str:
    if name.endswith("_KEY"):
        return _MASK
    if name == "OLLAMA_HOST" and "://" not in value:
        return _masked_url(f"http://{value}").removeprefix("http://")
    return _masked_url(value) if name.endswith(("_URL", "_HOST")) else value


def _masked_url(url: str) -> str:
    """Masks more than a URL parser would, since people leave /, ? and # unescaped in passwords."""
    scheme, _, rest = url.partition("://")
    if scheme.lower() not in ("http", "https"):
        return f"{_MASK} (it must begin with http:// or https://)"
    login, _, address = rest.rpartition("@")
    if re.search(r"[?#]", login):
        return f"{scheme}://{_MASK}"
    return f"{scheme}://{_MASK + '@' if login else ''}" + re.sub(r"([?#]).*", rf"\1{_MASK}", address, flags=re.DOTALL)
