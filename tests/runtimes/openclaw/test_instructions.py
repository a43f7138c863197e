from tests.support.instructions import list_loaded_names, list_problems, list_targets, load_files_by_name, write_files

RUNTIME = "openclaw"
LINE = "x" * 99 + "\n"


def test_ordinary_repository_is_not_a_workspace(workspace):
    write_files(workspace, {"AGENTS.md": "Rule.", "MEMORY.md": "Rule."})
    assert list_loaded_names(RUNTIME, workspace) == list_targets(RUNTIME, workspace, "project") == []


def test_memory_is_for_the_owner_and_notes_are_on_demand(home):
    workspace = home / ".openclaw/workspace"
    write_files(workspace, dict.fromkeys(["AGENTS.md", "MEMORY.md", "memory/2026-01-01.md", "TOOLS.md"], "Rule."))
    assert [(file.is_owner_only, file.is_on_demand) for file in load_files_by_name(RUNTIME, workspace).values()] == [
        (False, False),
        (True, False),
        (True, True),
    ]
    assert list_problems(RUNTIME, workspace) == [("disabled", "TOOLS.md", 1, False)]


def test_oversized_files_lose_their_middle(home):
    workspace = home / ".openclaw/workspace"
    write_files(workspace, {"AGENTS.md": LINE * 300, "SOUL.md": LINE * 200, "USER.md": LINE * 60})
    ranges = [file.unloaded_ranges for file in load_files_by_name(RUNTIME, workspace).values()]
    assert ranges == [((91, 270),), (), ((30, 51),)]


def test_agent_settings_name_the_workspace_and_its_total_limit(home, workspace):
    config = "{agents: {defaults: {bootstrapTotalMaxChars: 1000}, entries: {a: {workspace: '~/work/shop'}, b: {},}}}"
    write_files(home, {".openclaw/openclaw.json": config, ".openclaw/workspace-b/AGENTS.md": "Rule."})
    write_files(workspace, {"AGENTS.md": "x" * 1000, "MEMORY.md": LINE * 2})
    assert list_problems(RUNTIME, workspace) == [("limit", "MEMORY.md", 1, True)]
    assert list_loaded_names(RUNTIME, home / ".openclaw/workspace-b") == ["AGENTS.md"]
