import os
import subprocess

import pytest

from tests.support.commands import collect_findings, run_command
from tests.support.transcripts import ClaudeCodeThread, CodexThread

OLD_RULE = "- The dev server runs on port 3000.\n"
NEW_RULE = "- The dev server runs on port 8080.\n"
SUPERSEDED = f"# Shop\n\n{OLD_RULE}- Prices are in cents.\n\n## Update, 2026-09-14\n\n{NEW_RULE}"
CONFLICTING = f"# Shop\n\n{OLD_RULE}- Prices are in cents.\n{NEW_RULE}"
COMMITMENT = "unpersisted-commitment"


def add_failed_save(workspace, builder=ClaudeCodeThread):
    thread = builder(workspace)
    thread.add_user_message("Always lead with the conclusion. Save that rule.")
    thread.add_file_write("AGENTS.md", "- Always lead with the conclusion.", is_failed=True)
    thread.add_reply("I've saved that to AGENTS.md.")


def find_files_with(directory, text):
    return [path for path in directory.rglob("*.md") if text in path.read_text(encoding="utf-8")]


@pytest.mark.parametrize(("prefix", "ending"), [("", "\n"), ("\ufeff", "\r\n")])
def test_superseded_rule_is_removed_and_restored(workspace, find_id, prefix, ending):
    path = workspace / "CLAUDE.md"
    original = (prefix + SUPERSEDED.replace("\n", ending)).encode()
    path.write_bytes(original)
    finding_id = find_id("superseded-rule")

    assert f"-{OLD_RULE}" in run_command("fix", finding_id, "--yes").output
    assert path.read_bytes() == original.replace(OLD_RULE.replace("\n", ending).encode(), b"")
    assert "+0 -1" in run_command("log").output

    run_command("undo", "--yes")
    assert path.read_bytes() == original
    assert find_id("superseded-rule") == finding_id


@pytest.mark.parametrize(("options", "exit_code"), [((), 2), (("--dry-run",), 0), (("--dry-run", "--yes"), 0)])
def test_nothing_changes_without_a_confirmation(workspace, find_id, options, exit_code):
    (workspace / "CLAUDE.md").write_text(SUPERSEDED)
    assert f"-{OLD_RULE}" in run_command("fix", find_id("superseded-rule"), *options, exit_code=exit_code).output
    assert (workspace / "CLAUDE.md").read_text() == SUPERSEDED


def test_yes_needs_an_id(workspace):
    assert "finding ID" in run_command("fix", "--yes", exit_code=2).output


def test_id_works_from_another_directory(workspace, home, find_id, monkeypatch):
    (workspace / "CLAUDE.md").write_text(SUPERSEDED)
    finding_id = find_id("superseded-rule")
    monkeypatch.chdir(home)
    assert "port 3000" in run_command("show", finding_id).output
    run_command("fix", finding_id, "--yes")
    assert OLD_RULE not in (workspace / "CLAUDE.md").read_text()


def test_conflict_needs_a_choice(workspace, find_id):
    (workspace / "CLAUDE.md").write_text(CONFLICTING)
    finding_id = find_id("conflicting-rules")
    assert "--keep" in run_command("fix", finding_id, "--yes", exit_code=2).output
    assert "--keep" in run_command("fix", finding_id, "--yes", "--keep", 3, exit_code=2).output
    run_command("fix", finding_id, "--yes", "--keep", 1)
    assert (workspace / "CLAUDE.md").read_text() == CONFLICTING.replace(NEW_RULE, "")


def test_stepping_through_asks_for_each_decision(workspace, terminal):
    (workspace / "CLAUDE.md").write_text(CONFLICTING)
    assert "No more warnings" in run_command("fix", stdin="fix\n2\ny\n").output
    assert (workspace / "CLAUDE.md").read_text() == CONFLICTING.replace(OLD_RULE, "")


def test_undo_keeps_a_later_edit_and_refuses_a_conflict(workspace, find_id):
    path = workspace / "CLAUDE.md"
    path.write_text(SUPERSEDED)
    run_command("fix", find_id("superseded-rule"), "--yes")
    fixed = path.read_text()
    path.write_text("Rewritten.\n")
    assert "by hand" in run_command("undo", "--yes", exit_code=2).output
    assert path.read_text() == "Rewritten.\n"
    path.write_text(fixed + "- Added later.\n")
    run_command("undo", "--yes")
    assert path.read_text() == SUPERSEDED + "- Added later.\n"
    assert "no change to undo" in run_command("undo", "--yes", exit_code=2).output


@pytest.mark.skipif(os.name == "nt", reason="needs symlinks and permission bits")
def test_symlink_and_mode_are_preserved(workspace, find_id):
    (workspace / "AGENTS.md").write_text(SUPERSEDED)
    (workspace / "AGENTS.md").chmod(0o640)
    (workspace / "CLAUDE.md").symlink_to("AGENTS.md")
    run_command("fix", find_id("superseded-rule"), "--yes")
    assert (workspace / "CLAUDE.md").is_symlink()
    assert (workspace / "AGENTS.md").stat().st_mode & 0o777 == 0o640
    assert OLD_RULE not in (workspace / "AGENTS.md").read_text()


@pytest.mark.parametrize("builder", [ClaudeCodeThread, CodexThread])
@pytest.mark.parametrize("scope", ["project", "user", "team"])
def test_lesson_is_persisted_and_reopened(workspace, home, find_id, builder, scope):
    add_failed_save(workspace, builder)
    finding_id = find_id(COMMITMENT)
    output = run_command("fix", finding_id, "--scope", scope, "--text", "Put the result first.", "--yes").output
    [path] = find_files_with(home, "Put the result first.")
    uses_team_file = scope == "team" or (builder, scope) == (CodexThread, "project")
    assert path.is_relative_to(workspace) is uses_team_file
    assert ("team's file" in output) is (uses_team_file and scope != "team")
    assert collect_findings("--no-model", kind=COMMITMENT) == []

    run_command("undo", "--yes")
    assert not path.exists()
    assert find_id(COMMITMENT) == finding_id


def test_private_lesson_outlives_a_linked_worktree(workspace, home, find_id, monkeypatch):
    subprocess.run(["git", "commit", "--quiet", "--allow-empty", "--message", "Start"], check=True)
    subprocess.run(["git", "worktree", "add", "--quiet", home / "feature"], check=True)
    add_failed_save(home / "feature")
    monkeypatch.chdir(home / "feature")
    run_command("fix", find_id(COMMITMENT), "--yes")
    [path] = find_files_with(home, "lead with the conclusion")
    assert not path.is_relative_to(home / "feature")


@pytest.mark.parametrize(
    ("target", "cause"), [("NOTES.md", "would not load the rule"), ("CLAUDE.local.md", "would not load all of")]
)
def test_write_is_refused_unless_everything_loads_afterwards(workspace, find_id, target, cause):
    (workspace / "AGENTS.md").write_text("- Prices are in cents.\n")
    add_failed_save(workspace)
    assert cause in run_command("fix", find_id(COMMITMENT), "--to", target, "--yes", exit_code=2).output
    assert not (workspace / target).exists()


def test_write_past_a_load_limit_is_refused(workspace, find_id):
    (workspace / "AGENTS.md").write_text("".join(f"- Module {number} has an owner.\n" for number in range(1500)))
    add_failed_save(workspace, CodexThread)
    run_command("fix", find_id(COMMITMENT), "--scope", "team", "--yes", exit_code=2)
    assert "conclusion" not in (workspace / "AGENTS.md").read_text()


@pytest.mark.skipif(os.name == "nt", reason="needs symlinks")
@pytest.mark.parametrize("target", ["../../outside.md", ".git/description"])
def test_symlink_cannot_redirect_a_write(workspace, find_id, target):
    (workspace / target).write_text("Unchanged.\n")
    (workspace / "AGENTS.md").symlink_to(target)
    add_failed_save(workspace, CodexThread)
    run_command("fix", find_id(COMMITMENT), "--scope", "team", "--yes", exit_code=2)
    assert (workspace / target).read_text() == "Unchanged.\n"
