import json
import time

import pytest

from tests.support.commands import collect_findings, run_command
from tests.support.transcripts import ClaudeCodeThread

EXPIRED_RULES = "".join(f"- Until 2026-03-0{day}, do not deploy the {name} service.\n" for day, name in enumerate(
    ["cart", "search", "billing", "mail", "login", "export", "stock"], 1
))  # fmt: skip


@pytest.fixture
def expired_ids(workspace):
    (workspace / "CLAUDE.md").write_text(EXPIRED_RULES)
    return [finding["id"] for finding in collect_findings("--no-model")]


def list_severities():
    return {finding["id"]: finding["severity"] for finding in collect_findings("--no-model")}


def test_clean_workspace_is_incomplete_only_without_the_model(workspace):
    assert "No warnings" in run_command("check", "--no-model").output
    assert "threadkeeper model download" in run_command("check", exit_code=3).stderr
    assert json.loads(run_command("check", "--json", exit_code=3).stdout)["is_complete"] is False


def test_five_warnings_are_printed_and_the_rest_counted(expired_ids):
    output = run_command("check", "--no-model", exit_code=1).output
    assert (len(expired_ids), output.count("threadkeeper fix")) == (7, 5)
    assert "2 more warnings" in output


def test_id_survives_an_edit_elsewhere(workspace, expired_ids):
    (workspace / "CLAUDE.md").write_text("# Rules\n\n- Prices are in cents.\n" + EXPIRED_RULES)
    assert set(list_severities()) == set(expired_ids)


def test_bad_config_exits_with_path_and_line(workspace):
    (workspace / ".threadkeeper.yaml").write_text("thresholds:\n  thread_size_mb: large\n")
    result = run_command("check", "--json", exit_code=2)
    assert (result.stdout, ".threadkeeper.yaml:2: " in result.stderr) == ("", True)


def test_terminal_escapes_are_displayed_as_text(workspace):
    (workspace / "CLAUDE.md").write_text("- Until 2026-03-01, do not deploy the \x1b]0;title\x07 service.\n")
    output = run_command("check", "--no-model", exit_code=1).output
    assert "\x1b" not in output
    assert r"\x1b]0;title\x07" in output


def test_dismissal_is_permanent_until_undone(expired_ids):
    run_command("dismiss", *expired_ids[:2])
    assert set(list_severities()) == set(expired_ids[2:])
    run_command("undo", "--yes")
    assert set(list_severities()) == set(expired_ids)


def test_dismissal_for_days_expires(expired_ids, monkeypatch):
    run_command("dismiss", "--kind", "expired-rule", "--days", 2)
    run_command("check", "--no-model")
    later = time.time() + 3 * 86_400
    monkeypatch.setattr(time, "time", lambda: later)
    assert set(list_severities()) == set(expired_ids)


def test_dismissal_by_the_agent_only_demotes(workspace, expired_ids, monkeypatch):
    thread = ClaudeCodeThread(workspace)
    thread.add_exchange("Hello.")
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", thread.id)
    run_command("dismiss", expired_ids[0])
    assert list_severities()[expired_ids[0]] == "hint"


@pytest.mark.parametrize(
    ("suppression", "remaining_count"), [("id: {}", 6), ("{{kind: expired-rule, path: '*.md'}}", 0)]
)
def test_team_can_commit_suppressions(workspace, expired_ids, suppression, remaining_count):
    (workspace / ".threadkeeper.yaml").write_text(f"suppress:\n  - {suppression.format(expired_ids[0])}\n")
    assert len(list_severities()) == remaining_count


def test_instructions_only_ignores_threads_and_personal_files(workspace, home, expired_ids):
    ClaudeCodeThread(workspace).add_exchange("Hello.", "x" * 20_000)
    (workspace / ".threadkeeper.yaml").write_text("thresholds: {thread_size_mb: 0.01}\n")
    (home / ".claude" / "CLAUDE.md").write_text("- Until 2026-04-01, do not rename branches.\n")
    assert len(list_severities()) == len(expired_ids) + 2
    assert {finding["id"] for finding in collect_findings("--no-model", "--instructions-only")} == set(expired_ids)
