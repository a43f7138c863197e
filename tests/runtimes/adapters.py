"""What the conformance suite needs from each runtime. A new runtime adds one entry to ADAPTERS."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from tests.support.gemini_cli import GeminiThread, create_project_directory
from tests.support.openclaw import OpenClawThread, load_database_dump
from tests.support.opencode import OpenCodeThread, get_default_database_path, open_database
from tests.support.pi import PiThread
from tests.support.transcripts import ClaudeCodeThread, CodexThread

SAMPLE_DIRECTORY = Path(__file__).parent / "samples"


class Adapter(NamedTuple):
    builder: type
    """Takes a workspace and has `id`, `path`, `add_user_message`, `add_reply`, `add_exchange`, `add_file_write`,
    `add_shell_command` and `add_compaction`."""
    install_samples: Callable[[Path], None]
    """Copies the files that the real runtime wrote into a home directory."""
    is_jsonl: bool = True
    """Each thread is an append-only JSON Lines file, so the tests of damaged and partly written files apply."""


def install_claude_code_samples(home):
    for directory in (SAMPLE_DIRECTORY / "claude-code").iterdir():
        shutil.copytree(directory, home / ".claude" / "projects" / "-home-dev-shop", dirs_exist_ok=True)


def install_codex_samples(home):
    shutil.copytree(SAMPLE_DIRECTORY / "codex", home / ".codex" / "sessions" / "2027" / "01" / "04")


def install_openclaw_samples(home):
    for agent, name in (("main", "compact-and-reset.sql"), ("other", "rewind-and-switch.sql")):
        load_database_dump(home, agent, SAMPLE_DIRECTORY / "openclaw" / name)


def install_gemini_cli_samples(home):
    chats_directory = create_project_directory("/home/dev/work/app") / "chats"
    shutil.copytree(SAMPLE_DIRECTORY / "gemini-cli", chats_directory, dirs_exist_ok=True)


def install_opencode_samples(home):
    open_database(get_default_database_path(), with_samples=True).close()


def install_pi_samples(home):
    shutil.copytree(SAMPLE_DIRECTORY / "pi", home / ".pi" / "agent" / "sessions" / "--home-dev-work-app--")


ADAPTERS = {
    "claude-code": Adapter(ClaudeCodeThread, install_claude_code_samples),
    "codex": Adapter(CodexThread, install_codex_samples),
    "openclaw": Adapter(OpenClawThread, install_openclaw_samples, is_jsonl=False),
    "gemini-cli": Adapter(GeminiThread, install_gemini_cli_samples),
    "opencode": Adapter(OpenCodeThread, install_opencode_samples, is_jsonl=False),
    "pi": Adapter(PiThread, install_pi_samples),
}
