"""How each agent CLI is called, and how its output is read. Nothing here does I/O, and no argument holds a question."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

from msgspec import Struct, structs

from actors.providers.base import UnsendableError
from actors.wire.values import count, field, label, measure, parse
from actors.worker.agents.prompts import as_text, split_system
from protocol.answers import Failure, Response

_SYSTEM_FILE = "system.md"
# When its stream breaks, a CLI goes on from the fragment, and prints the rest alone or both run together.
_SPLICED = Failure("transient", "the agent's reply was interrupted")


class Call(Struct, frozen=True):
    arguments: list[str]
    stdin: str
    environment: dict[str, str] = {}
    # By name, to be written in the folder that `call` was given.
    files: dict[str, str] = {}


class Cli:
    """Any command: the prompt on stdin and the reply on stdout."""

    # Its variables that hold a key or a token.
    variables: ClassVar[tuple[str, ...]] = ()
    package = ""
    login = "Log it in"
    # Arguments with which it says whether it is logged in, and asks no model.
    login_check: ClassVar[tuple[str, ...]] = ()
    reports_cost = False

    def keys_for(self, model: str) -> tuple[str, ...]:
        return self.variables

    def call(self, messages: list[tuple[str, str]], files: Path) -> Call:
        return Call([], as_text(messages, guarded=False))

    def read(self, stdout: bytes) -> Response | Failure | str:
        """The reply, or why it cannot be graded, or else what it said went wrong, which may be nothing."""
        return Response(stdout.decode(errors="replace").rstrip("\r\n"))

    def used(self, stdout: bytes) -> Response:
        """Only the tokens and the cost, which a call that failed has too."""
        return Response()


class Claude(Cli):
    variables = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")
    package = "@anthropic-ai/claude-code"
    login = "Run `claude auth login`"
    login_check = ("auth", "status")
    reports_cost = True

    def call(self, messages: list[tuple[str, str]], files: Path) -> Call:
        system, messages = split_system(messages)
        arguments = ["-p", "--output-format", "json", "--no-session-persistence", "--safe-mode"]
        arguments += ["--tools", "", "--strict-mcp-config", "--disable-slash-commands"]
        arguments += ["--system-prompt-file", str(files / _SYSTEM_FILE)] if system else []
        # Or else an @path anywhere in the question would be replaced by that file.
        environment = {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1"}
        return Call(arguments, as_text(messages, guarded=True), environment, {_SYSTEM_FILE: system})

    def read(self, stdout: bytes) -> Response | Failure | str:
        result = _last(_events(stdout), "result")
        text, ending = field(result, "result"), label(field(result, "stop_reason"))
        if field(result, "is_error") or not isinstance(text, str):
            status = field(result, "api_error_status")
            return _words(status and f"status {status}", text, field(result, "errors"))
        if (count(field(result, "num_turns")) or 0) > 1:
            return _SPLICED
        return structs.replace(
            self.used(stdout),
            content=text,
            finish_reason=ending,
            truncated=ending == "max_tokens",
            served_model=_names(field(result, "modelUsage")),
        )

    def used(self, stdout: bytes) -> Response:
        result = _last(_events(stdout), "result")
        usage = field(result, "usage")
        cached = field(usage, "cache_read_input_tokens")
        return Response(
            prompt_tokens=_sum(field(usage, "input_tokens"), field(usage, "cache_creation_input_tokens"), cached),
            cached_prompt_tokens=count(cached),
            completion_tokens=count(field(usage, "output_tokens")),
            cost_usd=measure(field(result, "total_cost_usd")),
        )


class Codex(Cli):
    variables = ("CODEX_API_KEY", "OPENAI_API_KEY")
    package = "@openai/codex"
    login = "Run `codex login`"
    login_check = ("login", "status")

    def call(self, messages: list[tuple[str, str]], files: Path) -> Call:
        arguments = ["exec", "--json", "--skip-git-repo-check", "--ephemeral", "--ignore-user-config"]
        arguments += [f"--disable={tool}" for tool in ("shell_tool", "unified_exec", "view_image", "code_mode_host")]
        arguments += ["--sandbox", "read-only", "-c", 'web_search="disabled"', "-c", "agents.enabled=false"]
        return Call([*arguments, "-"], as_text(messages, guarded=True))

    def read(self, stdout: bytes) -> Response | Failure | str:
        events = _events(stdout)
        finished = [field(event, "item") for event in _of(events, "item.completed")]
        texts = [field(item, "text") for item in finished if field(item, "type") == "agent_message"]
        turn, failed = _last(events, "turn.completed"), _last(events, "turn.failed")
        # An `error` event alone may only tell of a reconnection.
        if failed or not (turn and texts and isinstance(texts[-1], str)):
            return _words(field(failed, "error", "message") or field(_last(events, "error"), "message"))
        kinds = [field(event, "item", "type") or event["type"] for event in _of(events, "item.completed", "error")]
        if "error" in kinds[kinds.index("agent_message") :]:
            return _SPLICED
        return structs.replace(self.used(stdout), content=texts[-1])

    def used(self, stdout: bytes) -> Response:
        turn = _last(_events(stdout), "turn.completed")
        return Response(
            prompt_tokens=count(field(turn, "usage", "input_tokens")),
            cached_prompt_tokens=count(field(turn, "usage", "cached_input_tokens")),
            completion_tokens=count(field(turn, "usage", "output_tokens")),
            reasoning_tokens=count(field(turn, "usage", "reasoning_output_tokens")),
        )


def _document(stdout: bytes) -> Any:
    """Notices may come before the object, which is spread over many lines."""
    if start := re.search(rb"^\{", stdout, re.MULTILINE):
        with suppress(ValueError):
            return parse(stdout[start.start() :])
    return None


class Gemini(Cli):
    variables = ("GEMINI_API_KEY", "GOOGLE_API_KEY")
    package = "@google/gemini-cli"
    login = "Run `gemini` and sign in"

    def call(self, messages: list[tuple[str, str]], files: Path) -> Call:
        system, messages = split_system(messages)
        text = as_text(messages, guarded=True)
        # No setting turns that off, and the backslash that escapes it would reach the model.
        if re.search(r"(?<!\\)@[^ \t\r\n]", text):
            raise UnsendableError("an @ before a word, which it reads as a file's name")
        policy = '[[rule]]\ntoolName = "*"\ndecision = "deny"\npriority = 999\n'
        return Call(
            ["--output-format", "json", "--skip-trust", "--policy", str(files / "policy.toml")],
            text,
            {"GEMINI_SYSTEM_MD": str(files / _SYSTEM_FILE)} if system else {},
            {"policy.toml": policy, _SYSTEM_FILE: system},
        )

    def read(self, stdout: bytes) -> Response | Failure | str:
        document = _document(stdout)
        text, models = field(document, "response"), field(document, "stats", "models")
        if field(document, "error") or not isinstance(text, str):
            return _words(field(document, "error"))
        served = list(models.values()) if isinstance(models, dict) else []
        requests = _total(served, ("roles", "main", "totalRequests")) or 0
        if requests > 1 + (count(field(document, "stats", "tools", "totalCalls")) or 0):
            return _SPLICED
        return structs.replace(self.used(stdout), content=text, served_model=_names(models))

    def used(self, stdout: bytes) -> Response:
        models = field(_document(stdout), "stats", "models")
        used = [field(model, "tokens") for model in models.values()] if isinstance(models, dict) else []
        return Response(
            prompt_tokens=_total(used, ("prompt",)),
            cached_prompt_tokens=_total(used, ("cached",)),
            completion_tokens=_total(used, ("candidates",), ("thoughts",)),
            reasoning_tokens=_total(used, ("thoughts",)),
        )


class OpenCode(Cli):
    variables = ("OPENCODE_API_KEY",)
    package = "opencode-ai"
    login = "Run `opencode auth login`"
    reports_cost = True

    def keys_for(self, model: str) -> tuple[str, ...]:
        """It speaks to many providers, and gets the key of the one that the model's name begins with."""
        provider, slash, _ = model.partition("/")
        if provider == "google":
            return (*self.variables, "GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY")
        return (*self.variables, f"{provider.upper().replace('-', '_')}_API_KEY") if slash else self.variables

    def call(self, messages: list[tuple[str, str]], files: Path) -> Call:
        system, messages = split_system(messages)
        config: dict[str, Any] = {"permission": {"*": "deny"}, "share": "disabled"}
        if system:
            config["instructions"] = [str(files / _SYSTEM_FILE)]
        environment = {"OPENCODE_CONFIG_CONTENT": json.dumps(config)}
        # Given no title, it sends the question to a second model to get one.
        arguments = ["run", "--format", "json", "--pure", "--title", "freshbench"]
        return Call(arguments, as_text(messages, guarded=True), environment, {_SYSTEM_FILE: system})

    def read(self, stdout: bytes) -> Response | Failure | str:
        events = _events(stdout)
        parts = [field(event, "part") for event in _of(events, "text")]
        steps = [field(event, "part") for event in _of(events, "step_finish")]
        # It may exit with 0 after an error.
        if (error := _last(events, "error")) or not (parts and steps):
            error = field(error, "error")
            status = field(error, "data", "statusCode")
            return _words(status and f"status {status}", field(error, "name"), field(error, "data", "message"))
        unfinished = len(_of(events, "step_start")) > len(steps)
        if unfinished or any(field(step, "reason") in ("unknown", "error") for step in steps):
            return _SPLICED
        final = [field(part, "text") for part in parts if field(part, "messageID") == field(parts[-1], "messageID")]
        content, ending = "\n".join(text for text in final if isinstance(text, str)), label(field(steps[-1], "reason"))
        return structs.replace(self.used(stdout), content=content, finish_reason=ending, truncated=ending == "length")

    def used(self, stdout: bytes) -> Response:
        steps = [field(event, "part") for event in _of(_events(stdout), "step_finish")]
        used = [field(step, "tokens") for step in steps]
        return Response(
            prompt_tokens=_total(used, ("input",), ("cache", "read"), ("cache", "write")),
            cached_prompt_tokens=_total(used, ("cache", "read")),
            completion_tokens=_total(used, ("output",), ("reasoning",)),
            reasoning_tokens=_total(used, ("reasoning",)),
            # It says 0 for a model whose price it does not know.
            cost_usd=sum(measure(field(step, "cost")) or 0 for step in steps) or None,
        )


# By the name of the program.
CLIS: Mapping[str, Cli] = {"claude": Claude(), "codex": Codex(), "gemini": Gemini(), "opencode": OpenCode()}


def _events(stdout: bytes) -> list[Any]:
    events: list[Any] = []
    for line in stdout.split(b"\n"):
        with suppress(ValueError):
            document = parse(line)
            # With `verbose` in its settings, claude prints a list of all its events.
            events += document if isinstance(document, list) else [document]
    return events


def _of(events: list[Any], *kinds: str) -> list[Any]:
    return [event for event in events if field(event, "type") in kinds]


def _last(events: list[Any], kind: str) -> Any:
    return [None, *_of(events, kind)][-1]


def _words(*parts: Any) -> str:
    return ": ".join(part if isinstance(part, str) else json.dumps(part, ensure_ascii=False) for part in parts if part)


def _sum(*values: Any) -> int | None:
    known = [number for number in map(count, values) if number is not None]
    return sum(known) if known else None


def _total(usages: list[Any], *paths: tuple[str, ...]) -> int | None:
    return _sum(*(field(usage, *path) for usage in usages for path in paths))


def _names(by_model: Any) -> str | None:
    return label(" + ".join(sorted(by_model))) if isinstance(by_model, dict) else None
