from tests.support.instructions import list_loaded_names, list_problems, list_targets, load_files_by_name, write_files

RUNTIME = "codex"


def write_trust_level(home, workspace, level):
    write_files(home, {".codex/config.toml": f"[projects.'{workspace}']\ntrust_level = '{level}'"})


def test_one_file_loads_from_each_directory_below_the_git_root(home, workspace):
    write_files(home, {".codex/AGENTS.md": "Rule.", ".codex/AGENTS.override.md": "\n", "work/AGENTS.md": "Rule."})
    names = ["AGENTS.md", "CLAUDE.md", "b.md", ".codex/AGENTS.md", "api/AGENTS.md", "api/AGENTS.override.md"]
    write_files(workspace, dict.fromkeys(names, "@b.md"))
    files = load_files_by_name(RUNTIME, workspace, workspace / "api")
    assert [(name, file.layer, file.path_scopes) for name, file in files.items()] == [
        ("~/.codex/AGENTS.md", "user", ()),
        ("AGENTS.md", "project", ()),
        ("api/AGENTS.override.md", "local", ("api/**",)),
    ]


def test_empty_override_that_hides_rules_is_a_certain_problem(workspace):
    write_files(workspace, {"AGENTS.md": "Use pnpm.", "AGENTS.override.md": ""})
    assert list_problems(RUNTIME, workspace) == [("disabled", "AGENTS.md", 1, True)]
    write_files(workspace, {"AGENTS.override.md": "Use npm."})
    assert list_problems(RUNTIME, workspace) == [("disabled", "AGENTS.md", 1, False)]


def test_byte_budget_is_spent_from_the_root_down(home, workspace):
    write_files(home, {".codex/config.toml": "project_doc_max_bytes = 40", ".codex/AGENTS.md": "Rule.\n" * 99})
    write_files(workspace, {"AGENTS.md": "规则。\n" * 2, "a/AGENTS.md": "规则。\n" * 4, "b/AGENTS.md": "规则。\n" * 2})
    ranges = [file.unloaded_ranges for file in load_files_by_name(RUNTIME, workspace).values()]
    assert ranges == [(), (), ((3, 4),), ()]
    assert list_problems(RUNTIME, workspace) == [("limit", "a/AGENTS.md", 3, False)]


def test_project_config_applies_only_when_trusted(home, workspace):
    write_files(workspace, {".codex/config.toml": "project_doc_fallback_filenames = ['TEAM.md']", "TEAM.md": "Rule."})
    assert list_loaded_names(RUNTIME, workspace) == []
    write_trust_level(home, workspace, "trusted")
    assert list_loaded_names(RUNTIME, workspace) == ["TEAM.md"]
    assert list_targets(RUNTIME, workspace, "team") == [str(workspace / "TEAM.md")]


def test_untrusted_project_loses_its_files(home, workspace):
    write_files(workspace, {"AGENTS.md": "Rule."})
    write_trust_level(home, workspace, "untrusted")
    assert list_loaded_names(RUNTIME, workspace) == []
    assert list_problems(RUNTIME, workspace) == [("disabled", "AGENTS.md", 1, False)]


def test_memory_summary_loads_only_with_the_feature(home, workspace):
    write_files(home, {".codex/memories/memory_summary.md": ("x" * 99 + "\n") * 120})
    assert list_loaded_names(RUNTIME, workspace) == []
    write_files(home, {".codex/config.toml": "features.memories = true"})
    assert [file.unloaded_ranges for file in load_files_by_name(RUNTIME, workspace).values()] == [((51, 70),)]


def test_there_is_no_private_project_target(workspace):
    assert list_targets(RUNTIME, workspace, "project") == []
