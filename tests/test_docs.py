"""Keeps the manual true: its examples run, its commands parse, and its links resolve."""

import doctest
import os
import re
import shlex
import shutil
from pathlib import Path

import click
import pytest

from scripts.generate_command_reference import REFERENCE_PATH, format_reference
from tests.support.commands import run_command
from threadkeeper.cli.main import root_command
from threadkeeper.core.config import Thresholds
from threadkeeper.core.config_files import load_user_config, load_workspace_config
from threadkeeper.core.paths import get_user_config_path

ROOT = Path(__file__).parents[1]
PAGES = sorted({*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")} - {REFERENCE_PATH})


def list_blocks(language):
    """Return a parameter for each page that has fenced blocks of `language`: the list of their texts."""
    pattern = re.compile(rf"^```{language}\n(.*?)^```", re.DOTALL | re.MULTILINE)
    blocks_by_page = {page: pattern.findall(page.read_text(encoding="utf-8")) for page in PAGES}
    return [pytest.param(blocks, id=page.name) for page, blocks in blocks_by_page.items() if blocks]


def test_command_reference_is_current():
    assert REFERENCE_PATH.read_text(encoding="utf-8") == format_reference()


@pytest.mark.skipif(os.name == "nt", reason="the examples show POSIX paths")
@pytest.mark.parametrize("blocks", list_blocks("console"))
def test_console_examples_print_what_they_show(blocks, home, monkeypatch):
    """The examples of a page run in order, in one copy of the sample. `...` matches any text."""
    monkeypatch.chdir(shutil.copytree(ROOT / "sample_workspace", home / "sample_workspace"))
    for example in "".join(blocks).split("$ threadkeeper ")[1:]:
        command_line, _, expected = example.partition("\n")
        result = run_command(*shlex.split(command_line), exit_code=None)
        assert result.exit_code in (0, 1), result.output
        flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        assert doctest.OutputChecker().check_output(expected, result.stdout, flags), result.stdout


@pytest.mark.parametrize("blocks", list_blocks("yaml"))
def test_config_examples_are_valid(blocks, workspace):
    get_user_config_path().parent.mkdir(parents=True)
    for block in blocks:
        if block.startswith("# .threadkeeper.yaml"):
            (workspace / ".threadkeeper.yaml").write_text(block, encoding="utf-8")
            assert load_workspace_config(str(workspace), Thresholds())
        elif not block.startswith("# .pre-commit-config.yaml"):
            get_user_config_path().write_text(block, encoding="utf-8")
            assert load_user_config()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_mentioned_commands_and_options_exist(page):
    text = page.read_text(encoding="utf-8")
    command_lines = re.findall(r"`threadkeeper ([^`\n]+)`", text)
    for block in re.findall(r"^```sh\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        command_lines += re.findall(r"(?:^|run\.py )threadkeeper ([^#|\n]+)", block, re.MULTILINE)
    for command_line in command_lines:
        command, words = root_command, command_line.split()
        while isinstance(command, click.Group) and words and re.fullmatch(r"[a-z][a-z-]*", words[0]):
            command = command.get_command(click.Context(command), words.pop(0))
            assert command is not None, command_line
        known_options = {"--help", *(name for item in command.params for name in (*item.opts, *item.secondary_opts))}
        assert set(re.findall(r"(?<!\S)--[a-z-]+", command_line)) <= known_options, command_line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    for path, anchor in re.findall(r"]\((?!https?:)([^)#\s]*)(?:#([^)\s]*))?\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
