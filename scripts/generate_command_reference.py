"""Writes docs/commands.md from the commands' `--help`."""

from collections.abc import Iterator
from pathlib import Path

import click

from threadkeeper.cli.main import root_command

REFERENCE_PATH = Path(__file__).parents[1] / "docs" / "commands.md"
HEADER = (
    "# Commands\n\nGenerated from `--help` by `python scripts/run.py python scripts/generate_command_reference.py`.\n"
)


def format_sections(command: click.Command, name: str, parent: click.Context | None = None) -> Iterator[str]:
    context = click.Context(command, parent, name, terminal_width=100, **command.context_settings)
    yield f"\n## {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"
    if isinstance(command, click.Group):
        for child_name in command.list_commands(context):
            if child := command.get_command(context, child_name):
                yield from format_sections(child, child_name, context)


def format_reference() -> str:
    return HEADER + "".join(format_sections(root_command, "threadkeeper"))


if __name__ == "__main__":
    REFERENCE_PATH.write_text(format_reference(), encoding="utf-8", newline="\n")
