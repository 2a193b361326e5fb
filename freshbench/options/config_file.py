"""Reads a config file into the request that the same flags would give. Reading one starts and contacts nothing.

Every problem is reported at once, by line, and no message quotes a value, which might be a key.
"""

import os.path
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from msgspec import defstruct, structs

from freshbench.options.table import LEVELS, OPTIONS, VARYING, RunRequest, TargetOptions
from freshbench.options.values import at_home, lists_counts, read_alternatives, read_value
from freshbench.options.variants import MAX_TARGETS, anchored
from protocol.errors import FreshBenchError
from protocol.option import Option
from protocol.plan import FUNCTION_PREFIX
from suites.catalogue.discovery import benchmarks_named, suites_below
from suites.parsing.encodings import decode
from suites.parsing.nodes import Invalid, Mapping, Problem, line_of, refusal
from suites.parsing.yaml_nodes import compose
from suites.schema.fields import Reader, Record, is_null, within
from suites.tables.hub import names_hub_file

MAX_FILE_MB = 1
MAX_PROBLEMS = 100

_KEY_ADVICE = "may not be written in a file. Put the key in an environment variable, and name that in `key_variable`."
_SUITES = Option("", flags=None, kind="texts", name="suites")
_WRITTEN = [_SUITES, *(option for option in OPTIONS.values() if not option.secret and option.name != "config")]
_NAMES = {key: option.name for option in _WRITTEN for key in option.keys}


def _read(option: Option, key: str, node: Any) -> Any:
    if option.name in VARYING:
        if (values := read_alternatives(option, node)) in ((), ("",)):
            raise refusal("is empty. Give it a value, or leave it out.")
        return values
    value = read_value(option, node)
    # On a command line that is a shell's unset variable, but here it is a slip.
    if value == "" or (option.kind == "texts" and "" in value):
        raise refusal("is empty. Give it a text, or leave it out.")
    return not value if option.keys[key] else value


def _record(options: Iterable[Option], **others: Reader) -> Record:
    """Every key is optional, and null is as good as leaving it out."""
    readers = others | {key: partial(_read, option, key) for option in options for key in option.keys}
    annotated: Any = Annotated
    return Record(defstruct("Keys", [(key, annotated[Any, read] | None, None) for key, read in readers.items()]))


_TOP = _record((option for option in _WRITTEN if not option.own), targets=lambda node: node)
_TARGET = _record(option for option in _WRITTEN if option.per_target)


def read_config(path: Path) -> RunRequest:
    """Each target comes with the file's defaults filled in. A file that names none gives one with no model."""
    problems: list[Problem] = []
    try:
        request = _request(_tree(path, problems), path.parent, problems)
        if not problems:
            return request
    except Invalid as invalid:
        problems += invalid.problems
    shown = sorted(dict.fromkeys(problems), key=lambda problem: problem.line or 0)[:MAX_PROBLEMS]
    raise FreshBenchError("\n".join(problem.describe(str(path)) for problem in shown), code="invalid_config")


def _tree(path: Path, problems: list[Problem]) -> Mapping:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_MB * 10**6 + 1)
    except OSError as error:
        raise refusal(f"the file cannot be read ({error.strerror}). Check the path and its permissions.") from None
    if len(data) > MAX_FILE_MB * 10**6:
        raise refusal(f"the file is past the limit of {MAX_FILE_MB} MB for a config. Is it a suite?")
    text = decode(data)
    is_blank = all(line.lstrip()[:1] in ("", "#") for line in text.splitlines())
    root = None if is_blank else compose(text, problems)
    if not isinstance(root, Mapping):
        raise refusal("a config must be a mapping. Start it with `targets:`.")
    if isinstance(root.get("questions"), list):
        raise refusal("this is a suite, not a config. Name it without --config.", line_of(root, "questions"))
    return root


def _sound_fields(record: Record, node: Mapping, problems: list[Problem]) -> dict[str, Any]:
    """By option, the values that are written and sound, as None where they are null."""
    rest = Mapping.on_line(node, node.line)
    rest.lines = node.lines
    first: dict[str, str] = {}
    for key in node:
        if key in record.readers:
            if (earlier := first.setdefault(_NAMES.get(key, key), key)) == key:
                continue
            advice = f"is another name for `{earlier}`. Keep one of them."
        elif key.lower().replace("-", "_") in ("api_key", "apikey", "key"):
            advice = _KEY_ADVICE
        elif key in _TARGET.readers:
            advice = "belongs to one target. Move it into an item of `targets`."
        elif key in _TOP.readers:
            advice = "is for the whole run. Move it to the top level."
        else:
            continue
        problems.append(Problem(advice, line_of(node, key), (key,)))
        del rest[key]
    fields = record.read_sound_fields(rest, problems)
    return {name: fields[key] for name, key in first.items()}


def _take_levels(root: Mapping, problems: list[Problem]) -> dict[str, Any]:
    """Takes out the lists that a speed run has where any other has one value."""
    levels = {}
    for key in [key for key in LEVELS if lists_counts(root.get(key))]:
        try:
            levels[LEVELS[key].name] = read_value(LEVELS[key], root[key])
        except Invalid as invalid:
            problems += within(root, key, tuple(invalid.problems))
        del root[key]
    return levels


def _request(root: Mapping, folder: Path, problems: list[Problem]) -> RunRequest:
    found: list[Problem] = []
    levels = _take_levels(root, problems)
    given = {key: value for key, value in _sound_fields(_TOP, root, found).items() if value is not None}
    problems += [each if each.path else each._replace(advice=f"the config {each.advice}") for each in found]
    given.pop("targets", None)
    suites = [_suite(name, folder) for name in given.pop("suites", ())]
    shared = {name: given.pop(name) for name in list(given) if OPTIONS[name].per_target}
    targets = [defaults := TargetOptions(**shared)]
    if "targets" in root:
        found = []
        targets = _targets(root["targets"], shared, found)
        problems += within(root, "targets", tuple(found))
    defaults, *targets = (_with_alternatives(_with_paths(target, folder), folder) for target in (defaults, *targets))
    return RunRequest(suites=suites, targets=targets, defaults=defaults, **given, **levels)


def _with_paths(target: TargetOptions, folder: Path) -> TargetOptions:
    """A program's paths are from the config's folder, where that has them."""
    typed = {key: path for key in ("cwd", "python") if (path := getattr(target, key))}
    changes = {key: str(folder / path) for key, path in typed.items() if (folder / path).exists() and folder != Path()}
    if target.model and target.model.startswith(FUNCTION_PREFIX) and not (target.base_urls or target.provider):
        file, _, name = target.model.removeprefix(FUNCTION_PREFIX).rpartition(":")
        if (folder / file).is_file() and folder.resolve() != Path.cwd():
            changes |= {"model": f"{FUNCTION_PREFIX}{folder / file}:{name}", "name": target.name or target.model}
    return structs.replace(target, **changes)


def _with_alternatives(target: TargetOptions, folder: Path) -> TargetOptions:
    """Moves the lists to where a flag can still replace them. One plain value is no list."""
    listed = {name: values for name in VARYING if (values := getattr(target, name))}
    plain = {name: values[0] for name, values in listed.items() if len(values) == 1 and str(values[0])[0] != "@"}
    others = {name: tuple(anchored(each, folder) for each in listed[name]) for name in listed if name not in plain}
    return structs.replace(target, alternatives=others, **dict.fromkeys(others) | plain)


def _suite(name: str, folder: Path) -> str:
    """A name that is a path from neither folder is left as typed: it may be a benchmark's."""
    name = at_home(name)
    if names_hub_file(name) or (benchmarks_named(name) and not suites_below(folder / name)):
        return name
    return str(folder / name) if not os.path.lexists(name) and os.path.lexists(folder / name) else name


def _targets(node: Any, defaults: dict[str, Any], problems: list[Problem]) -> list[TargetOptions]:
    entries: list[tuple[str | None, Any]]
    if isinstance(node, dict):
        entries = [(str(name), entry) for name, entry in node.items()]
        if misplaced := [name for name in node if name in _TARGET.readers or name == "api_key"]:
            advice = "holds a setting where a target's name should be. Start each target with `- `."
            problems.append(Problem(advice, line_of(node, misplaced[0])))
            return []
    else:
        entries = [(None, entry) for entry in (node if isinstance(node, list) else [node])]
    if is_null(node) or not 0 < len(entries) <= MAX_TARGETS:
        problems.append(Problem(f"must list from 1 to {MAX_TARGETS:,} targets. Start each with `- model:`."))
        return []
    targets, names = [], set()
    for name, entry in entries:
        if not isinstance(entry, Mapping):
            entry = Mapping.on_line({"model": entry}, line_of(node, name) or 0)
        earlier = len(problems)
        targets.append(target := _target(name, entry, defaults, problems))
        if not (target.model or target.base_urls or target.serve or target.command or len(problems) > earlier):
            problems.append(Problem("has an item with no `model`. Add it.", entry.line))
        if target.name and target.name in names:
            problems.append(
                Problem("is already used by an earlier target. Rename one of them.", line_of(entry, "name"), ("name",))
            )
        names.add(target.name)
    return targets


def _target(name: str | None, node: Mapping, defaults: dict[str, Any], problems: list[Problem]) -> TargetOptions:
    own = _sound_fields(_TARGET, node, problems)
    for key in ("extra_body", "headers", "env"):
        if own.get(key) and key in defaults:
            own[key] = defaults[key] | own[key]
    own["name"] = own.get("name") or name
    own["model"] = own.get("model") or own["name"]
    urls, command, timeout = (own.get(key) for key in ("base_urls", "serve", "ready_timeout"))

    def refuse(key: str, advice: str) -> None:
        problems.append(Problem(advice, line_of(node, key), (key,)))

    if own.get("command") and (urls or command):
        refuse("command", "is asked in place of a server, so it takes no `base_url` or `serve`. Keep one of them.")
    if urls == ():
        refuse("base_url", "is an empty list. Give it a URL, or leave it out.")
    if command:
        if not urls and not any("{port}" in word for word in command):
            refuse("serve", "does not say where it listens. Put {port} in it, or give the target a `base_url`.")
        if urls and len(urls) > 1:
            refuse("serve", "starts one server, so `base_url` cannot list replicas. Keep one of them.")
    elif timeout and "serve" not in node:
        refuse("ready_timeout", "applies only to a `serve` command. Add one, or leave this out.")
    return TargetOptions(**defaults | own)
