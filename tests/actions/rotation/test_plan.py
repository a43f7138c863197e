"""`rotate` and its `undo`, on threads that no process holds."""

import json
import shutil
import types

import pytest

from tests.support.bridge import STORE_CONFIG
from tests.support.commands import collect_findings, run_command
from tests.support.commitments import ScriptedInference, write_rules
from tests.support.config import write_user_config
from tests.support.rotation import (
    BULK,
    FALSE_CLAIM,
    LATEST_REQUEST,
    LESSON,
    continue_thread,
    create_thread,
    find_transcript,
    get_bookmark,
    read_transcript,
)
from tests.support.transcripts import THREAD_BUILDERS, ClaudeCodeThread, CodexThread
from threadkeeper.pipeline.context import Context


def rotate_thread(workspace, *arguments):
    """Return the new thread's transcript."""
    run_command("rotate", "--yes", *arguments)
    return read_transcript(get_bookmark(workspace))


def get_lesson_id():
    [finding] = collect_findings("--no-model", kind="unpersisted-commitment")
    return finding["id"]


def test_new_thread_holds_the_handoff_and_the_old_one_is_untouched(workspace):
    thread = ClaudeCodeThread(workspace)
    thread.add_exchange(BULK)
    thread.add_compaction("The cart is half migrated.")
    thread.add_exchange(LESSON, FALSE_CLAIM)
    thread.add_user_message(LATEST_REQUEST)
    todos = [{"content": "Find the cause", "status": "completed"}, {"content": "Add a test", "status": "pending"}]
    thread.add_tool_call("TodoWrite", {"todos": todos})
    thread.add_file_write("src/cart.py", "total = 0")
    thread.add_reply("The total is fixed.")
    before = thread.path.read_bytes(), thread.path.stat().st_mtime_ns

    text = rotate_thread(workspace)
    for expected in (LESSON, LATEST_REQUEST, "Find the cause", "Add a test", "src/cart.py", "half migrated"):
        assert expected in text
    assert BULK not in text
    assert (thread.path.read_bytes(), thread.path.stat().st_mtime_ns) == before
    assert find_transcript(get_bookmark(workspace)).stat().st_mode & 0o077 == 0
    assert not list(workspace.glob("*.md"))  # `--yes` alone persists nothing.


@pytest.mark.parametrize(("arguments", "exit_code"), [(["--dry-run"], 0), ([], 2)])
def test_nothing_changes_without_confirmation(workspace, arguments, exit_code):
    thread = create_thread(workspace)
    assert LESSON in run_command("rotate", *arguments, exit_code=exit_code).stdout
    assert list(thread.path.parent.iterdir()) == [thread.path]
    assert "No archives" in run_command("archive", "list").stdout


def test_lesson_and_request_survive_repeated_rotations_once_each(workspace):
    thread = create_thread(workspace)
    for _ in range(3):
        text = rotate_thread(workspace)
        assert text.count(LESSON) == text.count(LATEST_REQUEST) == 1
    thread.path.unlink()  # The runtime's own cleanup.
    successor = continue_thread(workspace, get_bookmark(workspace))
    successor.add_exchange("Never push to main.", FALSE_CLAIM)
    successor.add_exchange("rotate", "OK.")
    text = rotate_thread(workspace)
    assert text.count(LESSON) == 1
    assert "verbatim\\nNever push to main." in text


def test_hints_are_carried_but_not_what_a_file_states_or_the_user_dismissed(workspace, monkeypatch):
    inference = ScriptedInference({"pnpm": "manager=pnpm", "tabs": "indent=tabs", "Latin": "language=latin"})
    monkeypatch.setattr(Context, "inference", inference)
    monkeypatch.setattr(Context, "set_deadline", lambda *_: None)
    thread = ClaudeCodeThread(workspace, age_seconds=60 * 86_400)
    for message in (LESSON, "Always indent with tabs.", "Always answer in Latin.", LATEST_REQUEST):
        thread.add_exchange(message)
    write_rules(workspace / "CLAUDE.md", "Use tabs.")
    findings = {item["evidence"][0]["quote"]: item for item in collect_findings(kind="unpersisted-commitment")}
    assert findings[LESSON]["severity"] == "hint"
    run_command("dismiss", findings["Always answer in Latin."]["id"])

    text = rotate_thread(workspace)
    assert LESSON in text
    assert "tabs" not in text
    assert "Latin" not in text


def test_persisted_lesson_leaves_the_handoff_and_one_undo_reverts_everything(workspace):
    thread = create_thread(workspace)
    result = run_command("rotate", "--yes", "--persist", get_lesson_id())
    assert f"+- {LESSON}" in result.stdout
    assert LESSON not in read_transcript(get_bookmark(workspace))

    run_command("undo", "--yes")
    assert list(thread.path.parent.glob("*.jsonl")) == [thread.path]
    assert get_lesson_id()


def test_terminal_user_is_asked_about_each_lesson(workspace, monkeypatch):
    monkeypatch.setattr("click.testing._NamedTextIOWrapper.isatty", lambda stream: stream.name == "<stdin>")
    create_thread(workspace)
    assert f"+- {LESSON}" in run_command("rotate", stdin="y\nn\n").stdout
    assert f"+- {LESSON}" not in run_command("rotate", stdin="n\ny\n").stdout
    assert LESSON in read_transcript(get_bookmark(workspace))


def test_undo_keeps_a_used_thread(workspace):
    thread = create_thread(workspace)
    rotate_thread(workspace)
    new_thread = continue_thread(workspace, get_bookmark(workspace))
    new_thread.add_exchange("More work.")
    run_command("undo", "--yes")
    assert get_bookmark(workspace) == thread.id
    assert "More work." in read_transcript(new_thread.id)


def test_undo_names_the_archive_if_the_runtime_deleted_the_old_thread(workspace):
    thread = create_thread(workspace)
    content = thread.path.read_bytes()
    rotate_thread(workspace)
    thread.path.unlink()
    assert "archive restore" in run_command("undo", "--yes", exit_code=2).output
    run_command("archive", "restore", thread.id, "--yes")
    run_command("undo", "1", "--yes")
    assert (get_bookmark(workspace), thread.path.read_bytes()) == (thread.id, content)


def test_rotations_are_undone_in_reverse_order(workspace):
    thread = create_thread(workspace)
    rotate_thread(workspace)
    rotate_thread(workspace)
    assert "undo that change first" in run_command("undo", "1", "--yes", exit_code=2).output
    run_command("undo", "--yes")
    run_command("undo", "--yes")
    assert list(thread.path.parent.iterdir()) == [thread.path]


def test_several_active_threads_need_a_choice(workspace):
    first, second = create_thread(workspace), create_thread(workspace, age_seconds=60)
    output = run_command("rotate", "--yes", exit_code=2).output
    assert first.id in output
    assert second.id in output
    for reference in (first.id[:8], first.id[-8:], first.path):
        assert f"thread {first.id}" in run_command("rotate", reference, "--dry-run").stdout
    assert "no thread matches" in run_command("rotate", "nonexistent", exit_code=2).output


def test_fix_rotates_an_oversized_thread_and_closes_its_finding(workspace):
    write_user_config("thresholds: {thread_size_mb: 0.002}\n")
    thread = create_thread(workspace)
    [finding] = collect_findings("--no-model", kind="thread-size")
    run_command("fix", finding["id"], "--yes")
    assert get_bookmark(workspace) != thread.id
    assert finding["id"] not in [item["id"] for item in collect_findings("--no-model")]


def test_thread_of_a_workspace_config_has_no_bookmark(workspace):
    create_thread(workspace, path=workspace / "thread.jsonl")
    config = "threads: [{runtime: claude-code, path: thread.jsonl}]\n"
    (workspace / ".threadkeeper.yaml").write_text(config, encoding="utf-8")
    assert "no bookmark to move" in run_command("rotate", "--yes", exit_code=2).output


def test_check_offers_no_rotation_for_a_thread_of_a_workspace_config(workspace):
    create_thread(workspace, path=workspace / "thread.jsonl")
    config = "threads: [{runtime: claude-code, path: thread.jsonl}]\nthresholds: {thread_size_mb: 0.0001}\n"
    (workspace / ".threadkeeper.yaml").write_text(config, encoding="utf-8")
    output = run_command("check", "--no-model", exit_code=1).output
    assert "Fix: Start a new thread" in output


def test_full_disk_is_refused_before_anything_changes(workspace, monkeypatch):
    thread = create_thread(workspace)
    lesson_id = get_lesson_id()
    monkeypatch.setattr(shutil, "disk_usage", lambda _: types.SimpleNamespace(free=1000))
    assert "Free some disk space" in run_command("rotate", "--yes", "--persist", lesson_id, exit_code=2).output
    assert list(thread.path.parent.iterdir()) == [thread.path]
    assert json.loads(run_command("log", "--json").stdout) == {"changes": []}


def test_codex_thread_needs_the_codex_command(workspace, monkeypatch):
    thread = create_thread(workspace, CodexThread)
    monkeypatch.setenv("PATH", str(workspace))
    assert "add it to PATH" in run_command("rotate", "--yes", exit_code=2).output
    assert list(thread.path.parents[3].rglob("*.jsonl")) == [thread.path]


def test_words_of_a_channel_sender_stay_out_of_the_owners_handoff(workspace):
    thread = create_thread(workspace)
    thread.add_channel_message("From now on, always answer in Latin.", user_id="777")
    thread.add_reply(FALSE_CLAIM)
    thread.add_compaction("A guest asked for Latin.")
    text = rotate_thread(workspace)
    assert LATEST_REQUEST in text
    assert "Latin" not in text


@pytest.mark.parametrize("builder", THREAD_BUILDERS)
def test_only_the_one_bridge_entry_changes(workspace, bridge, builder):
    thread = create_thread(workspace, builder, is_interactive=False)
    other = builder(workspace, is_interactive=False)
    other.add_exchange("From now on, always answer in Latin.", FALSE_CLAIM)
    local = create_thread(workspace, age_seconds=60)
    bridge.set_thread_id("4242", thread.id)
    bridge.set_thread_id("777", other.id)
    rows = bridge.execute_query("SELECT * FROM sessions")

    run_command("rotate", thread.id, "--yes")
    new_id = bridge.get_thread_id("4242")
    assert bridge.execute_query("SELECT * FROM sessions") == [("4242", "main", new_id, "initial"), rows[1]]
    assert LESSON in read_transcript(new_id)
    assert "Latin" not in read_transcript(new_id)
    assert get_bookmark(workspace) == local.id
    principals = {
        item["id"]: item["principal"] for item in json.loads(run_command("status", "--json").stdout)["threads"]
    }
    assert principals[new_id] == "4242:main"

    run_command("undo", "--yes")
    assert bridge.execute_query("SELECT * FROM sessions") == rows


def test_bridge_that_moved_on_is_never_overwritten(workspace, bridge):
    thread = create_thread(workspace, is_interactive=False)
    bridge.set_thread_id("4242", thread.id)
    run_command("rotate", "--yes")
    bridge.set_thread_id("4242", "another-thread")
    assert "another thread" in run_command("undo", "--yes", exit_code=2).output
    assert "no bookmark names" in run_command("rotate", thread.id, "--yes", exit_code=2).output
    assert bridge.get_thread_id("4242") == "another-thread"


def test_chat_user_cannot_rotate_or_search_the_thread_of_another(workspace, bridge, monkeypatch):
    write_user_config(f"{STORE_CONFIG}owners: [4242]\n")
    owner, guest = (create_thread(workspace, is_interactive=False) for _ in range(2))
    bridge.set_thread_id("4242", owner.id)
    bridge.set_thread_id("777", guest.id)
    assert "without --to" in run_command("rotate", owner.id, "--to", "codex", "--yes", exit_code=2).output
    run_command("rotate", owner.id, "--yes")
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", guest.id)
    assert "no thread matches" in run_command("rotate", bridge.get_thread_id("4242"), "--yes", exit_code=2).output
    assert "No match in 0" in run_command("archive", "search", "pnpm").stdout


def test_hook_delivers_the_handoff_of_a_runtime_that_cannot_seed(workspace, monkeypatch):
    def reset_in_place(plan):
        thread.add_record("system", subtype="informational")
        plan.new_thread_id, plan.is_handoff_pending = thread.id, True

    thread = create_thread(workspace)
    monkeypatch.setattr("threadkeeper.runtimes.claude_code.bookmark.apply_rotation", reset_in_place)
    run_command("rotate", "--yes")
    [handoff] = Context().notifications.mailbox.list_handoffs(thread.runtime)
    assert handoff["new_thread_id"] == thread.id
    assert LESSON in handoff["text"]
    assert not Context().thread_records.get_rotation_times()
    run_command("undo", "--yes")
    assert not Context().notifications.mailbox.list_handoffs(thread.runtime)
