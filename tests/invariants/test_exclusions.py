"""Nothing in an excluded directory is read, stored or reported."""

import pytest

from tests.support.commands import collect_findings, run_command
from tests.support.config import write_user_config
from tests.support.hooks import SILENCE, HookClient
from tests.support.instructions import commit_files, run_git
from tests.support.rotation import LESSON, create_thread
from threadkeeper.core.exclusions import is_excluded_path

CONFLICT = "- The dev server runs on port 3000.\n- The dev server runs on port 8080.\n"


@pytest.mark.parametrize("is_linked_worktree", [False, True])
def test_excluded_repository_is_not_read(home, workspace, monkeypatch, is_linked_worktree):
    commit_files(workspace, {"CLAUDE.md": CONFLICT})
    run_git(workspace, "worktree", "add", home / "feature")
    directory = home / "feature" if is_linked_worktree else workspace
    thread = create_thread(directory)
    write_user_config("exclude: [~/work]")
    monkeypatch.chdir(directory)

    assert "matches `exclude`" in run_command("check", "--no-model").output
    assert thread.id[:8] not in run_command("status", "--all").output
    run_command("rotate", thread.id, "--yes", exit_code=2)
    run_command("report", "--all", "--no-model")
    assert HookClient(directory, thread.id, thread.path).start_session() == SILENCE
    stored = b"".join(path.read_bytes() for path in home.glob(".*/**/threadkeeper/**/*") if path.is_file())
    assert LESSON.encode() not in stored and b"dev server" not in stored


def test_what_was_stored_before_an_exclusion_is_no_longer_reported(workspace):
    (workspace / "private").mkdir()
    run_command("rotate", create_thread(workspace / "private").id, "--yes")
    assert collect_findings("--no-model")
    write_user_config("exclude: [private]")
    assert collect_findings("--no-model") == []


def test_archive_of_an_excluded_workspace_is_not_searched(workspace):
    run_command("rotate", create_thread(workspace).id, "--yes")
    write_user_config("exclude: [shop]")
    assert "No match" in run_command("archive", "search", "pnpm").output


def test_brackets_in_a_glob_also_match_themselves(home):
    assert is_excluded_path(str(home / "[client] 项目" / "api"), ["~/[client] 项目"])
