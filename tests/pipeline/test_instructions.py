import subprocess
import sys

import pytest

from tests.support.instructions import build_thread, commit_files, write_files
from threadkeeper.core.paths import shorten_path
from threadkeeper.core.text_files import FileEdit, FileView
from threadkeeper.pipeline.context import Context
from threadkeeper.pipeline.instructions import build_snapshot

CHECK_SCRIPT = """
import sys
from threadkeeper.pipeline.context import Context
from threadkeeper.pipeline.instructions import build_snapshot, collect_configuration_findings
context = Context()
print(len(collect_configuration_findings(context, build_snapshot(context, sys.argv[1], []))))
print(*sorted({"markdown_it", "ruamel.yaml", "subprocess"} & sys.modules.keys()))
"""


def map_runtimes_by_name(workspace, threads=(), files=None):
    snapshot = build_snapshot(Context(), str(workspace), list(threads), files)
    return {shorten_path(file.path, str(workspace)): file.runtimes for file in snapshot.files}


@pytest.mark.parametrize(
    ("name", "expected"),
    [("AGENTS.md", "codex"), ("CLAUDE.md", "claude-code"), ("GEMINI.md", "gemini-cli"), (".cursorrules", "cursor")],
)
def test_workspace_without_threads_is_attributed_to_the_owner_of_its_file(workspace, name, expected):
    write_files(workspace, {name: "Rule."})
    assert map_runtimes_by_name(workspace) == {name: (expected,)}


def test_file_appears_once_with_each_runtime_that_loads_it(workspace):
    write_files(workspace, {"AGENTS.md": "Rule.", "CLAUDE.md": "@AGENTS.md"})
    threads = [build_thread(runtime, workspace) for runtime in ("claude-code", "codex")]
    assert map_runtimes_by_name(workspace, threads) == {
        "AGENTS.md": ("codex", "claude-code"),
        "CLAUDE.md": ("claude-code",),
    }


def test_unused_runtime_contributes_only_the_workspace_files(home, workspace):
    write_files(home, {".codex/AGENTS.md": "Rule.", ".gemini/GEMINI.md": "Rule."})
    write_files(workspace, {"AGENTS.md": "Rule.", "CLAUDE.md": "Other."})
    threads = [build_thread("claude-code", workspace)]
    assert map_runtimes_by_name(workspace, threads) == {"CLAUDE.md": ("claude-code",), "AGENTS.md": ("codex",)}
    assert build_snapshot(Context(), str(workspace), threads).runtimes == ("claude-code",)


def test_launch_directory_of_an_active_thread_is_loaded_even_if_vendored(workspace):
    write_files(workspace, {"vendor/lib/AGENTS.md": "Rule."})
    thread = build_thread("codex", workspace, workspace / "vendor/lib")
    assert map_runtimes_by_name(workspace, [thread]) == {"vendor/lib/AGENTS.md": ("codex",)}
    thread.updated_at = 0
    assert map_runtimes_by_name(workspace, [thread]) == {}


def test_simulated_files_are_found(workspace):
    names = [".claude/rules/a.md", "api/CLAUDE.md"]
    files = FileView(FileEdit(str(workspace / name), None, b"Rule.") for name in names)
    assert list(map_runtimes_by_name(workspace, files=files)) == names


def test_second_check_parses_nothing_and_runs_no_git_command(workspace):
    rule = "---\npaths: [src/**]\n---\nRun `scripts/gone.sh`."
    commit_files(workspace, {".claude/rules/a.md": rule, ".claude/settings.json": "{", "src/a.py": ""})
    command = [sys.executable, "-c", CHECK_SCRIPT, str(workspace)]
    outputs = [subprocess.run(command, capture_output=True, encoding="utf-8").stdout.split() for _ in range(2)]
    assert outputs == [["1", "markdown_it", "subprocess"], ["1"]]
