"""Chat replies, from the prompt hook through the worker to the outcome."""

import re

import pytest

from tests.support.commands import collect_findings, run_command
from tests.support.hooks import SILENCE, HookClient
from tests.support.transcripts import ClaudeCodeThread
from tests.support.worker import block_worker
from threadkeeper.hook import handler
from threadkeeper.storage.failure_log import read_failures
from threadkeeper.storage.jobs import JobQueue
from threadkeeper.worker.runner import JobRunner

KEPT_RULE = "- Run the linter before each commit.\n"
RULES = f"{KEPT_RULE}- Until 2020-01-31, do not deploy on weekdays.\n"


class Chat:
    """A thread whose queued jobs run after each turn."""

    def __init__(self, workspace):
        self.thread = ClaudeCodeThread(workspace, age_seconds=60)
        self.client = HookClient(workspace, self.thread.id, self.thread.path)

    def send_message(self, text, *, written_path=None):
        response = self.client.submit_prompt(text)
        self.thread.add_user_message(text)
        if written_path:
            self.thread.add_file_write(written_path, "content")
        self.thread.add_reply("OK.")
        self.client.send_event("Stop")
        runner = JobRunner(JobQueue())
        while runner.run_next_job():
            pass
        assert not read_failures()
        return response.agent_text


@pytest.fixture(autouse=True)
def blocked_worker(home, monkeypatch):
    monkeypatch.setattr(handler, "REPLY_FLUSH_SECONDS", 0)
    with block_worker():
        yield


@pytest.fixture
def rules_path(workspace):
    path = workspace / "CLAUDE.md"
    path.write_text(RULES, encoding="utf-8")
    return path


@pytest.fixture
def chat(workspace, rules_path):
    instance = Chat(workspace)
    instance.send_message("hello")
    return instance


@pytest.fixture
def finding_id(chat):
    [finding] = collect_findings(kind="expired-rule")
    return finding["id"]


def test_reply_applies_the_fix_and_the_outcome_is_reported_once(chat, finding_id, rules_path):
    assert f"fix {finding_id}" in chat.send_message("next")
    assert "queued" in chat.send_message(f"fix {finding_id}")
    assert rules_path.read_text(encoding="utf-8") == KEPT_RULE
    assert f"{finding_id} is fixed" in chat.send_message("next")
    assert chat.send_message("next") == ""


@pytest.mark.parametrize("intermediate_messages", [[], ["好了吗"]])
def test_bare_undo_follows_the_change_or_its_outcome(chat, finding_id, rules_path, intermediate_messages):
    for text in (f"修复 {finding_id}", *intermediate_messages, "撤销"):
        chat.send_message(text)
    assert rules_path.read_text(encoding="utf-8") == RULES
    assert "已撤销" in chat.send_message("ok")


@pytest.mark.parametrize("written_paths", [["main.py"], [None, None]])
def test_later_undo_needs_the_change_number(chat, finding_id, rules_path, written_paths):
    chat.send_message(f"fix {finding_id}")
    for path in written_paths:
        chat.send_message("Refactor it.", written_path=path)
    assert chat.send_message("undo") == ""
    assert rules_path.read_text(encoding="utf-8") == KEPT_RULE
    chat.send_message("undo 1")
    assert rules_path.read_text(encoding="utf-8") == RULES


def test_undo_after_a_failed_reply_does_not_revert_an_earlier_change(chat, finding_id, rules_path):
    for text in ("next", f"fix {finding_id}", f"fix {finding_id}", "undo"):
        chat.send_message(text)
    assert rules_path.read_text(encoding="utf-8") == KEPT_RULE
    assert "made no change" in chat.send_message("next")


def test_fix_that_differs_from_the_notified_one_is_refused(chat, finding_id, rules_path):
    chat.send_message("next")
    chat.client.submit_prompt(f"fix {finding_id}")
    JobQueue().connection.execute("UPDATE jobs SET payload = json_set(payload, '$.fix_fingerprint', 'earlier')")
    chat.send_message("next")
    agent_text = chat.send_message("next")
    assert "has changed since it was shown" in agent_text and f"- {finding_id}:" in agent_text
    assert rules_path.read_text(encoding="utf-8") == RULES


def test_dismissal_by_reply_is_the_users_own(chat, finding_id):
    chat.send_message(f"dismiss {finding_id}")
    assert collect_findings(kind="expired-rule") == []


def test_finding_dismissed_in_a_terminal_is_not_delivered_until_undo(workspace, finding_id):
    run_command("dismiss", finding_id)
    assert HookClient(workspace).start_session() == SILENCE
    run_command("undo", "--yes")
    assert finding_id in HookClient(workspace).start_session().agent_text


def test_active_thread_gets_one_line_after_a_fix_in_a_terminal(chat, finding_id, workspace):
    run_command("fix", finding_id, "--yes")
    assert chat.send_message("next").splitlines()[1:-1] == [
        "The rule that was at CLAUDE.md:2 has been removed; follow that file as it is now."
    ]
    assert HookClient(workspace).start_session() == SILENCE


def test_lesson_goes_only_to_the_file_that_the_reminder_named(home, workspace, rules_path):
    chat = Chat(workspace)
    chat.thread.add_exchange("From now on, always use pnpm.", "I've saved that to my memory.")
    chat.send_message("hello")
    finding_id, target = re.search(
        r"- (\w+): No instruction.* writes it to (\S+)\.", chat.send_message("next")
    ).groups()
    chat.client.submit_prompt(f"fix {finding_id}")
    JobQueue().connection.execute("UPDATE jobs SET payload = json_set(payload, '$.fix_target', 'earlier.md')")
    chat.send_message("next")
    assert "has changed since it was shown" in chat.send_message("next")
    chat.send_message(f"fix {finding_id}")
    [path] = home.rglob(target.rpartition("/")[2])
    assert "use pnpm" in path.read_text(encoding="utf-8")
