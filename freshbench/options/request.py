"""Makes the one typed request from the values of flags, keywords or the form."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec import structs

from freshbench.options.table import ANSWERS_OPTIONS, LEVELS, OPTIONS, VARYING, AnswersFile, RunRequest, TargetOptions
from protocol.errors import FreshBenchError
from protocol.option import Option
from protocol.questions import READING, Selection


def run_request(suites: Sequence[str], given: Mapping[str, Any]) -> RunRequest:
    """`given` holds what `read_given` made, by option; None was not given. It beats the config file.

    With a config, a model picks among its targets by name, or adds another.
    """
    given = {name: value for name, value in given.items() if value is not None}
    request = RunRequest()
    if "config" in given:
        from freshbench.options.config_file import read_config

        request = read_config(Path(given["config"]))
    if "protocol" in given:
        given["protocol_given"] = True
    targets = request.targets
    if models := given.pop("model", ()):
        named: dict[str | None, list[TargetOptions]] = {}
        for target in targets:
            named.setdefault(target.name or target.model, []).append(target)
        unnamed = targets[0] if list(named) == [None] else request.defaults
        targets = [each for model in models for each in named.get(model) or [structs.replace(unnamed, model=model)]]
    for name in LEVELS.keys() & given.keys():
        given.setdefault(LEVELS[name].name, ())
    for name in [name for name in given if name in OPTIONS and OPTIONS[name].per_target]:
        value = given.pop(name)
        targets = [_with(target, name, value) for target in targets]
    if any(target.alternatives for target in targets):
        from freshbench.options.variants import combinations

        targets = combinations(targets)
    return structs.replace(request, suites=list(suites or request.suites), targets=targets, **given)


def fidelity_request(suites: Sequence[str], given: Mapping[str, Any]) -> RunRequest:
    return structs.replace(run_request(suites, given), fidelity=True)


def speed_request(suites: Sequence[str], given: Mapping[str, Any]) -> RunRequest:
    return structs.replace(run_request(suites, given), speed=True)


def grade_request(suites: Sequence[str], given: Mapping[str, Any]) -> RunRequest:
    rest = dict(given)
    path, *others = (rest.pop(option.name, None) for option in ANSWERS_OPTIONS)
    if path is None:
        raise FreshBenchError("Name the table of replies with --answers FILE.", code="usage")
    return structs.replace(run_request(suites, rest), answers=AnswersFile(path, *others))


def reading_of(given: Mapping[str, Any]) -> Selection:
    """How the flags of a command that makes no run say to read its suites."""
    return run_request([], {name: given[name] for name in READING}).selection


def _with(target: TargetOptions, name: str, value: Any) -> TargetOptions:
    if name in VARYING:
        return structs.replace(target, alternatives=target.alternatives | {name: value})
    if OPTIONS[name].kind == "headers":
        value = (getattr(target, name) or {}) | value
    return structs.replace(target, **{name: value})


def read_keywords(function: str, options: Iterable[Option], keywords: Mapping[str, Any]) -> dict[str, Any]:
    """The values of a Python call, by option. None stands for one that is not given."""
    from suites.schema.fields import did_you_mean

    by_key = {key: option for option in options for key in option.keys}
    given: dict[str, Any] = {}
    for key, value in keywords.items():
        if not (option := by_key.get(key)):
            hint = did_you_mean(key, by_key) or f" `freshbench {function} --help` lists the flags."
            raise FreshBenchError(f"{function}() takes no `{key}`.{hint}", code="usage")
        if value is None:
            continue
        try:
            value = _read_keyword(option, value)
        except ValueError as error:
            raise FreshBenchError(f"Invalid value for {key}: {error}", code="usage") from None
        # Two names of an option add up, as its flags do.
        if isinstance(earlier := given.get(option.name), tuple | dict) and option.repeats and value:
            value = earlier + value if isinstance(earlier, tuple) else earlier | value
        given[option.name] = not value if option.keys[key] else value
    return given


def _read_keyword(option: Option, value: Any) -> Any:
    from freshbench.options.values import read_given

    if option.kind == "switch" and not isinstance(value, bool):
        raise ValueError("give True or False.")
    # Leaving it out means every question, or the default model, which an empty list does not.
    if option.repeats and isinstance(value, Collection) and not isinstance(value, str | Mapping) and not len(value):
        raise ValueError("the list is empty. Give a value, or leave it out.")
    return read_given(option, value)
