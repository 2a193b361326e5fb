"""What a user's own program is given, be it a command or a function: its folder and its environment."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import json, structs

from actors.providers import PROVIDERS
from freshbench.base.settings import Settings
from freshbench.options.table import OPTIONS, TargetOptions
from freshbench.targets.headers import read_variable
from freshbench.targets.routes import OUR_KEY
from protocol.body_secrets import without_secrets
from protocol.environment import VARIABLE, is_plain, secrets_in, users_environment
from protocol.errors import FreshBenchError
from protocol.plan import Credentials, Target

_PROVIDERS_OWN = {name for one in PROVIDERS.values() for name in (one.key_variable, one.url_variable) if name}


def folder_of(said: TargetOptions) -> str:
    return str(Path(said.cwd).absolute()) if said.cwd else ""


def _storable(name: str, value: str) -> str | None:
    written = VARIABLE.sub("", value)
    pair = json.encode({name: written}).decode()
    is_secret = secrets_in({name: written}) or json.decode(without_secrets(pair)) != {name: written}
    return None if written and is_secret else value


def with_surroundings(
    target: Target, credentials: Credentials, said: TargetOptions, settings: Settings, *, resumed: bool
) -> tuple[Target, Credentials]:
    """On `resume`, `cwd` and `env` may be said again, and only the secrets among them may differ."""
    given = said.env or {}
    stored = {name: _storable(name, value) for name, value in given.items()}
    if not resumed:
        target = structs.replace(target, cwd=folder_of(said) or target.cwd, env=tuple(sorted(stored.items())))
    elif folder_of(said) not in ("", target.cwd) or not stored.items() <= dict(target.env).items():
        message = f"One run cannot mix two programs, and the `cwd` or `env` of {target.name} has changed."
        raise FreshBenchError(f"{message} Start a new run.", code="resume_refused")
    if target.cwd and not Path(target.cwd).is_dir():
        raise FreshBenchError(f"{target.name} is to run in {target.cwd}, which is not a folder.", code="usage")
    variables, secrets = dict(credentials.environment), list(credentials.secrets)

    def expand(found: re.Match[str]) -> str:
        value = read_variable(found[1], f"The `env` of {target.name}", settings)
        secrets.extend([] if is_plain(found[1]) else [value])
        return value

    for name, kept in target.env:
        if (typed := given.get(name, kept)) is None:
            message = f"{name} was secret, so the run did not store it. Give the config again, or --env {name}=VALUE."
            raise FreshBenchError(message, code="resume_refused")
        if not re.fullmatch(r"[^\s=\0]+", name) or "\0" in typed:
            raise FreshBenchError(f"The `env` of {target.name} must give each variable as NAME=VALUE.", code="usage")
        variables[name] = VARIABLE.sub(expand, typed)
        secrets += [variables[name]] if kept is None else []
    return target, structs.replace(credentials, environment=tuple(variables.items()), secrets=tuple(secrets))


def with_users_environment(target: Target, credentials: Credentials, settings: Settings) -> Credentials:
    """Call once every target's secrets are withheld, so that a function gets none that is another's."""
    if not target.function:
        return credentials
    # The program may read .env for itself, and repeat what it finds there.
    keys = []
    for name in {OUR_KEY, *(one.key_variable for one in PROVIDERS.values() if one.key_variable)}:
        with suppress(FreshBenchError):
            keys += secrets_in({name: settings.get(name) or ""})
    variables = users_environment(_PROVIDERS_OWN) | {"PWD": target.cwd}
    if (venv := Path(target.function.python).parent.parent).joinpath("pyvenv.cfg").is_file():
        variables |= {"VIRTUAL_ENV": str(venv), "PATH": f"{venv / 'bin'}:{variables.get('PATH', '')}".rstrip(":")}
    environment = tuple((variables | dict(credentials.environment)).items()) if target.function.file else ()
    return structs.replace(credentials, environment=environment, secrets=(*credentials.secrets, *sorted(keys)))


def refuse_unused(options: Sequence[TargetOptions], targets: Sequence[Target]) -> None:
    """These may be said of all targets at once, so long as one has a use for them."""
    has_file = any(target.function and target.function.file for target in targets)
    for name in () if has_file else ("python", "cwd", "env"):
        used = name != "python" and any(target.command for target in targets)
        if not used and any(getattr(one, name) for one in options):
            whose = "python/FILE.py:FUNCTION" + " or a `command`" * (name != "python")
            message = f"{OPTIONS[name].flag} was given, but no target is {whose}. Leave it out."
            raise FreshBenchError(message, code="usage")
