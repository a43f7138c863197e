"""Reminders and chat replies through the payloads of OpenClaw's plugin."""

import json

import pytest

from tests.support.config import write_user_config
from tests.support.hooks import SILENCE, build_lesson, publish_test_findings, run_hook_process
from tests.support.indexing import index_threads
from tests.support.openclaw import GROUP_KEY, OpenClawFileThread, OpenClawThread
from tests.support.worker import block_worker
from threadkeeper.pipeline.context import Context
from threadkeeper.runtimes.openclaw import hook_protocol
from threadkeeper.storage.jobs import JobQueue

CONFIG = "owners: ['telegram:4242']\nthresholds: {thread_size_mb: 0.05}\n"


@pytest.fixture(autouse=True)
def configure_hooks(home):
    write_user_config(CONFIG)
    with block_worker():
        yield


def publish_lesson(workspace):
    publish_test_findings(workspace, build_lesson(workspace, principal="telegram:4242"))


def count_queued_replies():
    return sum(job.kind == "reply" for job in JobQueue().list_jobs())


@pytest.mark.parametrize("builder", [OpenClawThread, OpenClawFileThread])
def test_a_large_thread_is_reported_on_the_first_call_and_once(builder, workspace):
    thread = builder(workspace)
    assert thread.call_hook() == SILENCE
    thread.add_exchange("x" * 60_000)
    output = json.loads(run_hook_process(thread.build_payload("before_prompt_build", "Hi"), ["openclaw"]))
    assert "has reached" in output["prependContext"] and "has reached" in output["userText"]
    assert thread.call_hook() == SILENCE


def test_size_counts_from_the_last_reset(workspace):
    thread = OpenClawThread(workspace)
    thread.add_exchange("x" * 60_000)
    publish_test_findings(workspace, threads=index_threads().threads)
    thread.add_reset()
    assert thread.call_hook() == SILENCE


def test_the_size_of_a_thread_with_many_rows_comes_from_the_worker(workspace, monkeypatch):
    monkeypatch.setattr(hook_protocol, "MAX_MEASURED_ROWS", 1)
    thread = OpenClawThread(workspace)
    thread.add_exchange("x" * 60_000)
    thread.add_exchange("Go on.")
    assert thread.call_hook() == SILENCE
    publish_test_findings(workspace, threads=index_threads().threads)
    assert "has reached" in thread.call_hook().agent_text


def test_a_lesson_of_another_thread_is_sent_with_every_turn(workspace):
    thread = OpenClawThread(workspace)
    publish_lesson(workspace)
    first, second = thread.call_hook(), thread.call_hook()
    assert "Use pnpm." in first.agent_text and "Use pnpm." in second.agent_text
    assert first.user_text and not second.user_text


def test_the_owners_lesson_reaches_no_group_other_sender_or_generated_turn(workspace):
    publish_lesson(workspace)
    thread = OpenClawThread(workspace)
    assert OpenClawThread(workspace, key=GROUP_KEY).call_hook() == SILENCE
    assert thread.call_hook(senderId="5151") == SILENCE
    assert thread.call_hook(trigger="heartbeat") == SILENCE
    assert thread.call_hook(inputProvenance={"kind": "inter_session"}) == SILENCE


@pytest.mark.parametrize(("sender_id", "expected_count"), [("4242", 1), ("5151", 0), (None, 0)])
def test_only_an_owners_reply_is_queued(workspace, sender_id, expected_count):
    thread = OpenClawThread(workspace)
    thread.add_exchange("Hello")
    index_threads()
    thread.call_hook("[Mon 2027-01-04 17:44 UTC] 换个线程", senderId=sender_id)
    assert count_queued_replies() == expected_count


@pytest.mark.parametrize("is_administrator", [True, False])
def test_the_gateways_own_client_is_the_local_user_only_as_its_administrator(workspace, is_administrator):
    thread = OpenClawThread(workspace)
    thread.add_user_message("rotate", __openclaw={"senderIsOwner": is_administrator})
    thread.call_hook("rotate", messageProvider="webchat", senderId=None)
    assert count_queued_replies() == is_administrator


def test_a_command_acts_as_the_sender_of_the_turn(workspace, monkeypatch):
    thread = OpenClawThread(workspace)
    thread.add_exchange("Hello")
    index_threads()
    monkeypatch.setenv("OPENCLAW_SHELL", "exec")
    assert not Context().viewer.is_owner
    monkeypatch.setenv(hook_protocol.SESSION_KEY_VARIABLE, thread.key)
    for sender_id, is_owner in (("4242", True), ("5151", False)):
        thread.call_hook(senderId=sender_id)
        assert Context().viewer.is_owner == is_owner


def test_a_damaged_database_does_not_stop_other_reminders(workspace):
    thread = OpenClawThread(workspace)
    thread.connection.close()
    thread.path.write_bytes(b"not a database" * 100)
    publish_lesson(workspace)
    assert "Use pnpm." in thread.call_hook().agent_text
