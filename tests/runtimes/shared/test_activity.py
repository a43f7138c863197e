"""The activity of threads in the runtimes that do not record their processes."""

import contextlib
import subprocess
import sys

import pytest

from tests.runtimes.adapters import ADAPTERS
from tests.support.indexing import index_threads
from threadkeeper.runtimes.registry import load_bookmark_module

COMMAND_LINES = {"gemini-cli": "gemini", "opencode": "/opt/bin/opencode", "pi": "pi"}

pytestmark = pytest.mark.parametrize("runtime", COMMAND_LINES)


@contextlib.contextmanager
def start_process(name, directory):
    """Run `cat` under `name` until the block ends."""
    with subprocess.Popen([name], executable="/bin/cat", cwd=directory, stdin=-1, stdout=-1) as process:
        process.stdin.write(b"\n")
        process.stdin.flush()
        process.stdout.readline()
        yield


def get_activity():
    thread = index_threads().thread
    return load_bookmark_module(thread.runtime).get_activity(thread)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows does not expose a process's working directory")
def test_process_in_the_launch_directory_holds_the_thread(runtime, workspace, home):
    thread = ADAPTERS[runtime].builder(workspace)
    thread.add_exchange("First")
    with start_process(COMMAND_LINES[runtime], home), start_process("pip", workspace):
        assert get_activity() == "closed"
    with start_process(COMMAND_LINES[runtime], workspace):
        assert get_activity() == "open"
        thread.add_user_message("Second")
        thread.add_shell_command("make")
        assert get_activity() == "running"
    assert get_activity() == "closed"


def test_recent_unfinished_turn_is_running_without_a_visible_process(runtime, workspace):
    thread = ADAPTERS[runtime].builder(workspace, age_seconds=5)
    thread.add_user_message("First")
    assert get_activity() == "running"
    thread.add_reply("Done.")
    assert get_activity() == "closed"
