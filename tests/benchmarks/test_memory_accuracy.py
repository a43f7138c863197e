import pytest

from benchmarks.memory_accuracy import load_scenarios, score_scenario
from threadkeeper.memory.files import NoteFile
from threadkeeper.pipeline.context import Context
from threadkeeper.pipeline.memory.index import list_projects

QUERIES = {
    "which package manager",
    "where are secrets kept",
    "what test runner",
    "where is staging hosted",
    "who owns the search service",
    "what port does the API listen on",
    "what shell does the user use",
    "Make the footer sticky",
}


@pytest.mark.model
@pytest.mark.usefixtures("model_directory")
def test_memory_keeps_preferences_updates_facts_and_drops_jokes(home):
    items = load_scenarios("tuning")["shop"]
    jokes, ordinary = ([item for item in items if item.category == name] for name in ("joke", "ordinary"))
    selected = [*(item for item in items if item.query in QUERIES), *jokes[:2], *ordinary[:4]]
    counts = score_scenario(home, "shop", selected, errors := [])
    assert counts["search right"] == 7, errors
    assert counts["search superseded"] == counts["joke stored"] == counts["hook noise"] == 0, errors


@pytest.mark.model
@pytest.mark.usefixtures("model_directory")
def test_memory_keeps_plain_facts_and_never_merges_different_rules(home):
    counts = score_scenario(home, "game", load_scenarios("tuning")["game"], errors := [])
    assert counts["search right"] >= 17, errors
    assert counts["search superseded"] == counts["joke stored"] == 0, errors
    assert counts["ordinary stored"] <= 1, errors
    texts = {note.text for project in list_projects(Context()) for note in NoteFile(project).list_current_notes()}
    assert {"Never commit without running the test suite.", "Always run the linter before you commit."} <= texts
