"""The `threadkeeper` command: lazy dispatch and the error boundary."""

import functools
import gc
import importlib
import io
import os
import sys
from typing import Any

import click

from threadkeeper.storage.recovery import run_with_recovery

EXIT_ERROR = 2
EXIT_INTERRUPTED = 130
EXIT_BROKEN_PIPE = 141
# Each name is a module in this package whose `command` attribute implements it.
COMMAND_NAMES = (
    "check",
    "status",
    "show",
    "fix",
    "dismiss",
    "rotate",
    "archive",
    "memory",
    "report",
    "log",
    "undo",
    "install",
    "uninstall",
    "doctor",
    "watch",
    "model",
)


class RootCommand(click.Group):
    """Imports only the command that runs, and turns each failure into a message and exit code 2."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMAND_NAMES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMAND_NAMES:
            return None
        command: click.Command = importlib.import_module(f"threadkeeper.cli.{cmd_name}").command
        for item in (command, *getattr(command, "commands", {}).values()):
            item.short_help = item.get_short_help_str(sys.maxsize)  # Click would truncate it, and not wrap it.
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        try:
            return super().resolve_command(ctx, args)
        except click.NoSuchCommand as error:  # Click takes its suggestions from the commands that are imported.
            raise click.NoSuchCommand(error.command_name, possibilities=COMMAND_NAMES, ctx=ctx) from error

    def main(self, *arguments: Any, **options: Any) -> Any:
        try:
            return run_with_recovery(functools.partial(super().main, *arguments, **options))
        except Exception as error:
            from threadkeeper.cli.failures import print_failure

            print_failure(error)
        except KeyboardInterrupt:
            sys.exit(EXIT_INTERRUPTED)
        sys.exit(EXIT_ERROR)

    def invoke(self, ctx: click.Context) -> Any:
        """Click would exit with 1 in each of these cases, which means warnings."""
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # The interpreter flushes stdout at exit.
            ctx.exit(EXIT_BROKEN_PIPE)
        except (KeyboardInterrupt, click.Abort) as error:
            click.echo("\nAborted.", err=True)
            ctx.exit(EXIT_ERROR if isinstance(error.__context__, EOFError) else EXIT_INTERRUPTED)
        except click.ClickException as error:
            error.show()
            ctx.exit(EXIT_ERROR)
        except EOFError as error:
            raise ValueError(error).with_traceback(error.__traceback__) from error


@click.group("threadkeeper", cls=RootCommand, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="threadkeeper-agent")
def root_command() -> None:
    """Find oversized threads, superseded rules and unpersisted commitments, and fix them.

    Start with `threadkeeper check` in a project. `threadkeeper install` adds automatic reminders.
    """


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # Windows otherwise looks for `git` in the current directory first, which may be a cloned repository.
    os.environ["NODEFAULTCURRENTDIRECTORYINEXEPATH"] = "1"
    # The group's callback runs once the command is imported. Collecting those modules at exit would take 30 ms.
    root_command.callback = gc.freeze
    root_command()
