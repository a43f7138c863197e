"""What is particular to Gemini CLI's bookmark."""

import json
from pathlib import Path

import pytest

from tests.support.commands import run_command
from tests.support.gemini_cli import GeminiThread, create_project_directory
from tests.support.rotation import create_thread
from threadkeeper.core.rotation import RotationPlan
from threadkeeper.runtimes.gemini_cli import bookmark, hook_protocol


def build_plan(workspace, token="11111111-2222-4333-8444-555555555555"):
    return RotationPlan(
        runtime="gemini-cli", launch_directory=str(workspace), handoff="Lessons.", title="", token=token
    )


def test_seed_never_shares_the_id_suffix_by_which_files_are_deleted(workspace):
    old = create_thread(workspace, GeminiThread)
    plan = build_plan(workspace, token=old.id[:8] + "-0000-4000-8000-000000000000")
    bookmark.prepare_rotation(plan)
    bookmark.apply_rotation(plan)
    assert plan.new_thread_id[:8] != old.id[:8]
    assert plan.new_path.endswith(f"-{plan.new_thread_id[:8]}.jsonl")


def test_seed_does_not_enter_the_project_directory_of_a_namesake(workspace, home):
    create_project_directory(home / "other" / "shop")
    plan = build_plan(workspace)
    bookmark.prepare_rotation(plan)
    bookmark.apply_rotation(plan)
    assert Path(plan.new_path).parents[1].name == "shop-1"
    assert bookmark.get_bookmarked_thread_id(str(workspace), None) == plan.token


def test_title_that_is_appended_later_does_not_move_the_bookmark(workspace):
    old, new = create_thread(workspace, GeminiThread), create_thread(workspace, GeminiThread, age_seconds=600)
    old.advance_clock(20_000)
    old.append_line({"$set": {"summary": "A title"}})
    assert bookmark.get_bookmarked_thread_id(str(workspace), None) == new.id


def test_undo_does_not_bring_the_deletion_of_a_used_thread_forward(workspace):
    old = create_thread(workspace, GeminiThread, age_seconds=5 * 86_400)
    run_command("rotate", "--yes")
    [new_path] = set(old.path.parent.iterdir()) - {old.path}
    with new_path.open("a", encoding="utf-8") as stream:
        stream.write(json.dumps({"id": "reply", "type": "gemini", "content": "Used."}) + "\n")
    old_content, new_content = old.path.read_bytes(), new_path.read_bytes()
    run_command("undo", "--yes")
    assert bookmark.get_bookmarked_thread_id(str(workspace), None) == old.id
    assert new_path.read_bytes() == new_content and old.path.read_bytes().startswith(old_content)


@pytest.mark.parametrize("running_count", [0, 1, 2])
def test_command_in_the_shell_tool_acts_as_the_only_running_thread(workspace, monkeypatch, running_count):
    threads = [create_thread(workspace, GeminiThread, age_seconds=5) for _ in range(3)]
    for thread in threads[:running_count]:
        thread.add_user_message("Run threadkeeper.")
    assert hook_protocol.get_calling_thread_id() is None
    monkeypatch.setenv("GEMINI_CLI", "1")
    assert (
        hook_protocol.get_calling_thread_id() == [None, threads[0].id, bookmark.UNIDENTIFIED_THREAD_ID][running_count]
    )
