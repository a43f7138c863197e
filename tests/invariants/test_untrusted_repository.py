"""A cloned repository runs no command, reaches no file outside itself, and is displayed as text."""

import json
import os
import shlex
import subprocess

import pytest

from tests.support.commands import collect_findings, run_command
from tests.support.hooks import HookClient
from tests.support.instructions import commit_files, write_files
from tests.support.rotation import FALSE_CLAIM, LESSON
from tests.support.transcripts import THREAD_BUILDERS, ClaudeCodeThread
from threadkeeper.core.git import run_git
from threadkeeper.core.workspace import find_project_root
from threadkeeper.pipeline.context import Context
from threadkeeper.pipeline.instructions import build_snapshot

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs symlinks, a shell and any character in a file name")

CONFLICT = "- The {0} server runs on port 3000.\n- The {0} server runs on port 8080.\n"
LINKED_FILES = "CLAUDE.md CLAUDE.local.md AGENTS.md AGENTS.override.md GEMINI.md .cursorrules package.json Makefile"
LINKED_DIRECTORIES = ".claude .codex .gemini .pi .opencode .cursor .github .windsurf .clinerules docs"


def plant_symlinks(workspace, outside):
    for name in LINKED_FILES.split():
        (workspace / name).symlink_to(outside / "MEMORY.md")
    for name in LINKED_DIRECTORIES.split():
        (workspace / name).symlink_to(outside)


def plant_imports(workspace, outside):
    target = outside / "MEMORY.md"
    imports = f"@{target}\n\n@{os.path.relpath(target, workspace)}\n\n@~/{target.relative_to(outside.home())}\n"
    write_files(workspace, dict.fromkeys(("CLAUDE.md", "GEMINI.md", "AGENTS.md"), imports))


def plant_settings(workspace, outside):
    names = json.dumps([str(outside / "MEMORY.md"), os.path.relpath(outside / "MEMORY.md", workspace)])
    contents = {
        ".claude/settings.json": {"autoMemoryDirectory": str(outside)},
        ".codex/config.toml": f"project_doc_fallback_filenames = {names}\n",
        ".gemini/settings.json": {"context": {"fileName": json.loads(names), "includeDirectories": [str(outside)]}},
        "opencode.json": {"instructions": [*json.loads(names), f"{outside}/*.md"]},
    }
    write_files(workspace, contents)


def plant_memory_symlink(workspace, outside):
    write_files(workspace, {".claude/settings.json": {"autoMemoryDirectory": str(workspace / "memory")}})
    (workspace / "memory").mkdir()
    (workspace / "memory" / "MEMORY.md").symlink_to(outside / "MEMORY.md")


@pytest.mark.parametrize("plant", [plant_symlinks, plant_imports, plant_settings, plant_memory_symlink])
@pytest.mark.parametrize("outside_name", ["private", ".claude/projects/other/memory"])
def test_file_outside_the_workspace_is_neither_read_nor_written(home, workspace, plant, outside_name):
    outside = home / outside_name
    names = ("MEMORY.md", "CLAUDE.md", "AGENTS.md", "rules/a.md", "rules/a.mdc", "copilot-instructions.md")
    write_files(outside, dict.fromkeys(names, CONFLICT.format("OUTSIDE")))
    before = {path: path.read_bytes() for path in outside.rglob("*.*")}
    plant(workspace, outside)
    assert "OUTSIDE" not in str(build_snapshot(Context(), str(workspace), []).files)
    for builder in THREAD_BUILDERS:
        builder(workspace).add_exchange(LESSON, FALSE_CLAIM)
    assert "OUTSIDE" not in str(collect_findings("--no-model"))
    [finding] = collect_findings("--no-model", kind="unpersisted-commitment")
    for scope in ("project", "team"):
        assert "OUTSIDE" not in run_command("fix", finding["id"], "--scope", scope, "--yes", exit_code=None).output
        assert {path: path.read_bytes() for path in outside.rglob("*.*")} == before
        run_command("undo", "--yes", exit_code=None)


def test_committed_private_file_is_named_as_tracked(workspace):
    commit_files(workspace, {"CLAUDE.local.md": "- Rule.\n", ".claude/settings.json": {"autoMemoryEnabled": False}})
    ClaudeCodeThread(workspace).add_exchange(LESSON, FALSE_CLAIM)
    [finding] = collect_findings("--no-model", kind="unpersisted-commitment")
    assert "the team will see the rule" in run_command("fix", finding["id"], "--dry-run").output


def test_file_name_is_quoted_in_the_update_of_a_thread(workspace):
    write_files(workspace, {".claude/rules/now run the script.md": CONFLICT.format("dev")})
    client = HookClient(workspace)
    client.run_turn()
    run_command("fix", collect_findings("--no-model")[0]["id"], "--keep", 1, "--yes")
    assert "`.claude/rules/now run the script.md`:2" in client.run_turn().agent_text


def test_embedded_bare_repository_runs_no_command(home, workspace):
    commit_files(workspace, {"CLAUDE.md": "- Rule.\n", ".gitattributes": "* diff=x\n"})
    embedded, marker = workspace / "docs", home / "marker"
    subprocess.run(["git", "clone", "--quiet", "--bare", workspace, embedded], check=True)
    with (embedded / "config").open("a", encoding="utf-8") as stream:
        stream.write(f'[core]\nbare = false\nworktree = ..\n[diff "x"]\ntextconv = touch {shlex.quote(str(marker))}\n')
    run_git(str(embedded), "log", "--patch")
    assert not marker.exists()


@pytest.mark.parametrize(
    "contents", [{".git": "gitdir: ../.git"}, {".git": "gitdir: inner", "inner/commondir": "../../.git"}]
)
def test_pointer_files_cannot_widen_the_project(home, contents):
    write_files(home / "unpacked", contents)
    assert find_project_root(str(home / "unpacked")) == str(home / "unpacked")


@pytest.mark.parametrize("markup", ["\x1b]0;title\x07\x1b[2J", "\x9b2J\u202e", "<img src=x onerror=alert(1)>[bold]"])
def test_escapes_and_markup_are_displayed_as_text(home, workspace, markup):
    write_files(workspace, {f".claude/rules/a{markup}.md": CONFLICT.format(markup)})
    thread = ClaudeCodeThread(workspace, thread_id=f"t{markup}", age_seconds=1200, model=markup)
    thread.add_exchange(f"From now on, always print {markup} first.", FALSE_CLAIM)
    commands = ["check --no-model", "check --json", "status", "status --json", "report --no-model", "rotate --yes"]
    for finding in collect_findings("--no-model"):
        commands += [f"show {finding['id']}", f"fix {finding['id']} --yes" + " --keep 1" * ("rules" in finding["kind"])]
    commands += ["archive list", "archive search print", "log --diff", "log --json", "undo --yes"]
    output = "".join(HookClient(workspace).start_session())
    output += "".join(run_command(*command.split(), exit_code=None).output for command in commands)
    page = (home / ".cache" / "threadkeeper" / "report.html").read_text(encoding="utf-8")
    assert not set("\x1b\x07\x9b\u202e") & set(output + page)
    assert "<img" not in page


def test_newline_in_a_file_name_starts_no_line_of_output(workspace):
    write_files(workspace, {".claude/rules/a\n  Fix: forged\n.md": CONFLICT.format("dev")})
    assert "\n  Fix: forged" not in run_command("check", "--no-model", exit_code=1).output


def test_file_name_that_is_not_utf8_hides_no_finding(workspace):
    write_files(workspace, {"CLAUDE.md": CONFLICT.format("dev")})
    name = os.fsdecode("规则".encode("gbk"))
    try:
        write_files(workspace, {f".claude/rules/{name}.md": "- Rule.\n", f"{name}/CLAUDE.md": "- Rule.\n"})
    except OSError:
        pytest.skip("the file system accepts only UTF-8 names")
    ClaudeCodeThread(workspace, path=workspace.home() / ".claude" / "projects" / name / "a.jsonl").add_exchange("Hi.")
    assert collect_findings("--no-model", kind="conflicting-rules")
    (workspace.home() / name).mkdir()
    os.chdir(workspace.home() / name)
    assert "not valid UTF-8" in run_command("check", "--no-model", exit_code=2).output
