"""The `threadkeeper` command: lazy dispatch and the error boundary."""

import importlib
import io
import sqlite3
import sys
from typing import Any

import click

from threadkeeper.core.errors import ThreadkeeperError
from threadkeeper.core.formatting import escape_control_characters

EXIT_ERROR = 2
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


class CommandError(click.ClickException):
    exit_code = EXIT_ERROR


class RootCommand(click.Group):
    """Imports only the command that runs, and turns expected failures into a message and exit code 2."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMAND_NAMES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMAND_NAMES:
            return None
        command: click.Command = importlib.import_module(f"threadkeeper.cli.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (ThreadkeeperError, OSError, sqlite3.Error) as error:
            raise CommandError(escape_control_characters(str(error))) from error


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
    root_command()
