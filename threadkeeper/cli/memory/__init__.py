"""The `memory` command and its subcommands."""

import click

from threadkeeper.cli.memory import consolidate, maintain, read


@click.group("memory")
def command() -> None:
    """Maintain and search the notes that threadkeeper keeps from your conversations.

    Notes and the profile are Markdown files that you can edit. `threadkeeper memory list` prints where they are.
    """


for subcommand in (*consolidate.COMMANDS, *read.COMMANDS, *maintain.COMMANDS):
    command.add_command(subcommand)
