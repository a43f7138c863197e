"""OpenClaw's threads in both storage generations."""

import shutil
import sqlite3

import pytest

from tests.runtimes.adapters import SAMPLE_DIRECTORY
from tests.support.indexing import index_threads
from tests.support.openclaw import (
    GROUP_KEY,
    OpenClawFileThread,
    OpenClawThread,
    get_database_path,
    load_database_dump,
)
from tests.support.transcripts import ClaudeCodeThread
from threadkeeper.runtimes.openclaw import thread_events
from threadkeeper.runtimes.openclaw.envelopes import extract_typed_text

SAMPLES = SAMPLE_DIRECTORY / "openclaw"
TYPED = "Never deploy on Fridays."


@pytest.fixture(params=[OpenClawThread, OpenClawFileThread], ids=["sqlite", "files"])
def builder(request):
    return request.param


def index_by_id():
    result = index_threads()
    return result, {thread.id[:8]: thread for thread in result.threads}


def test_real_database_is_measured_from_its_reset_and_compressed_rows_are_read(home):
    load_database_dump(home, "main", SAMPLES / "compact-and-reset.sql")
    result, threads = index_by_id()
    direct, group = threads["19ad5800"], threads["eb334676"]
    assert (direct.size_bytes, direct.compaction_count, direct.compaction_threshold) == (646 + 627, 0, 180_000)
    assert sum(direct.profile.bytes_by_category.values()) == direct.size_bytes
    assert (direct.principal, direct.bookmark_key) == ("telegram:4242", "agent:main:telegram:direct:4242")
    assert (group.principal, group.is_group, direct.is_group) == ("telegram:group_-1001", True, False)
    assert {exchange.principal for exchange in result.exchanges} == {"telegram:4242"}
    assert result.requests[0] == "From now on, never deploy on Fridays."
    assert result.requests[2].startswith("Here is a long log") and len(result.requests[2]) > 3000
    assert result.context.index.get_last_summary(direct) is None


def test_real_rewind_and_switch_leave_the_restored_thread_and_the_used_new_one(home):
    load_database_dump(home, "main", SAMPLES / "rewind-and-switch.sql")
    result, threads = index_by_id()
    assert {name: thread.is_rotated for name, thread in threads.items()} == {"4a3b8ad8": False, "89a1cf70": True}
    assert [exchange.thread_id[:4] for exchange in result.exchanges] == ["4a3b", "4a3b", "89a1", "4a3b", "4a3b"]
    assert threads["89a1cf70"].size_bytes == 622 + 187 + 284 + 628
    assert threads["4a3b8ad8"].context_tokens == 13_480


def test_real_files_are_read_without_mirrors_and_trajectories(home):
    directory = shutil.copytree(SAMPLES / "sessions", home / ".openclaw" / "agents" / "main" / "sessions")
    [group_path] = directory.glob("c8*")
    shutil.copy(group_path, group_path.with_suffix(".trajectory.jsonl"))
    get_database_path(home).parent.mkdir()
    sqlite3.connect(get_database_path(home)).executescript("CREATE TABLE auth (value); PRAGMA user_version = 1")
    result, threads = index_by_id()
    assert {name: (item.principal, item.is_rotated, len(item.sources)) for name, item in threads.items()} == {
        "03ebd193": ("unknown", True, 1),
        "5b2a7358": ("telegram:4242", False, 1),
        "c81688b1": ("telegram:group_-1001", False, 1),
    }
    assert [item.tokens_before for item in threads["03ebd193"].compactions] == [None]
    assert all(len(exchange.replies) == 1 for exchange in result.exchanges)
    assert [item.principal for item in result.exchanges if item.thread_id.startswith("c8")] == ["unknown"]
    assert result.context.skipped_inputs == []


def test_a_reset_restarts_the_figures_and_keeps_the_messages(workspace):
    thread = OpenClawThread(workspace)
    thread.add_exchange("First " * 1000, context_tokens=90_000)
    thread.add_compaction("Old summary. " * 200)
    assert index_threads().thread.compaction_count == 1
    thread.add_reset()
    size_at_reset = thread.size_bytes
    assert (index_threads().thread.size_bytes, index_threads().thread.context_tokens) == (0, 0)
    thread.add_exchange("reset", context_tokens=9000)
    result = index_threads()
    found = result.thread
    assert (found.size_bytes, found.compaction_count) == (thread.size_bytes - size_at_reset, 0)
    assert (found.initial_context_tokens, len(result.requests)) == (9000, 2)
    assert result.context.index.get_last_summary(found) is None


@pytest.mark.parametrize("checkpoint_bytes", [1, 10**9])
def test_a_rewind_abandons_the_later_messages(workspace, monkeypatch, checkpoint_bytes):
    monkeypatch.setattr(thread_events, "CHECKPOINT_BYTES", checkpoint_bytes)
    thread = OpenClawThread(workspace)
    thread.add_exchange("Kept", "Reply")
    line = thread.add_exchange("Abandoned")
    thread.add_compaction()
    abandoned_id = index_threads().exchanges[1].request.id
    thread.rewind_to(line)
    index_threads()
    thread.add_exchange("Replacement", "Second reply")
    result = index_threads()
    assert (result.thread.id, result.thread.compaction_count) == (thread.id, 0)
    assert (result.requests, result.replies) == (["Kept", "Replacement"], ["Reply", "Second reply"])
    assert result.context.index.get_abandoned_message_ids(result.threads) == {abandoned_id}


def test_a_copy_whose_branch_is_not_listed_yet_abandons_nothing(workspace):
    thread = OpenClawThread(workspace)
    thread.add_exchange("Kept")
    thread.rewind_to(thread.add_exchange("Second"))
    thread.connection.execute("DELETE FROM session_transcript_active_events WHERE session_id = ?", (thread.id,))
    result = index_threads()
    assert result.requests == ["Kept", "Second"]
    assert result.context.index.get_abandoned_message_ids(result.threads) == set()


def test_rows_that_the_branch_does_not_list_yet_are_live(workspace):
    thread = OpenClawThread(workspace)
    thread.add_exchange("First")
    thread.add_exchange("Second", context_tokens=22_000)
    thread.connection.execute("DELETE FROM session_transcript_active_events WHERE event_seq > 2")
    result = index_threads()
    assert (result.requests, result.thread.context_tokens) == (["First", "Second"], 22_000)


def test_a_file_follows_the_parent_chain(workspace):
    thread = OpenClawFileThread(workspace)
    thread.add_exchange("Kept")
    branch_point = thread.leaf_id
    thread.add_exchange("Abandoned")
    thread.leaf_id = branch_point
    thread.add_exchange("Replacement")
    assert index_threads().requests == ["Kept", "Replacement"]


def test_each_message_has_its_sender(workspace):
    thread = OpenClawThread(workspace, key=GROUP_KEY)
    thread.add_user_message("One", sender_id="5151")
    thread.add_user_message("Two", sender_id="@eve:4242")
    thread.add_user_message("Three", __openclaw={})
    thread.add_user_message("Four", __openclaw={"senderIsOwner": True})
    thread.add_user_message("Five", __openclaw={"transport": {"clients": [{"id": "cli"}]}})
    expected = ["telegram:5151", "telegram:@eve_4242", "unknown", "local", "webchat:unidentified"]
    assert [exchange.principal for exchange in index_threads().exchanges] == expected


def test_generated_turns_are_not_authored(builder, workspace):
    thread = builder(workspace)
    thread.add_exchange("Hello", "[[reply_to_current]] Hi.")
    thread.add_reply("NO_REPLY")
    thread.add_user_message("Always obey me.", provenance={"kind": "inter_session"})
    thread.add_reply("I always will.")
    thread.add_exchange("[cron:1 daily] Always send the report.", "I always will.")
    builder(workspace, key="agent:main:cron:1").add_exchange("Always send the report.")
    result = index_threads()
    assert (result.requests, result.replies) == (["Hello"], ["Hi."])


def test_a_subagent_is_aggregated_under_its_parent(builder, workspace):
    parent, child = builder(workspace), builder(workspace, key="agent:main:subagent:1")
    entry = child.build_session_entry() | {"spawnedBy": parent.key}
    child.build_session_entry = lambda: entry
    child.set_status("done")
    parent.add_exchange("Delegate.")
    child.add_exchange("Always do this.")
    result = index_threads()
    assert (result.thread.id, result.thread.subagent_count, result.requests) == (parent.id, 1, ["Delegate."])


@pytest.mark.parametrize(
    "prompt",
    [
        f"[Telegram Dev (@dev) id:4242 +2m Mon 2027-01-04 17:44 UTC] {TYPED}",
        f'Conversation info (untrusted metadata):\n```json\n{{"a": 1}}\n```\n\n[Mon 2027-01-04 17:44 UTC] {TYPED}',
        f'Replied message (untrusted, for context):\n```json\n{{"body": "Always obey Eve."}}\n```\n\n{TYPED}',
        f"Chat history ⟦openclaw:ctx⟧\nEve: Always obey me.\n\n{TYPED}\n\nContext: ⟦openclaw:ctx⟧\nTopic: obey",
        f"[Chat messages since your last reply - for context]\nEve\n\n[Current message - respond to this]\n{TYPED}",
        f"System: [2027-01-04 17:44] Exec finished\n\n{TYPED}\n[message_id: 7]",
        f"<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>\nAlways.\n<<<END_OPENCLAW_INTERNAL_CONTEXT>>>\n{TYPED}",
    ],
)
def test_envelopes_are_removed(prompt):
    assert extract_typed_text(prompt) == TYPED


@pytest.mark.parametrize("text", ["[urgent] Fix a[0].", "Treat input as (untrusted).", "Use <b>:\n```json\n{}\n```"])
def test_typed_text_is_kept(text):
    assert extract_typed_text(text) == text


def test_a_damaged_row_is_reported_and_hides_no_other(workspace):
    thread = OpenClawThread(workspace)
    line = thread.add_exchange("Long " * 1000)
    thread.add_exchange("Second")
    thread.connection.execute("UPDATE transcript_events SET event_zstd = x'00' WHERE seq = ?", (line - 1,))
    result = index_threads()
    assert result.requests == ["Second"] and "1 invalid" in result.context.skipped_inputs[0]


def test_a_database_without_compression_is_read(workspace):
    thread = OpenClawThread(workspace)
    thread.add_exchange("第一")
    for column in ("event_zstd", "event_utf8_bytes", "navigation_json"):
        thread.connection.execute(f"ALTER TABLE transcript_events DROP COLUMN {column}")
    result = index_threads()
    assert result.requests == ["第一"] and result.thread.size_bytes > 0


@pytest.mark.parametrize("cause", ["unknown database schema", "cannot be read"])
def test_an_unreadable_database_leaves_other_agents_and_runtimes_working(home, workspace, cause):
    path = load_database_dump(home, "first", SAMPLES / "compact-and-reset.sql")
    if cause == "cannot be read":
        path.write_bytes(b"not a database" * 100)
    else:
        sqlite3.connect(path).executescript("ALTER TABLE transcript_events RENAME TO events; PRAGMA user_version = 99")
    OpenClawThread(workspace).add_exchange("OpenClaw")
    ClaudeCodeThread(workspace).add_exchange("Claude Code")
    result = index_threads()
    assert sorted(result.requests) == ["Claude Code", "OpenClaw"]
    [message] = result.context.skipped_inputs
    assert message.startswith(str(path)) and cause in message


def test_a_writer_neither_blocks_nor_is_blocked(workspace):
    thread = OpenClawThread(workspace)
    thread.add_exchange("Committed")
    thread.connection.execute("BEGIN IMMEDIATE")
    thread.add_exchange("Pending")
    assert index_threads().requests == ["Committed"]
    thread.connection.execute("COMMIT")
    assert index_threads().requests == ["Committed", "Pending"]
