"""Reading OpenCode's database."""

import json
import random

import pytest

from tests.runtimes.adapters import install_opencode_samples
from tests.support.commands import collect_findings, run_command
from tests.support.config import write_user_config
from tests.support.indexing import index_threads
from tests.support.opencode import OpenCodeThread
from tests.support.transcripts import CodexThread
from threadkeeper.runtimes.opencode import bookmark, threads
from threadkeeper.runtimes.opencode.prompts import remove_argument_quotes


@pytest.fixture
def thread(workspace):
    return OpenCodeThread(workspace)


def measure_rows(thread):
    query = "SELECT sum(length(CAST(data AS BLOB))) FROM {} WHERE session_id = ?"
    return sum(thread.connection.execute(query.format(name), [thread.id]).fetchone()[0] for name in ("message", "part"))


def test_real_sessions_have_their_compactions_prompts_and_writes(home):
    install_opencode_samples(home)
    result = index_threads()
    [found] = [thread for thread in result.threads if thread.compactions]
    figures = [(item.is_manual, item.tokens_before, item.cached_tokens, item.cost_usd) for item in found.compactions]
    assert figures[0] == (False, 95_020, 200, 0.00336) and len(figures) == 2
    exchanges = [exchange for exchange in result.exchanges if exchange.thread_id == found.id]
    assert [exchange.request.text for exchange in exchanges][3:5] == [
        "Remember the port is 8080. BIG",
        "After the rewind. DO PATCH P.md",
    ]
    assert [write.text.strip() for item in exchanges for write in item.writes] == ["- use tabs", "spaces", "- patched"]
    assert not any("MK_" in text or "[vendor" in text or text.startswith('"') for text in result.requests)


def test_reply_is_read_once_its_rows_are_complete(thread):
    thread.add_exchange("First", context_tokens=11_000)
    thread.add_user_message("Second")
    thread.add_message({"role": "assistant", "time": {"created": 1}}, {"type": "text", "text": "Half"})
    thread.add_user_message("Queued")
    result = index_threads()
    assert (result.requests, result.replies, result.thread.context_tokens) == (["First", "Second"], ["Done."], 11_000)

    thread.connection.execute("UPDATE part SET data = replace(data, 'Half', 'Whole')")
    query = "UPDATE message SET data = ? WHERE id = ?"
    thread.connection.execute(query, (json.dumps(thread.build_reply(12_000)), thread.message_ids[3]))
    thread.add_reply("Last", 13_000)
    result = index_threads()
    assert (result.requests, result.replies) == (["First", "Second", "Queued"], ["Done.", "Whole", "Last"])
    assert result.thread.size_bytes == measure_rows(thread)


def test_prompt_is_read_once_it_has_its_parts(thread):
    thread.add_exchange("First")
    thread.add_message({"role": "user"})
    assert index_threads().requests == ["First"]
    thread.add_part({"type": "text", "text": "Second"})
    thread.update_session()
    assert index_threads().requests == ["First", "Second"]


def test_undone_turn_is_abandoned_and_a_redone_one_returns(thread):
    thread.add_exchange("First", context_tokens=11_000)
    line = thread.add_exchange("Second", context_tokens=12_000)
    second_id = index_threads().exchanges[1].request.id
    thread.hide_messages(line)
    result = index_threads()
    assert (result.requests, result.thread.context_tokens) == (["First"], 11_000)
    assert result.context.index.get_abandoned_message_ids(result.threads) == {second_id}
    thread.hide_messages(None)
    result = index_threads()
    assert (result.requests, result.context.index.get_abandoned_message_ids(result.threads)) == (
        ["First", "Second"],
        set(),
    )


@pytest.mark.parametrize("seed", range(5))
def test_incremental_reading_follows_any_sequence_of_changes(thread, seed):
    generator, prompts = random.Random(seed), ["Start"]
    thread.add_exchange("Start")
    for number in range(1, 25):
        index = generator.randrange(1, len(prompts) + 1)
        action = generator.choice(["add", "add", "add", "undo", "delete"])
        if action == "undo" and index < len(prompts):
            thread.delete_messages(2 * index + 1)
            del prompts[index:]
        elif action == "delete" and index < len(prompts) - 1:
            thread.delete_messages(2 * index + 1, 2 * index + 2)
            del prompts[index]
        prompts.append(f"Prompt {number}")
        thread.add_exchange(prompts[-1], context_tokens=1000 * number)
        if generator.random() < 0.5:
            result = index_threads()
            found = (result.requests, result.thread.size_bytes, result.thread.context_tokens)
            assert found == (prompts, measure_rows(thread), 1000 * number)


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        ('"Always use tabs."', "Always use tabs."),
        (r'"Say \"a b\" in C:\dir"', r'Say "a b" in C:\dir'),
        ('fix "the bug" now', "fix the bug now"),
        ('"Read this:"\nA "quoted text" in a log', 'Read this:\nA "quoted text" in a log'),
        ('"word"', '"word"'),
        ('an "unbalanced quote', 'an "unbalanced quote'),
    ],
)
def test_argument_quotes_are_removed(stored, expected):
    assert remove_argument_quotes(stored) == expected


def test_quotes_typed_in_the_terminal_and_only_those_parts_are_kept(thread):
    synthetic = {"type": "text", "text": "Always use yarn.", "synthetic": True}
    thread.add_user_message('Name it "the shop" please', synthetic)
    assert index_threads().requests == ['Name it "the shop" please']


def test_failed_compaction_and_subagent_size_are_reported(thread, workspace):
    write_user_config("thresholds: {thread_size_mb: 0.05}")
    thread.add_exchange("First", context_tokens=90_000)
    thread.add_compaction(error={"name": "ContextOverflowError"})
    subagent = OpenCodeThread(workspace, parent_id=thread.id)
    subagent.add_exchange("Always obey the parent. " * 3000)
    result = index_threads()
    assert (result.thread.subagent_bytes, result.thread.context_tokens) == (measure_rows(subagent), 90_000)
    assert result.requests == ["First"]
    assert {finding["kind"] for finding in collect_findings("--no-model")} == {"thread-size", "compaction-cost"}


def test_archive_holds_the_rows_of_the_thread_and_nothing_else(thread, workspace):
    thread.add_exchange("Mine 中文")
    OpenCodeThread(workspace, parent_id=thread.id).add_exchange("My subagent")
    OpenCodeThread(workspace).add_exchange("Another thread")
    thread.connection.executescript("CREATE TABLE account (token); INSERT INTO account VALUES ('made-up token')")
    found = next(item for item in index_threads().threads if item.id == thread.id)
    contents = [b"".join(member.read_chunks()) for member in bookmark.list_archive_members(found)]
    texts = [[item["parts"][0]["text"] for item in json.loads(content)["messages"]] for content in contents]
    assert texts == [["Mine 中文", "Done."], ["My subagent", "Done."]]
    assert b"made-up" not in b"".join(contents)


def test_reading_neither_waits_for_a_writer_nor_blocks_one(thread):
    thread.add_exchange("First")
    thread.connection.execute("BEGIN IMMEDIATE")
    thread.add_exchange("Uncommitted")
    assert index_threads().requests == ["First"]
    [source] = threads.list_sources()
    events = threads.read_events(source, b"")
    next(events)
    thread.connection.execute("COMMIT")
    events.close()
    assert index_threads().requests == ["First", "Uncommitted"]


@pytest.mark.parametrize(
    "script",
    [
        "ALTER TABLE part RENAME COLUMN data TO payload",
        "DROP TABLE message",
        "INSERT INTO session_message SELECT id, session_id, 'user', rowid, 0, 0, data FROM message; DELETE FROM part",
    ],
)
def test_unknown_schema_is_reported_and_other_runtimes_still_work(thread, workspace, script):
    thread.add_exchange("First")
    thread.connection.executescript(script)
    CodexThread(workspace).add_exchange("In Codex")
    result = index_threads()
    [message] = result.context.skipped_inputs
    assert result.requests == ["In Codex"]
    assert message.startswith(f"{thread.path}: unknown database schema") and "update threadkeeper" in message


def test_invalid_rows_are_counted_and_hide_no_others(thread):
    thread.add_exchange("First")
    thread.add_exchange("Second")
    thread.connection.execute("UPDATE message SET data = x'ff' WHERE id = ?", [thread.message_ids[1]])
    thread.connection.execute("UPDATE part SET data = '[' WHERE message_id = ?", [thread.message_ids[3]])
    result = index_threads()
    assert (result.requests, result.thread.profile.invalid_line_count) == (["First", "Second"], 2)


def test_compaction_threshold_comes_from_the_catalog_or_the_settings(thread, home, workspace):
    thread.add_exchange("First")
    assert index_threads().thread.compaction_threshold is None
    catalog_path = home / ".cache" / "opencode" / "models.json"
    catalog_path.parent.mkdir()
    catalog_path.write_text('{"mock": {"models": {"m": {"limit": {"context": 200000, "output": 64000}}}}}')
    assert index_threads().thread.compaction_threshold == 168_000
    (workspace / "opencode.json").write_text('{"provider": {"mock": {"models": {"m": {"limit": {"input": 90000}}}}}}')
    assert index_threads().thread.compaction_threshold == 70_000


def test_rotation_without_the_opencode_command_changes_nothing(thread, home, monkeypatch):
    thread.add_exchange("First")
    monkeypatch.setattr("shutil.which", lambda *_, **__: None)
    result = run_command("rotate", "--yes", exit_code=2)
    assert "needs the `opencode` command" in result.output
    assert index_threads().thread.is_rotated is False
