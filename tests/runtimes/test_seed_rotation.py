"""Rotation in the runtimes where it writes a file and runs no program."""

import pytest

from tests.runtimes.adapters import ADAPTERS
from tests.support.commands import run_command
from tests.support.indexing import index_threads
from tests.support.rotation import BULK, LESSON, create_thread
from threadkeeper.runtimes.registry import load_bookmark_module

RUNTIMES = ("claude-code", "gemini-cli", "pi")


def get_bookmarked_thread(runtime, workspace):
    thread_id = load_bookmark_module(runtime).get_bookmarked_thread_id(str(workspace), None)
    return next((thread for thread in index_threads().threads if thread.id == thread_id), None)


@pytest.mark.parametrize("target", RUNTIMES)
@pytest.mark.parametrize("source", [*RUNTIMES, "opencode"])
def test_new_thread_has_the_lesson_and_the_principal_until_undo(workspace, source, target):
    old = create_thread(workspace, ADAPTERS[source].builder, is_interactive=True)
    content = old.path.read_bytes()
    run_command("rotate", "--to", target, "--yes")
    new = get_bookmarked_thread(target, workspace)
    with open(new.path, encoding="utf-8") as stream:
        seed = stream.read()
    assert (new.principal, seed.count(LESSON), BULK in seed) == ("local", 1, False)
    run_command("undo", "--yes")
    assert [thread.id for thread in index_threads().threads] == [old.id]
    assert old.path.read_bytes() == content
