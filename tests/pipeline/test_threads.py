import contextlib
import os
import sqlite3
import subprocess
import sys
import time

import pytest

from tests.support.config import write_user_config
from tests.support.indexing import index_threads
from tests.support.transcripts import THREAD_BUILDERS, ClaudeCodeThread
from threadkeeper.core.threads import Checkpoint
from threadkeeper.pipeline.context import Context
from threadkeeper.pipeline.threads.indexing import index_messages
from threadkeeper.pipeline.threads.loading import load_threads
from threadkeeper.runtimes.claude_code import threads as claude_code_threads
from threadkeeper.runtimes.shared.transcripts import event_stream, jsonl
from threadkeeper.storage.index.event_writer import EventWriter
from threadkeeper.storage.recovery import run_with_recovery


def create_named_thread(workspace, **options):
    config = "threads:\n  - {runtime: claude-code, path: threads/one.jsonl}\n"
    thread = ClaudeCodeThread("/somewhere/else", path=workspace / "threads" / "one.jsonl", **options)
    (workspace / ".threadkeeper.yaml").write_text(config, encoding="utf-8")
    return thread


def test_a_workspace_has_the_threads_of_its_subdirectories_and_worktrees(workspace, home):
    worktree = home / "feature"
    subprocess.run(["git", "commit", "--quiet", "--allow-empty", "-m", "Start"], check=True)
    subprocess.run(["git", "worktree", "add", "--quiet", worktree], check=True)
    for age_seconds, directory in enumerate([workspace / "deleted", worktree, home / "other"]):
        ClaudeCodeThread(directory, age_seconds=age_seconds * 60).add_exchange("Start.")
    assert [thread.workspace for thread in index_threads(workspace).threads] == [str(workspace), str(worktree)]
    assert len(index_threads().threads) == 3


@pytest.mark.parametrize("builder", THREAD_BUILDERS)
@pytest.mark.parametrize(("is_interactive", "expected"), [(True, "local"), (False, "unknown")])
def test_only_interactive_threads_belong_to_the_local_user(workspace, builder, is_interactive, expected):
    builder(workspace, is_interactive=is_interactive).add_exchange("Start.")
    assert index_threads().thread.principal == expected


def test_a_bookmarked_thread_keeps_its_principal_after_the_bookmark_moves(workspace, home):
    thread = ClaudeCodeThread(workspace, is_interactive=False)
    thread.add_exchange("Start.")
    assert index_threads().thread.principal == "unknown"
    with contextlib.closing(sqlite3.connect(home / "bridge.db", autocommit=True)) as connection:
        connection.execute("CREATE TABLE sessions (chat, thread)")
        connection.execute("INSERT INTO sessions VALUES ('4242', ?)", (thread.id,))
        write_user_config(
            "bookmarks:\n  - {sqlite: ~/bridge.db, table: sessions, key_columns: [chat], thread_column: thread}\n"
        )
        assert index_threads().thread.principal == "4242"
        connection.execute("DELETE FROM sessions")
    assert index_threads().exchanges[0].principal == "4242"


def test_a_rotated_thread_is_active_again_only_after_an_authored_turn(workspace):
    thread = ClaudeCodeThread(workspace)
    thread.add_exchange("Rotate this thread.")
    index_threads().context.thread_records.record_rotation(thread.id, "new")
    thread.clock = time.time() + 1
    thread.add_reply("Rotated.")
    assert index_threads().thread.is_rotated
    thread.add_exchange("I am back.")
    assert not index_threads().thread.is_rotated


def test_a_named_thread_is_untrusted_and_never_mixes_with_a_real_one(workspace):
    real = ClaudeCodeThread(workspace, is_interactive=False)
    real.add_exchange("Start.")
    named = create_named_thread(workspace)
    named.path.write_bytes(real.path.read_bytes().replace(b"sdk-cli", b"cli").replace(b"Start.", b"Use yarn."))
    result = index_threads(workspace)
    assert len({thread.id for thread in result.threads}) == 2
    assert {(item.request.text, item.is_trusted) for item in result.exchanges} == {
        ("Start.", True),
        ("Use yarn.", False),
    }
    assert result.context.thread_records.get_principals() == {}


def test_a_named_thread_belongs_to_the_workspace_that_names_it(workspace):
    thread = create_named_thread(workspace)
    thread.add_exchange("Start.")
    result = index_threads(workspace)
    assert (result.thread.id, result.thread.workspace) == (thread.id, str(workspace))
    thread.path.unlink()
    assert "no such file" in index_threads(workspace).context.skipped_inputs[0]


def test_a_named_thread_is_not_rotated_by_a_record_with_its_id(workspace):
    create_named_thread(workspace, thread_id="sample").add_exchange("Start.")
    Context().thread_records.record_rotation("sample", "new")
    assert not index_threads(workspace).thread.is_rotated


@pytest.mark.parametrize("removal", ["exclude", "delete"])
def test_messages_leave_the_index_with_their_thread(workspace, home, removal):
    thread = ClaudeCodeThread(workspace)
    thread.add_exchange("Confidential.")
    index_threads()
    if removal == "exclude":
        write_user_config("exclude: [~/work/shop]\n")
    else:
        thread.path.unlink()
    result = index_threads()
    assert result.threads == []
    assert result.context.index.connection.execute("SELECT count(*) FROM events").fetchone() == (0,)


def test_only_new_or_extended_exchanges_get_a_higher_revision(workspace):
    thread = ClaudeCodeThread(workspace)
    thread.add_exchange("First")
    thread.add_user_message("Second")
    result = index_threads()
    revision = max(revision for revision, _ in result.context.index.read_exchanges(result.threads))
    assert list(result.context.index.read_exchanges(result.threads, revision)) == []
    thread.add_reply("Late reply.")
    result = index_threads()
    [(_, exchange)] = result.context.index.read_exchanges(result.threads, revision)
    assert (exchange.request.text, exchange.replies[0].text) == ("Second", "Late reply.")


def test_a_sentence_in_the_middle_of_a_very_long_message_is_kept(workspace):
    text = "log line\n" * 100_000 + "Never push to main.\n" + "log line\n" * 100_000
    ClaudeCodeThread(workspace).add_exchange(text, text)
    result = index_threads()
    assert result.requests == [text.strip()]
    assert len(result.replies[0]) < 30_000


def test_indexing_stops_at_the_deadline_and_resumes(workspace, monkeypatch):
    monkeypatch.setattr(event_stream, "CHECKPOINT_BYTES", 1)
    monkeypatch.setattr(jsonl, "BLOCK_BYTES", 1)
    thread = ClaudeCodeThread(workspace)
    requests = [f"Request {number}" for number in range(10)]
    for request in requests:
        thread.add_exchange(request)
    context = Context()
    threads = load_threads(context, None)
    monkeypatch.setattr(context.progress, "update_progress", lambda *_: context.set_deadline(0))
    index_messages(context, threads)
    assert context.has_pending_work
    assert 0 < len(list(context.index.read_exchanges(threads))) < len(requests)
    assert index_threads().requests == requests


def test_a_writer_that_another_process_overtook_stores_nothing(workspace):
    ClaudeCodeThread(workspace).add_exchange("Start.")
    [source] = claude_code_threads.list_sources()
    writer = EventWriter(Context().index.connection, source)
    *events, checkpoint = claude_code_threads.read_events(source, writer.cursor)
    for event in events:
        writer.add_event(event)
    index_threads()
    assert isinstance(checkpoint, Checkpoint) and not writer.commit_checkpoint(checkpoint, is_final=True)
    assert index_threads().replies == ["Done."]


def test_concurrent_processes_index_each_message_once(workspace):
    for builder in THREAD_BUILDERS * 3:
        builder(workspace).add_exchange("Start.")
    script = (
        "from threadkeeper.pipeline.threads.loading import *; c = Context(); index_messages(c, load_threads(c, None))"
    )
    processes = [subprocess.Popen([sys.executable, "-c", script]) for _ in range(4)]
    assert [process.wait() for process in processes] == [0] * 4
    assert index_threads().context.index.connection.execute("SELECT count(*) FROM events").fetchone() == (12,)


@pytest.mark.parametrize("offset", [0, 8192])
def test_a_corrupt_index_is_rebuilt(workspace, offset):
    ClaudeCodeThread(workspace).add_exchange("Start.")
    index = index_threads().context.index
    epoch = index.epoch
    index.connection.close()
    with open(index.connection.path, "r+b") as stream:
        stream.seek(offset)
        stream.write(b"\xff" * (os.path.getsize(index.connection.path) - offset))
    result = run_with_recovery(index_threads)
    assert (result.requests, result.context.index.epoch != epoch) == (["Start."], True)


def test_an_unreadable_transcript_does_not_hide_the_others(workspace, monkeypatch):
    unreadable, readable = ClaudeCodeThread(workspace), ClaudeCodeThread(workspace)
    for thread in (unreadable, readable):
        thread.add_exchange("Start.")
    sources = list(claude_code_threads.list_sources())
    monkeypatch.setattr(claude_code_threads, "list_sources", lambda: iter(sources))
    unreadable.path.unlink()
    result = index_threads()
    assert result.thread.id == readable.id
    assert result.context.skipped_inputs[0].startswith(f"{unreadable.path}: ")


@pytest.mark.parametrize("builder", THREAD_BUILDERS)
def test_impossible_figures_and_directories_do_not_stop_a_run(workspace, builder):
    thread = builder(workspace)
    thread.add_exchange("Start.", context_tokens=20_000)
    thread.add_reply("Done.", context_tokens=2**70)
    thread.path.write_bytes(thread.path.read_bytes().replace(b"shop", rb"shop\u0000"))
    assert index_threads(workspace).thread.context_tokens == 20_000


def test_corruption_that_only_a_query_meets_resets_the_index(workspace):
    ClaudeCodeThread(workspace).add_exchange("Start.")
    connection = index_threads().context.index.connection
    query = "SELECT (rootpage - 1) * page_size FROM sqlite_schema, pragma_page_size WHERE name = 'events'"
    [(offset,)] = connection.execute(query)
    connection.close()
    with open(connection.path, "r+b") as stream:
        stream.seek(offset)
        stream.write(b"\xff" * 100)
    assert run_with_recovery(index_threads).requests == ["Start."]
