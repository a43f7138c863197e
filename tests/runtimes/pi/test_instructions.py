from tests.support.instructions import list_loaded_names, list_problems, write_files


def test_one_file_loads_from_each_ancestor_and_none_from_below(home, workspace):
    user_names = [".pi/agent/APPEND_SYSTEM.md", ".pi/agent/AGENTS.md", "work/CLAUDE.md"]
    write_files(home, dict.fromkeys(user_names, "Rule."))
    write_files(workspace, {"AGENTS.md": "Rule.", "CLAUDE.md": "Use pnpm.", "api/AGENTS.md": "Rule."})
    assert list_loaded_names("pi", workspace) == [*(f"~/{name}" for name in user_names), "AGENTS.md"]
    assert list_problems("pi", workspace) == [("disabled", "CLAUDE.md", 1, True)]


def test_project_prompt_replaces_the_user_prompt(home, workspace):
    write_files(home, {".pi/agent/APPEND_SYSTEM.md": "Rule."})
    write_files(workspace, {".pi/APPEND_SYSTEM.md": "Rule."})
    assert list_loaded_names("pi", workspace) == [".pi/APPEND_SYSTEM.md"]
