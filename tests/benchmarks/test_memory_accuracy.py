import pytest

from benchmarks.memory_accuracy import load_scenarios, score_scenario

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
    assert counts["search right"] >= 6, errors
    assert counts["search superseded"] == counts["joke stored"] == counts["hook noise"] == 0, errors
