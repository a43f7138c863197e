import pytest

from tests.support.config import write_user_config
from tests.support.hooks import HookClient
from tests.support.memory import (
    add_thread,
    list_notes,
    list_texts,
    replace_in_file,
    run_memory,
    search_texts,
    write_bullets,
)
from threadkeeper.core.paths import get_report_path
from threadkeeper.memory import markup

pytestmark = pytest.mark.usefixtures("inference")
FRANKFURT, DUBLIN = "Staging runs in Frankfurt.", "We switched to Dublin."


def test_wording_of_a_replaced_note_finds_its_replacement(workspace):
    add_thread(workspace, FRANKFURT, days_ago=9)
    add_thread(workspace, DUBLIN)
    run_memory("consolidate")
    assert search_texts("--no-model", "staging") == search_texts("Dublin") == [DUBLIN]


def test_search_omits_a_contradicted_result_before_the_audit(workspace, monkeypatch):
    monkeypatch.setattr("threadkeeper.detectors.commitments.assessment.is_retracted", lambda *arguments: False)
    add_thread(workspace, FRANKFURT, days_ago=9)
    add_thread(workspace, DUBLIN)
    run_memory("update")
    assert list_texts() == [FRANKFURT, DUBLIN]
    assert search_texts("Frankfurt") == [DUBLIN]


def test_unrelated_query_has_no_result(workspace):
    write_bullets(workspace, FRANKFURT, "Always use pnpm.")
    assert search_texts("capital of Australia") == []


def test_search_after_an_edit_parses_only_the_changed_note(workspace, monkeypatch):
    path = write_bullets(workspace, FRANKFURT, "Always use pnpm.")
    search_texts("staging")
    replace_in_file(path, "pnpm", "yarn")
    parsed_blocks, parse_note = [], markup.parse_note
    monkeypatch.setattr(
        markup, "parse_note", lambda block, *rest: parsed_blocks.append(block) or parse_note(block, *rest)
    )
    assert search_texts("--no-model", "yarn") == ["Always use yarn."]
    assert parsed_blocks == ["- Always use yarn.\n"]


def test_note_from_a_directory_that_is_excluded_later_is_not_retrieved(workspace):
    (workspace / "private").mkdir()
    thread = add_thread(workspace / "private", "I am colorblind.")
    add_thread(workspace, FRANKFURT)
    run_memory("consolidate")
    assert search_texts("colorblind") == list_texts("profile") == ["I am colorblind."]
    thread.path.unlink()
    write_user_config("exclude: [private]")
    run_memory("consolidate")
    assert search_texts("colorblind") == search_texts("--all", "colorblind") == list_texts("profile") == []
    assert list_texts() == [FRANKFURT]
    assert "colorblind." not in str(HookClient(workspace).submit_prompt("colorblind"))


@pytest.mark.parametrize("arguments", [("delete",), ("prune", "--older-than", "0"), ("reset",)])
def test_deleting_removes_the_cached_report(workspace, arguments):
    add_thread(workspace, FRANKFURT)
    run_memory("consolidate")
    get_report_path().write_text(FRANKFURT, encoding="utf-8")
    note_ids = [list_notes()[0]["id"]] if arguments == ("delete",) else []
    run_memory(*arguments, *note_ids, "--dry-run")
    assert get_report_path().exists()
    run_memory(*arguments, *note_ids, "--yes")
    assert not get_report_path().exists()
