"""Compares the lines that an adapter says will load with those that reach the model."""

import re
from pathlib import Path

import pytest

from tests.live.mock_server import Reply
from tests.support.instructions import commit_files, load_instructions, run_git, write_files
from threadkeeper.runtimes.claude_code.locations import get_project_directory

pytestmark = pytest.mark.live

MARKER_PATTERN = r"MARK\[[^\]\n]+\]"


def write_marked_files(directory, *names, texts=None):
    """Each file ends with a marker that holds its name."""
    contents = dict.fromkeys(names, "") | (texts or {})
    write_files(directory, {name: f"{text}\nMARK[{directory.name}/{name}]\n" for name, text in contents.items()})


def build_marked_lines(name, count, padding=0):
    return "".join(f"{'规' * padding} MARK[{name} {number}]\n" for number in range(count))


def assert_same_markers(driver, workspace, *replies, scoped_to=()):
    expected = {
        marker
        for file in load_instructions(driver.runtime, workspace, driver.workspace).files
        if not file.is_on_demand and (not file.path_scopes or set(scoped_to).intersection(file.path_scopes))
        for number, line in enumerate(file.text.split("\n"), 1)
        if not any(first <= number <= last for first, last in file.unloaded_ranges)
        for marker in re.findall(MARKER_PATTERN, line)
    }
    assert expected
    # Claude Code's truncation notice quotes the first line that was cut.
    text = re.sub(r"starting at line \d+ \(.*?\)", "", driver.run_turn("hello", *replies).request.text)
    assert set(re.findall(MARKER_PATTERN, text)) == expected


def build_read_call(path):
    path.write_text("content", encoding="utf-8")
    return Reply(tool_call=("Read", {"file_path": str(path)}))


def test_claude_code_loads_layers_imports_rules_and_memory(claude_code, home, workspace):
    write_marked_files(
        home, ".claude/rules/a.md", "shared.md", "work/CLAUDE.md", texts={".claude/CLAUDE.md": "@~/shared.md"}
    )
    texts = {f"docs/{index}.md": f"@{index + 1}.md" for index in range(1, 6)} | {
        "CLAUDE.md": "@docs/1.md `@code.md` **@bold.md** @period.md. (@parenthesis.md) @fragment.md#a @a\\ b.md",
        ".claude/rules/api.md": "---\npaths: api/*.{py,pyi}, lib/**\n---",
        ".claude/rules/any.md": "---\npaths:\n  - '*.py'\n---",
        ".claude/rules/web.md": "---\npaths:\n  - web/**\n---\n@../../scoped.md",
        "scoped.md": "",
        ".claude/rules/cursor.md": "---\nglobs: web/**\n---",
    }
    names = ["AGENTS.md", ".claude/CLAUDE.md", "CLAUDE.local.md", ".claude/rules/personal.local.md", "a b.md"]
    names += ["code.md", "bold.md", "period.md", "parenthesis.md", "fragment.md", ".claude/rules/excluded.md"]
    write_marked_files(workspace, *names, "api/CLAUDE.md", "api/v1/AGENTS.md", "web/CLAUDE.md", texts=texts)
    write_files(workspace, {".claude/settings.json": {"claudeMdExcludes": ["**/excluded.md"]}})
    memory = {"MEMORY.md": build_marked_lines("memory", 205), "topic.md": "MARK[topic]"}
    write_files(Path(get_project_directory(str(workspace)), "memory"), memory)
    calls = [build_read_call(workspace / name) for name in ("api/a.py", "api/v1/a.py")]
    assert_same_markers(claude_code, workspace, *calls, scoped_to=["api/**", "api/v1/**", "api/*.py", "**/*.py"])


@pytest.mark.parametrize("other_name", ["unrelated.md", "CLAUDE.local.md", "../CLAUDE.md", "api/CLAUDE.md"])
def test_claude_code_falls_back_to_agents_files(claude_code, home, workspace, other_name):
    write_marked_files(home, ".claude/CLAUDE.md", "work/AGENTS.md", ".claude/AGENTS.md")
    names = ["AGENTS.md", ".claude/AGENTS.md", "api/AGENTS.md", ".claude/rules/a.md", "imported.md", other_name]
    write_marked_files(workspace, *names, texts={"AGENTS.md": "@imported.md"})
    assert_same_markers(claude_code, workspace, build_read_call(workspace / "api/a.py"), scoped_to=["api/**"])


def test_claude_code_in_a_nested_worktree(claude_code, workspace):
    commit_files(workspace, {"CLAUDE.md": "MARK[committed]"})
    claude_code.workspace = workspace / ".claude/worktrees/a"
    run_git(workspace, "worktree", "add", claude_code.workspace)
    write_marked_files(workspace, "CLAUDE.md", "CLAUDE.local.md", ".claude/rules/a.md")
    memory = {"MEMORY.md": build_marked_lines("memory", 100, padding=300)}
    write_files(Path(get_project_directory(str(workspace)), "memory"), memory)
    assert_same_markers(claude_code, claude_code.workspace)


def test_codex_loads_one_file_per_directory_within_its_budget(codex, home, workspace):
    write_marked_files(home, ".codex/AGENTS.md", ".codex/AGENTS.override.md", "work/AGENTS.md")
    texts = {"AGENTS.md": "@imported.md\n" + build_marked_lines("root", 60, padding=100)}
    texts["api/v1/AGENTS.md"] = build_marked_lines("deep", 60, padding=100)
    names = ["CLAUDE.md", "imported.md", "api/AGENTS.md", "api/AGENTS.override.md", "web/AGENTS.md"]
    write_marked_files(workspace, *names, texts=texts)
    codex.workspace = workspace / "api/v1"
    assert_same_markers(codex, workspace, scoped_to=["api/**", "api/v1/**"])
