from tests.support.instructions import list_loaded_names, list_targets, write_files

RUNTIME = "gemini-cli"


def test_global_memory_project_and_nested_files_load(home, workspace):
    write_files(home, {".gemini/projects.json": {"projects": {str(workspace): "shop"}}})
    write_files(
        home, dict.fromkeys([".gemini/GEMINI.md", ".gemini/tmp/shop/memory/MEMORY.md", "work/GEMINI.md"], "Rule.")
    )
    write_files(workspace, {"GEMINI.md": "@./a.md", "a.md": "Rule.", "AGENTS.md": "Rule.", "api/GEMINI.md": "Rule."})
    memory_name = ".gemini/tmp/shop/memory/MEMORY.md"
    expected = ["~/.gemini/GEMINI.md", f"~/{memory_name}", "GEMINI.md", "a.md", "api/GEMINI.md"]
    assert list_loaded_names(RUNTIME, workspace) == expected
    assert list_targets(RUNTIME, workspace, "project") == [str(home / memory_name)]


def test_configured_names_load_beside_the_default_and_reach_no_other_user_file(home, workspace):
    settings = {"context": {"fileName": ["AGENTS.md", "../private.md", "other.json"]}}
    write_files(home, {"private.md": "Private.", ".gemini/other.json": "{}"})
    write_files(workspace, {".gemini/settings.json": settings, "AGENTS.md": "Rule.", "GEMINI.md": "Rule."})
    assert list_loaded_names(RUNTIME, workspace) == ["AGENTS.md", "GEMINI.md"]
