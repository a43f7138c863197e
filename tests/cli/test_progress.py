import pytest

from tests.support.transcripts import ClaudeCodeThread
from threadkeeper.pipeline.check import run_check
from threadkeeper.pipeline.context import Context, ProgressReporter


class RecordingProgress(ProgressReporter):
    def __init__(self):
        self.descriptions, self.is_visible = set(), False

    def update_progress(self, description, completed, total):
        self.descriptions.add(description.en)
        self.is_visible = True

    def close(self):
        self.is_visible = False


def test_check_removes_the_progress_bar_before_its_output(workspace):
    ClaudeCodeThread(workspace).add_exchange("From now on, use pnpm.", "I saved that.")
    progress = RecordingProgress()
    run_check(Context(use_model=False, progress=progress), [str(workspace)])
    assert "Classifying messages" in progress.descriptions
    assert not progress.is_visible


@pytest.mark.model
def test_comparison_of_rules_reports_progress(workspace, model_directory):
    (workspace / "CLAUDE.md").write_text("- Use npm to install packages.\n- Use pnpm to install packages.\n", "utf-8")
    progress = RecordingProgress()
    run_check(Context(progress=progress), [str(workspace)])
    assert (progress.descriptions, progress.is_visible) == ({"Comparing rules"}, False)
