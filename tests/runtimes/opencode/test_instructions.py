from tests.support.instructions import list_loaded_names, list_problems, write_files

RUNTIME = "opencode"


def test_first_name_found_applies_to_the_whole_path(home, workspace):
    write_files(home, {".claude/CLAUDE.md": "Rule."})
    write_files(workspace, {"CLAUDE.md": "Use pnpm.", "api/CLAUDE.md": "Rule."})
    assert list_loaded_names(RUNTIME, workspace, workspace / "api") == [
        "~/.claude/CLAUDE.md",
        "api/CLAUDE.md",
        "CLAUDE.md",
    ]
    write_files(home, {".config/opencode/AGENTS.md": "Rule."})
    write_files(workspace, {"AGENTS.md": "Rule."})
    assert list_loaded_names(RUNTIME, workspace, workspace / "api") == ["~/.config/opencode/AGENTS.md", "AGENTS.md"]
    assert list_problems(RUNTIME, workspace) == [("disabled", "CLAUDE.md", 1, True)]


def test_configured_instructions_load_from_inside_the_workspace(home, workspace):
    names = ["a.md", "docs/b.md", "web/src/RULES.md", ".team/deep/c.md"]
    entries = ["a.md", "docs/*.md", "**/RULES.md", ".team/**/*.md", "~/private.md", "https://example.invalid/d.md"]
    write_files(home, {"private.md": "Private."})
    write_files(workspace, {"opencode.json": {"instructions": entries}, **dict.fromkeys(names, "Rule.")})
    assert list_loaded_names(RUNTIME, workspace) == names
