"""A rotation that is killed or raced leaves the old bookmark or a complete new thread."""

import gc
import itertools
import json
import os

import pytest

from tests.support.commands import run_command
from tests.support.rotation import LESSON, continue_thread, create_thread, get_bookmark, read_transcript
from threadkeeper.actions.changes import recover_interrupted_changes
from threadkeeper.actions.rotation.archive_step import ArchiveStep
from threadkeeper.actions.rotation.bookmark_steps import BookmarkStep, BridgeStep
from threadkeeper.pipeline.context import Context
from threadkeeper.runtimes.bridges import sqlite_store
from threadkeeper.runtimes.claude_code import bookmark
from threadkeeper.storage.archives import get_archive_directory
from threadkeeper.storage.journal import Journal
from threadkeeper.storage.thread_records import ThreadRecords

KILLED_EXIT_CODE = 9
WRITE_FUNCTIONS = ((os, "replace"), (Journal, "update_entry"), (sqlite_store, "swap_bookmark"), (os, "unlink"))


def run_until_killed(kill_index, *arguments, functions=WRITE_FUNCTIONS):
    """Run a command in a child that exits abruptly before or after one write. Return whether it got that far."""
    if not hasattr(os, "fork"):
        pytest.skip("the test needs os.fork")
    gc.collect()  # An open SQLite connection must not cross the fork.
    if process_id := os.fork():
        exit_code = os.waitstatus_to_exitcode(os.waitpid(process_id, 0)[1])
        assert exit_code in (0, KILLED_EXIT_CODE)
        return exit_code == KILLED_EXIT_CODE
    counter = itertools.count()

    def wrap_function(function):
        def call_function(*positional, **keywords):
            if next(counter) == kill_index:
                os._exit(KILLED_EXIT_CODE)
            result = function(*positional, **keywords)
            if next(counter) == kill_index:
                os._exit(KILLED_EXIT_CODE)
            return result

        return call_function

    try:
        for owner, name in functions:
            setattr(owner, name, wrap_function(getattr(owner, name)))
        run_command(*arguments)
        os._exit(0)
    finally:
        os._exit(1)


@pytest.fixture(params=["local", "bridge"])
def rotated_setup(request, workspace, bridge):
    """Return a thread and the function that reads its bookmark."""
    thread = create_thread(workspace, is_interactive=request.param == "local")
    if request.param == "bridge":
        bridge.set_thread_id("4242", thread.id)
    run_command("rotate", "--dry-run")
    return thread, lambda: bridge.get_thread_id("4242") or get_bookmark(workspace)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_kill_at_every_write_is_recovered(rotated_setup):
    thread, read_bookmark = rotated_setup
    content = thread.path.read_bytes()
    for kill_index in itertools.count():
        is_killed = run_until_killed(kill_index, "rotate", thread.id, "--yes")
        assert read_bookmark() == thread.id or LESSON in read_transcript(read_bookmark())
        recover_interrupted_changes(Context())
        if read_bookmark() != thread.id:
            run_command("undo", "--yes")
        assert (read_bookmark(), thread.path.read_bytes()) == (thread.id, content)
        assert list(thread.path.parent.iterdir()) == [thread.path]
        assert not ThreadRecords().get_rotation_times()
        assert all((path / "manifest.json").exists() for path in get_archive_directory().glob("*"))
        if not is_killed:
            break
    assert kill_index > 10


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_recovery_keeps_the_bookmark_on_a_new_thread_that_has_been_used(workspace, bridge):
    thread = create_thread(workspace, is_interactive=False)
    bridge.set_thread_id("4242", thread.id)
    assert run_until_killed(1, "rotate", "--yes", functions=[(sqlite_store, "swap_bookmark")])
    new_id = bridge.get_thread_id("4242")
    continue_thread(workspace, new_id, is_interactive=False).add_exchange("Days of work.")
    recover_interrupted_changes(Context())
    assert bridge.get_thread_id("4242") == new_id != thread.id
    assert thread.id in ThreadRecords().get_lineage(new_id)
    assert len(json.loads(run_command("archive", "list", "--json").stdout)["archives"]) == 1


@pytest.mark.parametrize(
    ("owner", "name"),
    [
        (ArchiveStep, "prepare_apply"),
        (ArchiveStep, "apply"),
        (BookmarkStep, "apply"),
        (bookmark, "apply_rotation"),
        (BridgeStep, "apply"),
    ],
)
def test_new_turn_during_the_rotation_keeps_the_old_bookmark(workspace, bridge, monkeypatch, owner, name):
    thread = create_thread(workspace, is_interactive=False)
    bridge.set_thread_id("4242", thread.id)
    function = getattr(owner, name)

    def call_after_turn(*arguments):
        thread.add_user_message("One more thing.")
        function(*arguments)

    monkeypatch.setattr(owner, name, call_after_turn)
    assert "was used during the rotation" in run_command("rotate", "--yes", exit_code=2).output
    assert bridge.get_thread_id("4242") == thread.id
    assert list(thread.path.parent.iterdir()) == [thread.path]
    assert not list(get_archive_directory().glob("*"))
