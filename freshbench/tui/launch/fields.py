"""The form's fields, which are the table's labelled options, and the request and the command line that they make."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from actors.providers import PROVIDERS
from freshbench.options.request import fidelity_request, grade_request, run_request, speed_request
from freshbench.options.table import (
    ANSWERS_OPTIONS,
    GRADE_OPTIONS,
    LEVELS,
    ONLY_FIDELITY,
    OPTIONS,
    SECTIONS,
    VARYING,
    RunRequest,
)
from freshbench.options.values import at_home, lists_counts, read_given
from freshbench.targets.harnesses.options import AGENT_VERSIONS
from protocol.errors import FreshBenchError
from protocol.option import Option
from suites.tables.hub import names_hub_file

# It has no flag, since a command line names it like any suite.
_TABLE = Option(
    "A table or a suite file to run: a path, or hf://datasets/OWNER/NAME/PATH.",
    "the ticked suites",
    label="File",
    section="Questions",
    kind="path",
    name="file",
)
_LABELLED = sorted((_TABLE, *OPTIONS.values()), key=lambda option: SECTIONS.index(option.section))
_LABELLED += [option._replace(section="Grade") for option in ANSWERS_OPTIONS]
FIELDS = {option.flag.removeprefix("--"): option for option in _LABELLED if option.label}
FIELDS["model"] = FIELDS["model"]._replace(help="Ids with commas between them. Outside a field, m opens the catalogue.")
FIELDS |= {
    flag: option._replace(help=f"{option.help} Put || between variants.")
    for flag, option in FIELDS.items()
    if option.name in VARYING
}
FIELDS["answers"] = FIELDS["answers"]._replace(
    help="A table of replies made elsewhere. r then grades it, and asks no model."
)
FIELDS["field"] = FIELDS["field"]._replace(help=f"{FIELDS['field'].help} Write KEY=TEMPLATE, with || between several.")
FIELDS["reuse"] = FIELDS["reuse"]._replace(
    help="Take the answers of these runs, with commas between, to the same requests."
)
FIELDS |= {
    flag: option._replace(default="no", help=f"{option.help} Type yes.")
    for flag, option in FIELDS.items()
    if option.kind == "switch"
}
# A longer hint is cut off.
_NARROWEST_FIELD = 23
_SWITCH = {"y": True, "yes": True, "n": False, "no": False}
_REQUESTS = {"grade": grade_request, "run": run_request, "fidelity": fidelity_request, "speed": speed_request}


def explained(field: Option) -> str:
    default = f"By default {field.default}." if len(field.default) > _NARROWEST_FIELD else ""
    return " ".join(filter(None, [field.help, default, field.limits.capitalize()]))


def _option(flag: str, value: str) -> Option:
    """A list in Concurrency or Context is the levels of a speed run."""
    return LEVELS.get(FIELDS[flag].name, FIELDS[flag]) if lists_counts(value) else FIELDS[flag]


def problem(flag: str, value: str) -> str | None:
    if not value:
        return None
    if not value.isprintable():
        return "it holds a character that cannot be shown."
    if flag == "base-url":
        return _url_problem(value)
    if flag == "file" and not names_hub_file(value):
        return None if os.path.exists(at_home(value)) else "there is no such file."  # noqa: PTH110 - never raises
    if FIELDS[flag].kind == "switch":
        return None if value.lower() in _SWITCH else "type yes or no."
    if flag in ("config", "answers"):
        return None if os.path.isfile(at_home(value)) else "there is no such file."  # noqa: PTH113 - never raises
    if flag == "harness":
        return None if value in AGENT_VERSIONS else f"choose {' or '.join(AGENT_VERSIONS)}."
    if flag == "provider":
        return None if value in PROVIDERS else f"choose {', '.join(PROVIDERS)}."
    if flag == "model" and "://" in value:
        return "an address belongs in Endpoint."
    try:
        _read(flag, value)
    except ValueError as error:
        return str(error)
    return None


def _url_problem(url: str) -> str | None:
    if set(url) & set("@?#"):
        return "a login or query would show in the command. Set FRESHBENCH_BASE_URL to it."
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        usable = False
    return None if usable else "write it like http://localhost:8080/v1."


def config_suites(typed: str) -> list[str]:
    """To download ahead of the run, which says what is wrong with a config that cannot be read."""
    from freshbench.options.config_file import read_config

    try:
        return read_config(Path(at_home(typed))).suites
    except FreshBenchError:
        return []


def model_ids(typed: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, typed.split(",")))))


def _words(flag: str, value: str) -> list[str]:
    if FIELDS[flag].name in VARYING:
        return [word.strip() for word in re.split(r"\|\|" if FIELDS[flag].kind == "wording" else r"\|\||, ", value)]
    if flag == "field":
        return [word.strip() for word in value.split("||")]
    if flag in ("model", "reuse"):
        return model_ids(value)
    return [at_home(value) if flag in ("config", "answers") else value]


def _read(flag: str, value: str) -> Any:
    option, words = _option(flag, value), _words(flag, value)
    return option.kind == "switch" or read_given(option, words if option.repeats else words[0])


def command_of(values: Mapping[str, str]) -> str:
    """What the form asks for by itself."""
    if values.get("answers"):
        return "grade"
    return "fidelity" if any(values.get(OPTIONS[name].flag.removeprefix("--")) for name in ONLY_FIDELITY) else "run"


def _given(values: Mapping[str, str], command: str) -> Iterator[tuple[str, str]]:
    """Leaves out what is empty, so that the settings apply, and what is invalid, which may hold a password."""
    taken = {option.name for option in GRADE_OPTIONS} if command == "grade" else OPTIONS
    for flag, value in values.items():
        off = FIELDS[flag].kind == "switch" and not _SWITCH.get(value.lower())
        if value and not off and FIELDS[flag].name in taken and not problem(flag, value):
            yield flag, value


def _with_file(suites: Sequence[str], values: Mapping[str, str]) -> list[str]:
    return [*suites, at_home(values["file"])] if values.get("file") else list(suites)


def form_request(suites: Sequence[str], values: Mapping[str, str], *, command: str = "run") -> RunRequest:
    given = {_option(flag, value).name: _read(flag, value) for flag, value in _given(values, command)}
    return _REQUESTS[command](_with_file(suites, values), given)


def run_arguments(suites: Sequence[str], values: Mapping[str, str]) -> list[str]:
    """The command that makes the same request."""
    arguments = [command := command_of(values), *_with_file(suites, values)]
    for flag, value in _given(values, command):
        for word in _words(flag, value):
            arguments += [f"--{flag}"] if FIELDS[flag].kind == "switch" else [f"--{flag}", word]
    return arguments
