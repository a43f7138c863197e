import json
from pathlib import Path

import pytest

from training.public_text import DATA_DIRECTORY, list_repositories

BENCHMARK_DIRECTORY = Path(__file__).parents[2] / "benchmarks" / "data"
LABELS = {
    "dated": {"0", "1"},
    "durability": {"0", "1", "2"},
    "pairs": {"same", "covers", "conflict", "compatible"},
    "projects": {"same", "covers", "conflict"},
    "queries": {"answers"},
    "updates": {"ends", "keeps"},
}


@pytest.mark.parametrize("path", sorted(DATA_DIRECTORY.glob("*.tsv")), ids=lambda path: path.name)
def test_each_row_has_four_fields_and_a_known_label(path):
    rows = [line.split("\t") for line in path.read_text(encoding="utf-8").splitlines()]
    assert {len(row) for row in rows} == {4}
    assert {row[1] for row in rows} <= LABELS[path.name.partition("_")[0]]


@pytest.mark.parametrize("file_name", ["real_logs_holdout.json", "real_instruction_files_holdout.json"])
def test_held_out_owners_are_in_no_training_file(file_name):
    entries = json.loads((BENCHMARK_DIRECTORY / file_name).read_text(encoding="utf-8"))
    held_out_owners = {entry["repo"].partition("/")[0].lower() for entry in entries}
    assert held_out_owners
    assert held_out_owners.isdisjoint(repo.partition("/")[0].lower() for repo in list_repositories())
