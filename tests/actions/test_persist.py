import pytest

from tests.support.commands import collect_findings, run_command
from tests.support.config import write_user_config
from tests.support.instructions import write_files
from tests.support.openclaw import DIRECT_KEY, GROUP_KEY, OpenClawThread

FILES = dict.fromkeys(("AGENTS.md", "SOUL.md", "USER.md", "MEMORY.md"), "# Notes\n")


def create_lesson(workspace, key):
    """Return the ID of the finding for an owner's lesson in the OpenClaw chat `key`."""
    write_user_config("owners: ['telegram:4242']")
    write_files(workspace, FILES)
    thread = OpenClawThread(workspace, key=key)
    metadata = {"senderId": "4242", "transport": {"channel": "telegram"}}
    thread.add_user_message("From now on, always use pnpm.", __openclaw=metadata)
    thread.add_reply("I have saved this rule to memory.")
    (finding,) = collect_findings("--no-model", kind="unpersisted-commitment")
    return finding["id"]


def list_files_with_lesson(workspace):
    return [name for name in FILES if "pnpm" in (workspace / name).read_text(encoding="utf-8")]


@pytest.mark.parametrize(
    ("key", "scope", "expected_name"),
    [(GROUP_KEY, "project", "AGENTS.md"), (GROUP_KEY, "user", "USER.md"), (DIRECT_KEY, "project", "MEMORY.md")],
)
def test_lesson_goes_to_a_file_that_loads_in_its_chat(workspace, key, scope, expected_name):
    output = run_command("fix", create_lesson(workspace, key), "--scope", scope, "--yes").output
    assert list_files_with_lesson(workspace) == [expected_name]
    assert ("in a group chat" in output) == (expected_name == "AGENTS.md")


def test_named_file_that_does_not_load_in_the_group_is_refused(workspace):
    output = run_command("fix", create_lesson(workspace, GROUP_KEY), "--to", "MEMORY.md", "--yes", exit_code=2).output
    assert "openclaw in a group chat would not load" in output
    assert list_files_with_lesson(workspace) == []
