"""The command line. A command's module is imported only when it runs, which keeps `--help` instant."""

import os
import sys
from importlib import import_module
from typing import NoReturn

import click

from freshbench import __version__
from freshbench.cli.output import EXIT_CANCELLED, EXIT_ERROR, Output
from protocol.errors import FreshBenchError

# Section -> command -> the module that defines it under that name, and its line in the help.
_COMMANDS = {
    "Run": {
        "demo": ("synthetic", "Try it on a simulated model: no server, no key"),
        "run": ("run", "Benchmark a model"),
        "resume": ("run", "Finish a run that was stopped or is PARTIAL"),
    },
    "Read": {
        "runs": ("read", "List stored runs"),
        "show": ("read", "Show a run's summary"),
        "export": ("read", "Write out every case of a run"),
    },
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for section in _COMMANDS.values() for name in section]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for section in _COMMANDS.values():
            if cmd_name in section:
                ctx.ensure_object(Output).command = cmd_name
                module = import_module(f"{__name__}.{section[cmd_name][0]}")
                return next(
                    value
                    for value in vars(module).values()
                    if isinstance(value, click.Command) and value.name == cmd_name
                )
        return None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in _COMMANDS.items():
            with formatter.section(title):
                formatter.write_dl([(f"{name:<12}", line) for name, (_, line) in section.items()])


@click.group(cls=_Commands, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="freshbench %(version)s")
@click.pass_context
def cli(context: click.Context) -> None:
    """Find out how good a language model really is.

    A crash, an outage or a rate limit changes how long a run takes, never what it concludes.
    """
    if context.invoked_subcommand is None:
        click.echo(context.get_help())


def _invoke(output: Output) -> int:
    try:
        return int(cli.main(prog_name="freshbench", obj=output, standalone_mode=False) or 0)
    except click.ClickException as error:
        context = getattr(error, "ctx", None)
        hint = f" See `{context.command_path} --help`." if context else ""
        output.fail(FreshBenchError(error.format_message() + hint, code="usage"))
    except FreshBenchError as error:
        output.fail(error)
    except click.Abort:
        output.fail(FreshBenchError("Cancelled.", code="cancelled"))
        return EXIT_CANCELLED
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        message = f"{where}{error.strerror or error}. Check the path, its permissions and the free disk space."
        output.fail(FreshBenchError(message, code="io"))
    return EXIT_ERROR


def main() -> NoReturn:
    try:
        status = _invoke(Output.for_arguments(sys.argv[1:]))
        sys.stdout.flush()
    except BrokenPipeError:
        # Python would otherwise try the flush again as it exits, and print a traceback.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = EXIT_ERROR
    sys.exit(status)
