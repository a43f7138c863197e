"""A lesson that one runtime's file holds is still missing for the other active runtimes."""

import pytest

from tests.runtimes.adapters import ADAPTERS
from tests.support.commands import collect_findings, run_command
from tests.support.rotation import LESSON
from tests.support.transcripts import ClaudeCodeThread
from threadkeeper.core.text_files import FileView
from threadkeeper.pipeline.instructions import build_load_context
from threadkeeper.runtimes.registry import load_instructions_module

OTHER_RULE = "Indent with tabs."


def save_lesson_in_claude_code(workspace, other_runtimes):
    (workspace / "CLAUDE.md").write_text(f"- {OTHER_RULE}\n- {LESSON}\n", encoding="utf-8")
    thread = ClaudeCodeThread(workspace)
    thread.add_user_message(LESSON)
    thread.add_file_write("CLAUDE.md", f"- {LESSON}\n")
    thread.add_reply("I have saved this rule to CLAUDE.md.")
    for runtime in other_runtimes:
        ADAPTERS[runtime].builder(workspace).add_exchange("List the files.")


def read_loaded_text(runtime, workspace):
    files = load_instructions_module(runtime).load_instructions(build_load_context(str(workspace), FileView())).files
    return "".join(file.text for file in files if not file.is_on_demand)


@pytest.mark.parametrize("runtime", ["opencode", "pi"])
def test_runtime_that_falls_back_to_the_file_misses_nothing(workspace, runtime):
    save_lesson_in_claude_code(workspace, [runtime])
    assert collect_findings("--no-model") == []


@pytest.mark.parametrize(
    "others",
    [["gemini-cli"], ["codex"], ["codex", "gemini-cli"], ["gemini-cli", "opencode"], ["gemini-cli", "pi"]],
    ids="+".join,
)
def test_lesson_is_reported_once_and_its_fix_disables_no_file(workspace, others):
    save_lesson_in_claude_code(workspace, others)
    runtimes = ["claude-code", *others]
    before = {runtime: read_loaded_text(runtime, workspace) for runtime in runtimes}
    [finding] = collect_findings("--no-model")
    assert (finding["kind"], finding["severity"]) == ("unpersisted-commitment", "warning")
    assert all((runtime in finding["message"]) == (LESSON not in before[runtime]) for runtime in others)

    run_command("fix", finding["id"], "--yes")
    for runtime in runtimes:
        text = read_loaded_text(runtime, workspace)
        assert (text.count(LESSON), OTHER_RULE in text) == (1, OTHER_RULE in before[runtime]), runtime
    assert collect_findings("--no-model") == []


def test_fix_refuses_the_file_that_would_disable_the_fallback_of_another_runtime(workspace):
    save_lesson_in_claude_code(workspace, ["codex", "opencode"])
    [finding] = collect_findings("--no-model")
    assert "opencode would not load all of" in run_command("fix", finding["id"], "--yes", exit_code=2).output
    assert not (workspace / "AGENTS.md").exists()
    run_command("fix", finding["id"], "--scope", "user", "--yes")
    assert all(read_loaded_text(runtime, workspace).count(LESSON) == 1 for runtime in ("codex", "opencode"))
