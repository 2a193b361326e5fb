"""The command line. A command's module is imported only when it runs, which keeps `--help` instant."""

import gc
import os
import signal
import sys
from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, Any, NoReturn

import click

from freshbench import __version__
from freshbench.cli.output import EXIT_CANCELLED, EXIT_ERROR, Output, json_option
from protocol.errors import FreshBenchError, for_users

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

# Section -> command -> the module that defines it under that name, and its line in the help.
_COMMANDS = {
    "Run": {
        "tui": ("watch", "The full-screen interface; also plain `freshbench`"),
        "demo": ("synthetic", "Try it on a simulated model: no server, no key"),
        "scenario": ("synthetic", "See how a run meets a rate limit, a bad key or Ctrl-C"),
        "run": ("run", "Benchmark a model"),
        "fidelity": ("run", "Check whether a quantisation or host is still the same model"),
        "speed": ("run", "Measure a server under load"),
        "grade": ("derive", "Grade replies that were made elsewhere"),
        "memorisation": ("memorisation", "Check whether a model has memorised GSM8K"),
        "resume": ("run", "Finish a run that was stopped or is PARTIAL"),
        "merge": ("derive", "Put the shards of a run together"),
        "attach": ("watch", "Watch a run, live or finished"),
        "cancel": ("run", "Stop a run that is running"),
    },
    "Read": {
        "runs": ("runs", "List stored runs"),
        "show": ("read", "Show a run's summary and failures"),
        "inspect": ("read", "Show one case in full"),
        "compare": ("compare", "Compare runs question by question"),
        "report": ("compare", "Write an HTML page about runs, safe to share"),
        "export": ("read", "Write out every case of a run"),
        "replay": ("derive", "See what today's graders make of stored answers"),
        "regrade": ("derive", "Apply corrected expected answers, as a new run"),
        "results": ("compare", "`runs`, `show` and `compare` under their older names"),
    },
    "Set up": {
        "init": ("setup", "Make the folders and a starter suite, ignored by Git"),
        "list": ("setup", "List your suites, the benchmarks and the generators"),
        "generate": ("generate", "Write fresh questions to a suite file"),
        "bridge": ("generate", "`bridge lm-eval`: write suites as lm-eval tasks"),
        "download": ("setup", "Fetch and verify the data of public benchmarks"),
        "validate": ("validate", "Check suites, and report every problem"),
        "schema": ("validate", "Print the JSON Schema of a suite, for editors"),
        "models": ("targets", "List the models on offer, with prices"),
        "doctor": ("targets", "Check what an endpoint can do"),
        "harnesses": ("targets", "Check whether agents can run here"),
        "config": ("setup", "`config show`: each setting and its source"),
    },
}

# A guess from the bare arguments, so that the actors' imports can begin before ours. A wrong one only costs time.
_SUPERVISING = (["run"], ["resume"], ["regrade"], ["fidelity"])
_RUNNING_NOTHING = {"-h", "--help", "--dry-run", "--detach"}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for section in _COMMANDS.values() for name in section]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for section in _COMMANDS.values():
            if cmd_name in section:
                ctx.ensure_object(Output).command = cmd_name
                module = import_module(f"{__name__}.commands.{section[cmd_name][0]}")
                return next(
                    value
                    for value in vars(module).values()
                    if isinstance(value, click.Command) and value.name == cmd_name
                )
        return None

    def shell_complete(self, ctx: click.Context, incomplete: str) -> "list[CompletionItem]":
        from click.shell_completion import CompletionItem

        lines = {name: line for section in _COMMANDS.values() for name, (_, line) in section.items()}
        names = [CompletionItem(name, help=line) for name, line in lines.items() if name.startswith(incomplete)]
        return names + click.Command.shell_complete(self, ctx, incomplete)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in _COMMANDS.items():
            with formatter.section(title):
                formatter.write_dl([(f"{name:<12}", line) for name, (_, line) in section.items()])


def _completion_option(flag: str, explanation: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    shells = click.Choice(["auto", "bash", "zsh", "fish"])
    return click.option(flag, type=shells, is_flag=False, flag_value="auto", metavar="[SHELL]", help=explanation)


@click.group(cls=_Commands, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="freshbench %(version)s")
@_completion_option("--install-completion", "Set up Tab completion for bash, zsh or fish.")
@_completion_option("--show-completion", "Print the completion script instead.")
@json_option
@click.pass_context
def cli(context: click.Context, install_completion: str | None, show_completion: str | None) -> None:
    """Find out how good a language model really is.

    A crash, an outage or a rate limit changes how long a run takes, never what it concludes.

    \b
    Check a new model      freshbench run scorecard --base-url URL
    Test your data         freshbench run data.csv --base-url URL
    Choose a prompt        freshbench run data.csv --system @a --system @b
    Choose a quantisation  freshbench fidelity -m gguf/f16.gguf -m gguf/q4.gguf
    Size a server          freshbench speed --base-url URL
    Gate a pull request    freshbench compare OLD NEW --fail-on-regression

    No model at hand? Try `freshbench demo`. Each command has a --help.
    """
    if shell := install_completion or show_completion:
        from freshbench.cli.completion import install, show

        (install if install_completion else show)(context.obj, context.command, shell)
        context.exit()
    if context.invoked_subcommand is None:
        if context.obj.mode == "json":
            context.fail("Missing command.")
        if not context.obj.interactive:
            click.echo(context.get_help())
            return
        from freshbench.cli.commands.watch import open_tui

        open_tui(context.obj)


def _invoke(output: Output) -> int:
    if sys.argv[1:2] in _SUPERVISING and _RUNNING_NOTHING.isdisjoint(sys.argv):
        from actors.nursery import Nursery

        Nursery.open(output.display)
    try:
        return int(cli.main(prog_name="freshbench", obj=output, standalone_mode=False) or 0)
    except click.ClickException as error:
        context = getattr(error, "ctx", None)
        hint = f" See `{context.command_path} --help`." if context else ""
        # Click lists the choices of a missing argument one to a line, and ends with no full stop.
        message = error.format_message().replace("\n\t", " ")
        stop = "." if hint and message[-1:].isalnum() else ""
        output.fail(FreshBenchError(message + stop + hint, code="usage"))
    except (FreshBenchError, OSError) as error:
        output.fail(for_users(error))
    except click.Abort:
        output.fail(FreshBenchError("Cancelled.", code="cancelled"))
        return EXIT_CANCELLED
    return EXIT_ERROR


def main() -> NoReturn:
    # Most of a short command is imports, which make many objects and no garbage.
    gc.set_threshold(50_000)
    # Outside a run, too, these end a command as Ctrl-C does: through its clean-up.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    try:
        status = _invoke(Output.for_arguments(sys.argv[1:]))
        sys.stdout.flush()
    except KeyboardInterrupt:
        status = EXIT_CANCELLED
    except OSError as error:
        if not isinstance(error, BrokenPipeError):
            click.echo(f"Error: the output could not be written: {error.strerror}.", err=True)
        # Python would otherwise try the flush again as it exits, and print a traceback.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = EXIT_ERROR
    # Spares the interpreter a last search for garbage as it exits.
    gc.freeze()
    sys.exit(status)
