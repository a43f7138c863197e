"""Rotation and its undo. The builder stands in for the gateway; the live suite uses the real one."""

import json
import sys

import pytest

from tests.support.commands import collect_findings, run_command
from tests.support.config import write_user_config
from tests.support.indexing import index_threads
from tests.support.openclaw import GROUP_KEY, OpenClawFileThread, OpenClawThread
from tests.support.rotation import run_jobs
from tests.support.worker import block_worker
from threadkeeper.core.errors import ConflictError, ThreadkeeperError
from threadkeeper.runtimes.openclaw import bookmark, database_rotation, gateway

LESSON = "From now on, always use pnpm instead of npm."
FALSE_CLAIM = "Understood. I've saved that to my memory."


@pytest.fixture(autouse=True)
def install_plugin(home):
    write_user_config("owners: ['telegram:4242']\n")
    run_command("install", "openclaw", "--yes")
    with block_worker():
        yield


@pytest.fixture
def create_thread(workspace, monkeypatch):
    def create_instance(builder=OpenClawThread, **options):
        thread = builder(workspace, **options)

        def call_gateway(method, **parameters):
            assert parameters["sessionKey"] == thread.key
            while thread.racing_requests:
                thread.add_exchange(thread.racing_requests.pop(), context_tokens=91_000)
            if method == "sessions.rewind":
                thread.rewind_to([record["id"] for record in thread.read_records()].index(parameters["entryId"]) + 1)
            else:
                thread.switch_branch(parameters["leafEntryId"])

        thread.racing_requests = []
        monkeypatch.setattr(database_rotation, "call_gateway", call_gateway)
        monkeypatch.setattr(database_rotation, "find_executable", str)
        thread.add_exchange(LESSON, FALSE_CLAIM)
        thread.add_exchange("Fix the build.", context_tokens=90_000)
        return thread

    return create_instance


def get_active_thread():
    [thread] = [thread for thread in index_threads().threads if not thread.is_rotated]
    return thread


@pytest.mark.parametrize("key", ["agent:main:main", GROUP_KEY])
def test_the_new_thread_gets_the_lesson_with_every_turn_and_undo_restores_the_old_one(create_thread, key):
    thread = create_thread(key=key)
    old = get_active_thread()
    run_command("rotate", "--yes")
    assert (get_active_thread().id, get_active_thread().size_bytes) == (thread.id, 0) != (old.id, 0)
    for _ in range(2):
        assert thread.call_hook().agent_text.count("always use pnpm") == 1
    run_command("undo", "--yes")
    restored = index_threads().thread
    assert (restored.id, restored.context_tokens, restored.is_rotated) == (thread.id, 90_000, False)
    response = thread.call_hook()
    assert "The rotation is undone" in response.user_text and "Fix the build." not in response.agent_text


def test_a_groups_lesson_is_persisted_in_a_file_that_groups_load(create_thread, workspace):
    create_thread(key=GROUP_KEY)
    for name in ("SOUL.md", "USER.md"):
        (workspace / name).write_text("# Notes\n", encoding="utf-8")
    (workspace / "MEMORY.md").write_text(f"- {LESSON}\n", encoding="utf-8")
    [finding] = collect_findings("--no-model", kind="unpersisted-commitment")
    run_command("fix", finding["id"], "--yes")
    assert LESSON in (workspace / "AGENTS.md").read_text(encoding="utf-8")


def test_two_rotations_are_undone_in_turn(create_thread):
    thread = create_thread()
    run_command("rotate", "--yes")
    thread.add_exchange("Second thread.", context_tokens=20_000)
    run_command("rotate", "--yes")
    assert thread.call_hook().agent_text.count("always use pnpm") == 1
    run_command("undo", "--yes")
    assert get_active_thread().context_tokens == 20_000
    assert "always use pnpm" in thread.call_hook().agent_text
    run_command("undo", "--yes")
    assert get_active_thread().context_tokens == 90_000
    assert index_threads().requests == [LESSON, "Fix the build.", "Second thread."]


def test_rotation_rewinds_to_the_last_reset(create_thread):
    thread = create_thread()
    thread.add_reset()
    assert "nothing to rotate" in run_command("rotate", "--yes", exit_code=2).output
    thread.add_exchange("After the reset.")
    run_command("rotate", "--yes")
    assert [record["type"] for record in thread.read_records() if record["id"] == thread.leaf_id] == ["reset"]
    assert get_active_thread().size_bytes == 0 and len(index_threads().threads) == 2


def test_the_archive_holds_only_the_threads_rows(create_thread, workspace, home):
    OpenClawThread(workspace, key=GROUP_KEY).add_exchange("Another chat.")
    thread = create_thread()
    thread.add_exchange("Compressed " * 500)
    [found] = [item for item in index_threads().threads if item.id == thread.id]
    [member] = bookmark.list_archive_members(found)
    content = b"".join(member.read_chunks())
    assert list(map(json.loads, content.splitlines())) == thread.read_records()
    assert len(content) <= member.size_bytes and member.original_path is None


def test_rotation_and_undo_wait_for_the_end_of_a_turn(create_thread):
    thread = create_thread(age_seconds=30)
    old_id = thread.id
    thread.set_status("running")
    run_command("rotate", "--yes")
    assert run_jobs("rotate") and thread.id == old_id
    thread.set_status("done")
    assert not run_jobs("rotate") and thread.id != old_id

    new_id = thread.id
    thread.add_user_message("undo")
    run_command("undo", "--yes")
    assert run_jobs("restore_bookmark") and thread.id == new_id
    thread.add_reply("Queued.")
    assert not run_jobs("restore_bookmark") and get_active_thread().context_tokens == 90_000


def test_a_turn_that_races_the_rewind_is_restored(create_thread):
    thread = create_thread()
    thread.racing_requests.append("Late.")
    assert "was used during the rotation" in run_command("rotate", "--yes", exit_code=2).output
    assert get_active_thread().context_tokens == 91_000


def test_without_the_plugin_nothing_is_rotated(create_thread):
    thread = create_thread()
    old_id = thread.id
    run_command("uninstall", "openclaw", "--yes")
    assert "threadkeeper install openclaw" in run_command("rotate", "--yes", exit_code=2).output
    assert thread.id == old_id


def test_in_the_file_generation_one_entry_moves_and_the_transcript_stays(create_thread, workspace):
    OpenClawFileThread(workspace, key=GROUP_KEY).add_exchange("Another chat.")
    thread = create_thread(OpenClawFileThread)
    store_path, old_id = thread.path.with_name("sessions.json"), thread.id
    entries, transcript = json.loads(store_path.read_bytes()), thread.path.read_bytes()
    run_command("rotate", old_id, "--yes")
    rotated = json.loads(store_path.read_bytes())
    thread.id = rotated[thread.key]["sessionId"]
    assert thread.id != old_id and rotated[GROUP_KEY] == entries[GROUP_KEY]
    assert rotated[thread.key]["origin"] == entries[thread.key]["origin"]
    assert "always use pnpm" in thread.call_hook().agent_text
    run_command("undo", "--yes")
    restored = json.loads(store_path.read_bytes())
    del restored[thread.key]["sessionStartedAt"]
    assert (restored, thread.path.read_bytes()) == (entries, transcript)


@pytest.mark.skipif(sys.platform == "win32", reason="needs an executable script")
@pytest.mark.parametrize(
    ("message", "error_type"),
    [("Rewind is unavailable while the agent is working.", ConflictError), ("Not reachable.", ThreadkeeperError)],
)
def test_a_refusal_of_the_gateway_is_classified(home, monkeypatch, message, error_type):
    executable = home / "openclaw"
    executable.write_text(f"#!/bin/sh\necho '{json.dumps({'error': {'message': message}})}'; exit 1", encoding="utf-8")
    executable.chmod(0o700)
    monkeypatch.setenv("PATH", str(home))
    with pytest.raises(ThreadkeeperError) as caught:
        gateway.call_gateway("sessions.rewind")
    assert caught.type is error_type
