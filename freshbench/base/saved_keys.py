"""The keys that the TUI's Setup saves: one JSON file in the user's config folder, which only they can read.

No message quotes the file or a key.
"""

from collections.abc import Mapping
from pathlib import Path

from msgspec import DecodeError, json

from freshbench.base.files import write_private
from protocol.errors import FreshBenchError


def keys_file() -> Path:
    from platformdirs import user_config_path

    return user_config_path("freshbench") / "keys.json"


def read_keys() -> dict[str, str]:
    path = keys_file()
    try:
        return json.decode(path.read_text("utf-8-sig"), type=dict[str, str])
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        message = f"{path} cannot be read ({error.strerror}). Make it yours, or delete it."
    except (DecodeError, UnicodeError):
        message = f"{path} is not a JSON object of names and keys. Fix it, or delete it and save the keys again."
    raise FreshBenchError(message, code="settings")


def key_problem(key: str) -> str | None:
    usable = key.isascii() and key.isprintable() and not set(key) & set(" \"'")
    return None if usable else "A key is one word of ASCII. Paste it alone, without quotes."


def save_keys(changes: Mapping[str, str | None]) -> None:
    """Replaces the keys that are named and keeps the others. None forgets a key."""
    path = keys_file()
    keys = {name: key for name, key in {**read_keys(), **changes}.items() if key}
    try:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        path.parent.chmod(0o700)
        write_private(path, [json.format(json.encode(keys)), b"\n"])
    except OSError as error:
        message = f"{path} cannot be written ({error.strerror}). Set the key in the environment instead."
        raise FreshBenchError(message, code="settings") from None
