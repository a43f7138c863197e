"""A repository cannot make Windows connect to a host.

A local directory stands for the share. Its path with two leading slashes is a UNC path by the rules of Windows, and is
still that directory on a POSIX system, where each access to it can be recorded.
"""

import builtins
import json
import os
import traceback

import pytest

from tests.support.commands import run_command
from tests.support.hooks import HookClient
from tests.support.instructions import commit_files, write_files
from tests.support.rotation import FALSE_CLAIM, LESSON
from tests.support.transcripts import THREAD_BUILDERS, ClaudeCodeThread
from threadkeeper.core import network_paths
from threadkeeper.pipeline.context import Context
from threadkeeper.worker.scans import run_scan_job

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the simulated share needs POSIX path resolution")

TOP_LEVEL_LINKS = (
    "CLAUDE.md CLAUDE.local.md AGENTS.md GEMINI.md SOUL.md .cursorrules package.json Makefile .gitignore opencode.json "
    ".claude .codex .gemini .pi .opencode .cursor .github .windsurf .clinerules"
)
NESTED_LINKS = (
    ".claude/settings.json .claude/rules/a.md .claude/rules/linked .claude/rules/deep/b.md .codex/hooks.json "
    ".codex/rules/a.rules .cursor/rules/a.mdc .pi/settings.json api/CLAUDE.md api/AGENTS.md api/.threadkeeper.yaml docs"
)


@pytest.fixture
def share(home, monkeypatch):
    monkeypatch.setattr(network_paths, "HAS_UNC_PATHS", True)
    write_files(home / "share", {"a.md": "- Rule.\n"})
    return f"/{home}/share"


def record_accesses(monkeypatch, directory):
    """Return a list that receives the call stack of each access below `directory`."""
    accesses, is_resolving = [], False

    def wrap_function(function, follows_links):
        def record_call(path=".", *arguments, **options):
            nonlocal is_resolving
            if not is_resolving and isinstance(path, str | os.PathLike):
                is_resolving = True
                is_followed = follows_links and options.get("follow_symlinks", True)
                resolved = os.path.realpath(path if is_followed else os.path.dirname(path))
                is_resolving = False
                if resolved.startswith(directory):
                    accesses.append(f"{path}\n{''.join(traceback.format_stack(limit=7))}")
            return function(path, *arguments, **options)

        return record_call

    following = [(os, "stat"), (os, "scandir"), (os, "access"), (os.path, "realpath"), (builtins, "open")]
    for module, name in (*following, (os, "lstat"), (os, "readlink")):
        monkeypatch.setattr(module, name, wrap_function(getattr(module, name), (module, name) in following))
    return accesses


def create_links(workspace, names, target):
    for name in names.split():
        (workspace / name).parent.mkdir(parents=True, exist_ok=True)
        (workspace / name).symlink_to(target)


def plant_top_level_links(workspace, share):
    create_links(workspace, TOP_LEVEL_LINKS, share)


def plant_nested_links(workspace, share):
    create_links(workspace, NESTED_LINKS, share)
    create_links(workspace, "GEMINI.md", "docs/a.md")
    rules = "@docs/a.md\n\n- Read `docs/a.md` first.\n"
    commit_files(
        workspace, {"CLAUDE.md": rules, "opencode.json": {"instructions": ["*/a.md", "docs/*.md", ".claude/**"]}}
    )


def plant_config_link(workspace, share):
    create_links(workspace, ".threadkeeper.yaml", f"{share}/a.md")


def plant_imports(workspace, share):
    write_files(workspace, dict.fromkeys(("CLAUDE.md", "GEMINI.md"), f"@{share}/a.md\n\n@{share}/a.md。\n"))


def plant_settings(workspace, share):
    contents = {
        ".claude/settings.json": {"autoMemoryDirectory": share},
        ".codex/config.toml": f"project_doc_fallback_filenames = ['{share}/a.md']\n",
        "opencode.json": {"instructions": [f"{share}/a.md", f"{share}/*.md"]},
        "api/.git": f"gitdir: {share}",
    }
    write_files(workspace, contents)
    write_files(workspace.home(), {".codex/config.toml": f"[projects.'{workspace}']\ntrust_level = 'trusted'\n"})


def plant_remote_thread(workspace, share):
    write_files(workspace, {".threadkeeper.yaml": f"threads: [{{runtime: claude-code, path: {share}/a.md}}]"})


def plant_thread_with_remote_paths(workspace, share):
    thread = ClaudeCodeThread(share, path=workspace / "thread.jsonl")
    thread.add_user_message(LESSON)
    thread.add_file_write("CLAUDE.md", LESSON)
    thread.add_reply(FALSE_CLAIM)
    write_files(workspace, {".threadkeeper.yaml": "threads: [{runtime: claude-code, path: thread.jsonl}]"})


@pytest.mark.parametrize(
    "plant",
    [
        plant_top_level_links,
        plant_nested_links,
        plant_config_link,
        plant_imports,
        plant_settings,
        plant_remote_thread,
        plant_thread_with_remote_paths,
    ],
)
def test_repository_causes_no_access_to_a_share(workspace, share, monkeypatch, plant):
    plant(workspace, share)
    for builder in THREAD_BUILDERS:
        builder(workspace).add_exchange(LESSON, FALSE_CLAIM)
    with monkeypatch.context() as patch:
        accesses = record_accesses(patch, share[1:])
        result = run_command("check", "--no-model", "--json", exit_code=None)
        assert result.exit_code == 1 or "outside the workspace" in result.output
        for finding in json.loads(result.stdout)["findings"] if result.exit_code == 1 else ():
            run_command("fix", finding["id"], "--dry-run", exit_code=None)
        run_command("status", *workspace.glob("api"), exit_code=None)
        HookClient(workspace).start_session()
        run_scan_job(Context(), {"workspaces": [str(workspace)]})
    assert not accesses, accesses[0]


@pytest.mark.parametrize(
    ("path", "is_remote"),
    [
        (r"\\host\share\a.md", True),
        ("//host/share/a.md", True),
        (r"\\?\UNC\host\share\a.md", True),
        (r"\??\UNC\host\share\a.md", True),
        (r"\\.\GLOBALROOT\Device\Mup\host\share", True),
        (r"\\?\C:\work\a.md", False),
        (r"C:\work\a.md", False),
        (r"\\?\UNC\NAS\home\other.md", False),
    ],
)
def test_share_of_the_workspace_and_local_drives_are_not_remote(share, path, is_remote):
    assert network_paths.is_remote_path(path, (r"\\nas\home\shop",)) == is_remote
