"""Real processes, which have no model: they learn only the saves that the agent claimed."""

import subprocess
import sys

import pytest

from tests.support.hooks import HookClient, run_hook_process
from tests.support.memory import add_thread, get_notes_file, list_texts, run_memory
from tests.support.worker import wait_until
from threadkeeper.storage.failure_log import read_failures

TEXT = "Remember: I am colorblind."
KILLED_RUN = """
import os, sys
from threadkeeper.cli.main import root_command
from threadkeeper.storage.journal import Journal

remaining_count, update_entry = int(sys.argv[1]), Journal.update_entry

def exit_before_update(*arguments):
    global remaining_count
    remaining_count -= 1
    return update_entry(*arguments) if remaining_count else os._exit(9)

Journal.update_entry = exit_before_update
root_command(["memory", "consolidate", "--no-model"])
"""


@pytest.mark.parametrize("update_count", [1, 2, 3, 4])
def test_a_run_that_is_killed_after_any_write_is_completed_by_the_next(workspace, update_count):
    add_thread(workspace, TEXT, "Saved to my memory.")
    assert subprocess.run([sys.executable, "-c", KILLED_RUN, str(update_count)]).returncode == 9
    run_memory("consolidate", "--no-model")
    assert list_texts() == list_texts("profile") == [TEXT]


def test_a_turn_in_an_idle_workspace_leads_to_an_automatic_run(workspace):
    thread = add_thread(workspace, TEXT, "Saved to my memory.")
    run_hook_process(HookClient(workspace, thread.id, thread.path).build_payload("Stop"))
    wait_until(get_notes_file(workspace).exists)
    assert list_texts() == [TEXT] and not read_failures()
