"""Values that come from outside the command line: the environment first, then `.env` in the current folder."""

import os
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from protocol.errors import FreshBenchError

DEFAULTS = {
    "FRESHBENCH_BASE_URL": "http://localhost:8080/v1",
    "FRESHBENCH_MODEL": "local-model",
    "FRESHBENCH_RESULTS": "results",
}


class Setting(NamedTuple):
    value: str | None
    source: str


class Settings:
    """An empty value counts as unset. Nothing is copied into the environment, so no child inherits a key by it."""

    @cached_property
    def _dotenv(self) -> dict[str, str | None]:
        if not Path(".env").is_file():
            return {}
        from dotenv import dotenv_values

        try:
            return dotenv_values(".env", encoding="utf-8-sig")
        except UnicodeError as error:
            raise FreshBenchError(".env is not UTF-8 text. Save it as UTF-8.", code="settings") from error

    def lookup(self, name: str) -> Setting:
        if value := os.environ.get(name, "").strip():
            return Setting(value, "environment")
        if value := (self._dotenv.get(name) or "").strip():
            return Setting(value, ".env")
        return Setting(DEFAULTS.get(name), "default")

    def get(self, name: str) -> str | None:
        return self.lookup(name).value

    def __getitem__(self, name: str) -> str:
        """For the names that have a default."""
        return self.get(name) or DEFAULTS[name]
