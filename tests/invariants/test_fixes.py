"""A fix preserves every other byte, can be undone, and never changes what applies elsewhere."""

import os
import random

import pytest

from tests.support.commands import collect_findings, run_command
from tests.support.commitments import ScriptedInference, check_commitments, create_context, write_rules
from tests.support.instructions import commit_files, run_git, write_files
from tests.support.markdown import generate_markdown
from tests.support.transcripts import ClaudeCodeThread, CodexThread
from threadkeeper.actions.changes import apply_change_set
from threadkeeper.actions.fix import FixOptions, plan_fix
from threadkeeper.core.errors import ThreadkeeperError
from threadkeeper.runtimes.claude_code.locations import get_project_directory

OLD_RULE = "The dev server runs on port 3000."
NEW_RULE = "The dev server runs on port 8080."
LESSON = "From now on, always install with pnpm."
MEANINGS = {"pnpm": "installer=pnpm", "npm": "installer=npm"}
needs_links = pytest.mark.skipif(os.name == "nt", reason="needs symlinks")


@pytest.fixture
def memory_directory(home, workspace):
    return home / get_project_directory(str(workspace)) / "memory"


def keep_new_rule(exit_code=0):
    [finding] = [item for item in collect_findings("--no-model") if OLD_RULE in str(item["evidence"])]
    keep = next(number for number, item in enumerate(finding["evidence"], 1) if NEW_RULE in item["quote"])
    return run_command("fix", finding["id"], "--keep", keep, "--yes", exit_code=exit_code).output


def persist_lesson(workspace, **options):
    inference = ScriptedInference(MEANINGS)
    [finding] = check_commitments(workspace, inference)
    context = create_context(inference)
    change_set = plan_fix(context, finding, FixOptions(**options))
    apply_change_set(context, change_set)
    return change_set


def read_markdown_files(home):
    return {path: path.read_bytes() for path in home.rglob("*.md")}


@pytest.mark.parametrize("seed", range(12))
def test_fixes_followed_by_undo_restore_the_bytes(home, workspace, seed):
    generator = random.Random(seed)
    rules = generator.choice(["- {}\n- {}\n", "Prices are in cents. {} Tax is added.\n\n{}", "1. {}\n2. {}\n"])
    text = f"{rules.format(OLD_RULE, NEW_RULE)}\n\n{generate_markdown(generator)}"
    text = generator.choice(["", "\ufeff"]) + text.replace("\n", generator.choice(["\n", "\r\n"]))
    write_files(workspace, {"AGENTS.md": text})
    thread = generator.choice([ClaudeCodeThread, CodexThread])(workspace)
    thread.add_exchange(LESSON, "I have saved this rule to memory.")
    original = read_markdown_files(home)

    keep_new_rule()
    after_removal = read_markdown_files(home)
    [finding] = collect_findings("--no-model", kind="unpersisted-commitment")
    run_command("fix", finding["id"], "--scope", generator.choice(["project", "team", "user"]), "--yes")
    assert original != after_removal != read_markdown_files(home)
    for expected in (after_removal, original):
        run_command("undo", "--yes")
        assert read_markdown_files(home) == expected


def test_only_one_statement_of_a_line_is_removed_from_an_imported_file(workspace):
    write_files(workspace, {"CLAUDE.md": f"@docs/dev.md\n\n- {NEW_RULE}\n", "docs/dev.md": f"- {OLD_RULE} Use tabs.\n"})
    keep_new_rule()
    assert (workspace / "docs" / "dev.md").read_text() == "- Use tabs.\n"


def test_hard_link_is_not_separated(workspace):
    write_files(workspace, {"CLAUDE.md": f"- {OLD_RULE}\n- {NEW_RULE}\n"})
    os.link(workspace / "CLAUDE.md", workspace / "copy.txt")
    assert "hard links" in keep_new_rule(exit_code=2)
    assert (workspace / "CLAUDE.md").samefile(workspace / "copy.txt")


@needs_links
def test_undo_does_not_follow_a_later_symlink(home, workspace):
    write_files(workspace, {"CLAUDE.md": f"- {OLD_RULE}\n- {NEW_RULE}\n"})
    keep_new_rule()
    (workspace / "CLAUDE.md").rename(home / "outside.md")
    (workspace / "CLAUDE.md").symlink_to(home / "outside.md")
    assert "symlink" in run_command("undo", "--yes", exit_code=2).output
    assert OLD_RULE not in (home / "outside.md").read_text()


@needs_links
def test_file_that_another_runtime_loads_everywhere_is_user_wide(home, workspace):
    write_files(workspace, {"CLAUDE.md": "@shared.md\n", "shared.md": "- Install with npm.\n"})
    os.utime(workspace / "shared.md", (1e9, 1e9))
    CodexThread(workspace).add_exchange("Hello.")
    (home / ".codex" / "AGENTS.md").symlink_to(workspace / "shared.md")
    ClaudeCodeThread(workspace).add_exchange(LESSON)
    persist_lesson(workspace)
    assert (workspace / "shared.md").read_text() == "- Install with npm.\n"


def test_memory_topic_file_does_not_cover_a_rule_that_always_loads(workspace, memory_directory):
    write_files(workspace, {"CLAUDE.md": f"- {OLD_RULE}\n"})
    write_files(memory_directory, {"server.md": f"- {NEW_RULE}\n"})
    assert "does not cover" in keep_new_rule(exit_code=2)


def test_shared_memory_keeps_a_rule_until_every_worktree_has_its_successor(
    home, workspace, memory_directory, monkeypatch
):
    commit_files(workspace)
    run_git(workspace, "worktree", "add", home / "feature")
    write_files(memory_directory, {"MEMORY.md": f"- {OLD_RULE}\n"})
    commit_files(home / "feature", {"CLAUDE.md": f"- {NEW_RULE}\n"})
    monkeypatch.chdir(home / "feature")
    assert f"worktree {workspace}" in keep_new_rule(exit_code=2)
    run_git(workspace, "merge", "feature")
    keep_new_rule()
    assert OLD_RULE not in (memory_directory / "MEMORY.md").read_text()


@pytest.mark.parametrize(("scope", "is_removed"), [("project", False), ("user", True)])
def test_user_wide_rule_is_removed_only_for_a_user_wide_lesson(home, workspace, scope, is_removed):
    path = write_rules(home / ".claude" / "CLAUDE.md", "Install with npm.")
    (home / "blog").mkdir()
    for directory in (home / "blog", workspace):
        ClaudeCodeThread(directory).add_exchange(LESSON)
        check_commitments(directory, ScriptedInference(MEANINGS))
    change_set = persist_lesson(workspace, scope=scope)
    assert ("with npm" not in path.read_text()) is is_removed
    assert any("stays" in notice.en for notice in change_set.notices) is not is_removed


def test_preference_of_several_repositories_also_reaches_the_user_wide_file(home, workspace):
    path = write_rules(workspace / "CLAUDE.md", "Install with npm.")
    (home / "blog").mkdir()
    for directory in (home / "blog", workspace):
        ClaudeCodeThread(directory).add_exchange(LESSON)
        check_commitments(directory, ScriptedInference(MEANINGS))
    persist_lesson(workspace)
    assert path.read_text() == (home / ".claude" / "CLAUDE.md").read_text() == f"- {LESSON}\n"


def test_overturned_rule_stays_for_a_runtime_that_does_not_load_the_named_file(workspace):
    path = write_rules(workspace / "AGENTS.md", "Install with npm.")
    CodexThread(workspace).add_exchange("Hello.")
    ClaudeCodeThread(workspace).add_exchange(LESSON)
    persist_lesson(workspace, target_path=str(workspace / ".claude" / "rules" / "tools.md"))
    assert path.read_text() == "- Install with npm.\n"


@pytest.mark.parametrize("is_topic_file", [False, True])
def test_lesson_that_replaces_a_conditional_rule_also_loads_always(workspace, memory_directory, is_topic_file):
    path = write_rules(memory_directory / "tools.md" if is_topic_file else workspace / "web/CLAUDE.md", "Use npm.")
    ClaudeCodeThread(workspace).add_exchange(LESSON)
    persist_lesson(workspace)
    assert path.read_text() == (memory_directory / "MEMORY.md").read_text() == f"- {LESSON}\n"


def test_replacement_that_would_cross_a_load_limit_is_refused(workspace):
    path = write_rules(workspace / "AGENTS.md", "x" * 32_740 + ".", "Install with npm.")
    CodexThread(workspace).add_exchange(LESSON)
    with pytest.raises(ThreadkeeperError, match="would not load"):
        persist_lesson(workspace)
    assert LESSON not in path.read_text()


@pytest.mark.parametrize(
    ("complaint", "reply", "promise"),
    [
        (
            "Your analyses are hard to read.",
            "From now on I will lead with the conclusion. I've saved that to AGENTS.md.",
            "lead with the conclusion",
        ),
        ("你的分析太难读了。", "以后我会先给结论，再给细节。已经把这条规则写入 AGENTS.md。", "先给结论"),
    ],
)
def test_lesson_keeps_the_promise_beside_a_failed_save(workspace, complaint, reply, promise):
    thread = ClaudeCodeThread(workspace)
    thread.add_user_message(complaint)
    thread.add_file_write("AGENTS.md", "- Conclusion first.", is_failed=True)
    thread.add_reply(reply)
    [finding] = collect_findings("--no-model")
    assert complaint in finding["details"]["lesson"] and promise in finding["details"]["lesson"]
    assert "AGENTS.md" not in finding["details"]["lesson"]
