from pathlib import Path

import pytest

from tests.support.instructions import (
    commit_files,
    list_loaded_names,
    list_problems,
    list_targets,
    load_files_by_name,
    run_git,
    write_files,
)
from threadkeeper.runtimes.claude_code.locations import get_project_directory

RUNTIME = "claude-code"


@pytest.fixture
def memory_directory(workspace):
    return Path(get_project_directory(str(workspace)), "memory")


def test_files_load_from_the_widest_layer_to_the_narrowest(home, workspace, memory_directory):
    write_files(home, dict.fromkeys([".claude/CLAUDE.md", ".claude/rules/a.md", "work/CLAUDE.md"], "Rule."))
    names = ["CLAUDE.md", ".claude/CLAUDE.md", ".claude/rules/deep/b.md", "CLAUDE.local.md", "api/CLAUDE.md"]
    write_files(workspace, dict.fromkeys(names, "Rule."))
    write_files(memory_directory, {"MEMORY.md": "- [Style](style.md)", "style.md": "Rule."})
    files = list(load_files_by_name(RUNTIME, workspace).values())
    assert [(Path(file.path).name, file.layer, file.path_scopes, file.is_on_demand) for file in files] == [
        ("CLAUDE.md", "user", (), False),
        ("a.md", "user", (), False),
        ("CLAUDE.md", "user", (), False),
        ("CLAUDE.md", "project", (), False),
        ("CLAUDE.md", "project", (), False),
        ("b.md", "project", (), False),
        ("CLAUDE.local.md", "local", (), False),
        ("MEMORY.md", "memory", (), False),
        ("style.md", "memory", (), True),
        ("CLAUDE.md", "project", ("api/**",), False),
    ]


def test_rule_globs_are_relative_to_the_directory_of_the_rules(workspace):
    rule = '---\npaths:\n  - "src/*.{ts,tsx}"\n---\nRule.'
    write_files(workspace, {".claude/rules/a.md": rule, "web/.claude/rules/b.md": rule})
    assert [file.path_scopes for file in load_files_by_name(RUNTIME, workspace).values()] == [
        ("src/*.ts", "src/*.tsx"),
        ("web/src/*.ts", "web/src/*.tsx"),
    ]


def test_import_of_a_scoped_rule_loads_for_all_paths(workspace):
    write_files(workspace, {".claude/rules/a.md": "---\npaths: src/**\n---\n@../../b.md", "b.md": "Rule."})
    assert [file.path_scopes for file in load_files_by_name(RUNTIME, workspace).values()] == [("src/**",), ()]


def test_imports_follow_their_importer_and_stop_after_four_hops(workspace):
    chain = {f"docs/{index}.md": f"@{index + 1}.md" for index in range(1, 6)}
    write_files(workspace, {"CLAUDE.md": "@docs/1.md\n@package.json @last.md", "last.md": "@CLAUDE.md", **chain})
    write_files(workspace, {"package.json": "{}"})
    assert list_loaded_names(RUNTIME, workspace) == ["CLAUDE.md", *list(chain)[:4], "last.md"]
    assert list_problems(RUNTIME, workspace) == [("broken-import", "docs/4.md", 1, True)]


@pytest.mark.parametrize(
    "text",
    [
        "`@a.md`",
        "```\n@a.md\n```",
        "<!--\n@a.md\n-->",
        "me@a.md",
        "@types/node",
        "@alice",
        "@/lib/x.ts",
        "@path/to/a.md",
    ],
)
def test_text_that_is_not_an_import_is_not_reported(workspace, text):
    write_files(workspace, {"CLAUDE.md": text})
    assert list_problems(RUNTIME, workspace) == []


@pytest.mark.parametrize(
    ("target", "is_certain"), [("docs/gone.md", True), ("notes.local.md", False), ("style.md，然后", False)]
)
def test_broken_import_is_reported_at_its_line(workspace, target, is_certain):
    write_files(workspace, {"CLAUDE.md": f"```\ncode\n```\nSee @{target}\n", "style.md": "Rule."})
    assert list_problems(RUNTIME, workspace) == [("broken-import", "CLAUDE.md", 4, is_certain)]


def test_project_import_outside_the_workspace_is_not_read_but_a_user_import_is(home, workspace):
    write_files(home, {"private.md": "Private.", "shared.md": "Shared.", ".claude/CLAUDE.md": "@~/shared.md"})
    write_files(workspace, {"CLAUDE.md": "@~/private.md\n@../../private.md"})
    assert list_loaded_names(RUNTIME, workspace) == ["~/.claude/CLAUDE.md", "~/shared.md", "CLAUDE.md"]
    assert list_problems(RUNTIME, workspace) == [("broken-import", "CLAUDE.md", line, False) for line in (1, 2)]


def test_user_file_and_user_rule_directory_may_be_symlinks(home, workspace):
    write_files(home, {"dotfiles/CLAUDE.md": "Rule.", "dotfiles/rules/a.md": "Rule.", ".claude/rules/b.md": "Rule."})
    (home / ".claude/CLAUDE.md").symlink_to(home / "dotfiles/CLAUDE.md")
    (home / ".claude/rules/shared").symlink_to(home / "dotfiles/rules")
    expected = ["~/.claude/CLAUDE.md", "~/.claude/rules/b.md", "~/.claude/rules/shared/a.md"]
    assert list_loaded_names(RUNTIME, workspace) == expected


def test_agents_file_loads_only_as_a_fallback(home, workspace):
    write_files(home, {".claude/CLAUDE.md": "Be brief."})
    write_files(workspace, {"AGENTS.md": "# Rules\n\n- Use pnpm.\n"})
    assert list_loaded_names(RUNTIME, workspace) == ["~/.claude/CLAUDE.md", "AGENTS.md"]
    write_files(workspace, {"CLAUDE.local.md": "Use port 4000."})
    assert list_loaded_names(RUNTIME, workspace) == ["~/.claude/CLAUDE.md", "CLAUDE.local.md"]
    assert list_problems(RUNTIME, workspace) == [("disabled", "AGENTS.md", 3, True)]


@pytest.mark.parametrize(
    ("claude_text", "agents_text"),
    [
        ("@AGENTS.md", "- Use pnpm."),
        ("Read [the rules](AGENTS.md) first.", "- Use pnpm."),
        ("# Claude\n* Use pnpm.\n* Be brief.", "# Agents\n- Use pnpm."),
        ("- Use pnpm.", "See CLAUDE.md."),
        ("- Use pnpm.", ""),
    ],
)
def test_intentionally_disabled_agents_file_is_not_reported(workspace, claude_text, agents_text):
    write_files(workspace, {"CLAUDE.md": claude_text, "AGENTS.md": agents_text})
    assert list_problems(RUNTIME, workspace) == []


def test_symlink_to_agents_file_is_one_file(workspace):
    write_files(workspace, {"AGENTS.md": "Rule."})
    (workspace / "CLAUDE.md").symlink_to("AGENTS.md")
    assert list_loaded_names(RUNTIME, workspace) == ["AGENTS.md"]
    assert list_problems(RUNTIME, workspace) == []


def test_excluded_files_do_not_load(workspace):
    settings = {"claudeMdExcludes": ["**/legacy/**", str(workspace / "b.md")]}
    files = {
        "CLAUDE.md": "@b.md",
        "b.md": "Rule.",
        "legacy/CLAUDE.md": "Rule.",
        ".claude/settings.local.json": settings,
    }
    write_files(workspace, files)
    assert list_loaded_names(RUNTIME, workspace) == ["CLAUDE.md"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("- Rule.\n" * 200 + "\n\n", ()),
        ("- Rule.\r\n" * 203, ((201, 203),)),
        (("长" * 999 + "\n") * 30, ((26, 30),)),
    ],
    ids=["full", "lines", "characters"],
)
def test_memory_index_is_cut_at_its_limits(workspace, memory_directory, text, expected):
    write_files(memory_directory, {"MEMORY.md": text})
    (index,) = load_files_by_name(RUNTIME, workspace).values()
    assert index.unloaded_ranges == expected
    assert [problem[2] for problem in list_problems(RUNTIME, workspace)] == [first for first, _ in expected]


def test_broken_memory_link_is_reported(workspace, memory_directory):
    index = "- [A](a.md)\n- [B](gone.md)\n- [Web](https://example.invalid/c.md)\n- [Docs](docs/d.md)"
    write_files(memory_directory, {"MEMORY.md": index, "a.md": "Rule."})
    write_files(workspace, {"docs/d.md": "Text."})
    assert [(cause, line) for cause, _, line, _ in list_problems(RUNTIME, workspace)] == [("broken-link", 2)]


def test_only_the_user_can_move_memory_out_of_the_workspace(home, workspace):
    settings = {"autoMemoryDirectory": "~/notes"}
    write_files(home, {"notes/MEMORY.md": "Rule.", ".claude/settings.json": settings})
    assert list_loaded_names(RUNTIME, workspace) == ["~/notes/MEMORY.md"]
    write_files(home, {".claude/settings.json": {}})
    write_files(workspace, {".claude/settings.local.json": settings})
    assert list_loaded_names(RUNTIME, workspace) == []


def test_local_settings_of_the_main_worktree_apply_unless_a_value_is_invalid(home, workspace):
    commit_files(workspace, {"CLAUDE.md": "Rule."})
    run_git(workspace, "worktree", "add", home / "linked")
    settings = {"claudeMdExcludes": ["**/CLAUDE.md"]}
    write_files(workspace, {".claude/settings.local.json": settings})
    assert list_loaded_names(RUNTIME, home / "linked") == []
    write_files(workspace, {".claude/settings.local.json": settings | {"cleanupPeriodDays": 0}})
    assert list_loaded_names(RUNTIME, home / "linked") == ["CLAUDE.md"]


def test_project_target_is_shared_by_worktrees(home, workspace, memory_directory):
    commit_files(workspace)
    run_git(workspace, "worktree", "add", home / "linked")
    assert list_targets(RUNTIME, home / "linked", "project") == [str(memory_directory / "MEMORY.md")]


def test_nested_worktree_loads_only_the_private_file_of_the_main_worktree(workspace):
    commit_files(workspace, {"CLAUDE.md": "Rule."})
    write_files(workspace, {"CLAUDE.local.md": "Rule."})
    run_git(workspace, "worktree", "add", linked := workspace / ".claude/worktrees/a")
    assert list_loaded_names(RUNTIME, linked) == ["~/work/shop/CLAUDE.local.md", "CLAUDE.md"]


def test_project_target_never_disables_the_agents_file(workspace):
    write_files(workspace, {"AGENTS.md": "Rule.", ".claude/settings.json": {"autoMemoryEnabled": False}})
    assert list_targets(RUNTIME, workspace, "project") == [str(workspace / ".claude/rules/personal.local.md")]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, "CLAUDE.md"),
        ({"AGENTS.md": "Rule."}, "AGENTS.md"),
        ({"AGENTS.md": "Rule.", "CLAUDE.md": "@AGENTS.md"}, "AGENTS.md"),
        ({"AGENTS.md": "Rule.", ".claude/CLAUDE.md": "Other."}, ".claude/CLAUDE.md"),
    ],
)
def test_team_target_is_the_file_in_use(workspace, files, expected):
    write_files(workspace, files)
    assert list_targets(RUNTIME, workspace, "team")[0] == str(workspace / expected)
