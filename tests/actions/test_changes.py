import pytest

from threadkeeper.actions.changes import (
    ChangeSet,
    apply_change_set,
    recover_interrupted_changes,
    select_change_to_undo,
    undo_change,
)
from threadkeeper.actions.file_step import FileStep
from threadkeeper.actions.steps import encode_steps
from threadkeeper.core.errors import ConflictError, ThreadkeeperError
from threadkeeper.core.formatting import Text
from threadkeeper.core.text_files import FileEdit
from threadkeeper.pipeline.context import Context


@pytest.fixture
def change_set(workspace):
    (workspace / "a.md").write_bytes(b"old\n")
    edits = [FileEdit(str(workspace / "a.md"), b"old\n", b"new\n"), FileEdit(str(workspace / "sub/b.md"), None, b"b\n")]
    return ChangeSet(
        summary=Text("Edit", "修改"), workspace=str(workspace), steps=[FileStep(edit=edit) for edit in edits]
    )


def assert_unchanged(workspace):
    assert sorted(path.name for path in workspace.iterdir()) == [".git", "a.md"]
    assert (workspace / "a.md").read_bytes() == b"old\n"


def test_undo_removes_created_files_and_directories(workspace, change_set):
    apply_change_set(Context(), change_set)
    assert (workspace / "sub/b.md").read_bytes() == b"b\n"
    undo_change(Context(), select_change_to_undo(Context(), str(workspace)))
    assert_unchanged(workspace)


def test_file_that_changed_after_the_preview_is_refused(workspace, change_set):
    (workspace / "sub").mkdir()
    (workspace / "sub/b.md").write_bytes(b"the user's\n")
    with pytest.raises(ConflictError):
        apply_change_set(Context(), change_set)
    assert [(workspace / name).read_bytes() for name in ("a.md", "sub/b.md")] == [b"old\n", b"the user's\n"]


def test_failed_step_rolls_back_the_earlier_ones(workspace, change_set):
    (workspace / "sub").write_bytes(b"a file where the directory should be")
    with pytest.raises(OSError, match="sub"):
        apply_change_set(Context(), change_set)
    assert (workspace / "a.md").read_bytes() == b"old\n"
    assert [entry.state for entry in Context().journal.list_entries()] == ["rolled-back"]


def test_interrupted_change_is_rolled_back_by_the_next_run(workspace, change_set):
    context = Context()
    entry = apply_change_set(context, change_set)
    entry.state = "applying"
    context.journal.update_entry(entry, encode_steps(change_set.steps))
    assert [entry.state for entry in recover_interrupted_changes(Context())] == ["rolled-back"]
    assert_unchanged(workspace)


def test_automatic_change_is_undone_only_by_its_id(workspace, change_set):
    change_set.is_automatic = True
    entry = apply_change_set(Context(), change_set)
    with pytest.raises(ThreadkeeperError, match="no change to undo"):
        select_change_to_undo(Context(), str(workspace))
    undo_change(Context(), select_change_to_undo(Context(), str(workspace), entry.id))
    assert_unchanged(workspace)
