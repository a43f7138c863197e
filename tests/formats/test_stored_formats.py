"""Every release opens what each earlier one stored, and undoes its changes. Migrate the format; keep the fixture."""

import json
import os

import pytest

from tests.formats.snapshot import FIXTURE_DIRECTORY, capture_files, decode_content, load_fixture, restore_files
from tests.support.commands import collect_findings, run_command
from tests.support.memory import list_notes, search_texts
from tests.support.rotation import get_bookmark, run_jobs
from tests.support.worker import block_worker
from threadkeeper.actions.diagnosis.storage import diagnose_storage
from threadkeeper.actions.steps import STEP_MODULES
from threadkeeper.pipeline.context import Context
from threadkeeper.storage.api_usage import SpendingLedger
from threadkeeper.storage.failure_log import read_failures

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the fixtures hold POSIX paths")
FIXTURE_PATHS = sorted(FIXTURE_DIRECTORY.glob("*.json"))


@pytest.fixture(params=FIXTURE_PATHS, ids=lambda path: path.stem)
def fixture(request, home, workspace):
    loaded = load_fixture(request.param, home)
    restore_files(loaded["files"], home)
    with block_worker():
        yield loaded


def test_every_step_type_is_in_a_fixture():
    text = "".join(path.read_text(encoding="utf-8") for path in FIXTURE_PATHS)
    assert [name for name in STEP_MODULES if f'"{name}\\"' not in text] == []


def test_everything_opens(fixture):
    context, expected = Context(), fixture["expected"]
    assert [diagnosis for diagnosis in diagnose_storage(context) if diagnosis.repair] == []
    assert [list(entry.summary) for entry in context.journal.list_entries()] == expected["summaries"]
    commitments = context.commitments.list_commitments()
    assert sorted([item.text, item.state, item.principal] for item in commitments) == expected["commitments"]
    for layer in ("notes", "profile"):
        assert [[note["id"], note["text"]] for note in list_notes(layer)] == expected[layer] != []
    assert search_texts("staging") == ["Staging runs in Frankfurt."]
    assert collect_findings("--no-model", kind="expired-rule") == []  # One is fixed, and one is dismissed.
    assert json.loads(run_command("archive", "search", "分两层", "--json").stdout)["matches"]
    assert len(context.thread_records.get_rotation_times()) == 1
    assert SpendingLedger().connection.execute("SELECT cost_usd FROM spending").fetchall() == [(0.25,)]
    run_command("log", "--all")
    assert not read_failures()


def test_queued_rotation_finishes(fixture, workspace):
    bookmark = get_bookmark(workspace)
    run_jobs("rotate")
    assert get_bookmark(workspace) != bookmark and not read_failures()


def test_every_change_is_undone(fixture, home):
    for entry in Context().journal.list_entries():
        run_command("undo", entry.id, "--yes")
    contents, original_contents = (
        {name: decode_content(stored) for name, stored in files.items() if not name.startswith(".local/")}
        for files in (capture_files(home), fixture["original_files"])
    )
    assert contents == original_contents
    assert list_notes() == list_notes("profile") == []
    assert len(collect_findings("--no-model", kind="expired-rule")) == 2
    assert {item.state for item in Context().commitments.list_commitments()} == {"open"}
