"""The worker's memory jobs and the hook's retrieval."""

import json
import sys
import time

import pytest

from tests.support.commitments import write_rules
from tests.support.config import write_user_config
from tests.support.hooks import SILENCE, HookClient, run_hook_process
from tests.support.memory import (
    add_thread,
    delete_bullet,
    get_notes_file,
    list_texts,
    run_memory,
    write_bullets,
)
from threadkeeper.actions.memory import consolidation
from threadkeeper.core.formatting import estimate_tokens
from threadkeeper.core.threads import IDLE_SECONDS
from threadkeeper.pipeline.context import Context
from threadkeeper.storage.jobs import JobQueue
from threadkeeper.worker.checks import run_check_job
from threadkeeper.worker.consolidations import run_consolidation_job

pytestmark = pytest.mark.usefixtures("inference")
PNPM, FRANKFURT = "Always use pnpm.", "Staging runs in Frankfurt."


def check_workspace(workspace, now=None):
    """Run the worker's check, and return whether it queued a consolidation."""
    context = Context()
    context.now = now or context.now
    run_check_job(context, {"workspace": str(workspace)})
    return JobQueue().cancel_job("consolidate", str(workspace))


def consolidate_automatically(workspace):
    return run_consolidation_job(Context(), {"workspace": str(workspace)})


def test_a_run_is_queued_only_for_a_new_item_a_change_or_the_weekly_audit(workspace):
    thread = add_thread(workspace, "Fix the test.")
    assert not check_workspace(workspace)
    thread.add_exchange(FRANKFURT)
    assert check_workspace(workspace)
    assert consolidate_automatically(workspace) is None
    assert list_texts() == [FRANKFURT]
    assert [entry.is_automatic for entry in Context().journal.list_entries()] == [True]
    thread.add_exchange("I moved the button, fix its test.")
    assert not check_workspace(workspace)
    assert check_workspace(workspace, time.time() + 8 * 86_400)
    thread.add_exchange("Staging has moved to Zurich.")
    assert check_workspace(workspace)
    write_user_config("automatic: {consolidate: false}")
    assert not check_workspace(workspace)


def test_a_run_waits_for_idleness_and_leaves_the_warning(workspace):
    add_thread(workspace, PNPM, days_ago=0)
    assert IDLE_SECONDS - 60 < consolidate_automatically(workspace) <= IDLE_SECONDS + 1
    assert list_texts() == []
    context = Context()
    context.now += IDLE_SECONDS + 1
    run_consolidation_job(context, {"workspace": str(workspace)})
    assert list_texts() == [PNPM]
    check_workspace(workspace)
    response = HookClient(workspace).submit_prompt("install pnpm")
    assert "threadkeeper fix" in response.user_text and response.agent_text.count(PNPM) == 1


def test_automatic_runs_do_not_grow_the_journal(workspace, monkeypatch):
    monkeypatch.setattr(consolidation, "MAX_AUTOMATIC_ENTRY_COUNT", 2)
    for days_ago in (5, 4, 3, 2):
        add_thread(workspace, PNPM, days_ago=days_ago)
        consolidate_automatically(workspace)
        consolidate_automatically(workspace)
    assert [entry.id for entry in Context().journal.list_entries()] == [4, 3]


def test_a_relevant_note_is_injected_once_per_thread(workspace):
    write_bullets(workspace, "Invoices are rounded half to even.", "数据库迁移要先备份")
    check_workspace(workspace)
    client = HookClient(workspace)
    assert client.run_turn("Rename the login button") == SILENCE
    response = client.run_turn("How is the invoice total rounded?")
    assert "half to even" in response.agent_text and "备份" not in response.agent_text and not response.user_text
    assert client.run_turn("The invoice is still rounded wrongly") == SILENCE
    assert "先备份" in client.run_turn("帮我写一个数据库迁移").agent_text
    assert "half to even" in HookClient(workspace).run_turn("Round the invoice").agent_text
    assert HookClient(workspace, entrypoint="sdk-cli").run_turn("Round the invoice") == SILENCE


def test_the_workers_ranking_is_injected_at_the_next_prompt(workspace):
    write_bullets(workspace, FRANKFURT)
    thread = add_thread(workspace, "Which datacenter hosts the demo?", days_ago=0)
    check_workspace(workspace)
    assert FRANKFURT in HookClient(workspace, thread.id).run_turn("continue").agent_text
    assert HookClient(workspace).run_turn("continue") == SILENCE


def test_no_note_is_injected_that_the_context_holds_or_the_user_deleted(workspace):
    write_rules(workspace / "CLAUDE.md", PNPM)
    add_thread(workspace, PNPM)
    thread = add_thread(workspace, FRANKFURT)
    run_memory("consolidate")
    check_workspace(workspace)
    client = HookClient(workspace, thread.id)
    assert client.run_turn("pnpm") == client.run_turn("staging in Frankfurt") == SILENCE
    assert (client.compact_thread().agent_text + client.run_turn("staging in Frankfurt").agent_text).count(
        FRANKFURT
    ) == 1
    assert FRANKFURT in HookClient(workspace).run_turn("staging in Frankfurt").agent_text
    delete_bullet(get_notes_file(workspace), FRANKFURT)
    assert HookClient(workspace).run_turn("staging in Frankfurt") == SILENCE


def test_injection_keeps_to_the_retrieval_budget(workspace):
    write_user_config("budgets: {retrieval_tokens: 150}")
    write_bullets(workspace, *(f"Invoice rounding {index}: " + "invoice " * 100 for index in range(5)))
    check_workspace(workspace)
    assert 50 < estimate_tokens(HookClient(workspace).run_turn("invoice rounding").agent_text) <= 150


def test_retrieval_imports_only_the_standard_library(workspace):
    write_bullets(workspace, "Invoices are rounded half to even.")
    check_workspace(workspace)
    blocked = ["msgspec", "click", "numpy", "typing", "pathlib", "threadkeeper.memory"]
    script = (
        f"import sys; sys.modules.update(dict.fromkeys({blocked})); from threadkeeper.hook.main import main; main()"
    )
    payload = HookClient(workspace).build_payload("UserPromptSubmit", prompt="round the invoice")
    assert "half to even" in json.dumps(run_hook_process(payload, command=(sys.executable, "-c", script)))
