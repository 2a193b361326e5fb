"""Whose stored answers may stand for a target's."""

from typing import Any

from msgspec import json

from freshbench.options.table import OPTIONS
from freshbench.targets.identity import identity_of
from protocol.plan import AGENT, OUTSIDE, Target


def is_program(target: Target) -> bool:
    """A program can change unseen."""
    return target.provider in (AGENT, OUTSIDE) or bool(target.harness or target.function or target.command)


def traits(target: Target, protocol: str) -> dict[str, Any]:
    """All that must be equal but the host, by the names that a user knows."""
    own = identity_of(target)
    body = own["extra_body"] and json.encode(json.decode(own["extra_body"]), order="sorted").decode()
    named = {
        OPTIONS[name].flag if name in OPTIONS and OPTIONS[name].spellings else f"`{name}`": value
        for name, value in (own | {"extra_body": body}).items()
    }
    server = {"the server's folder": target.server and target.server.folder, "the model file": target.weights}
    return {**named, **server, "--protocol": protocol}


def differences(old: Target, old_protocol: str, new: Target, new_protocol: str, *, no_temperature: bool) -> list[str]:
    """With `no_temperature`, the old one's was refused and left out. Each answer's host is checked apart."""
    before, after = traits(old, old_protocol), traits(new, new_protocol)
    found = [name for name in before if before[name] != after[name]]
    if no_temperature and new.temperature_given:
        found.append("--temperature")
    return ["the kind of target"] if is_program(old) else found


def is_host(url: str, target: Target) -> bool:
    """A server that the run starts is known by its command, and gets any free port."""
    return target.server is not None or url in target.urls
