"""Every operation that changes a user's file or data, with the home directory that it needs.

A scenario function takes the workspace and a MonkeyPatch, builds the state that `undo` must return to, and returns
a Scenario.
"""

import json
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from tests.support.bridge import STORE_CONFIG, Bridge
from tests.support.commands import collect_findings, run_command
from tests.support.config import write_user_config
from tests.support.gemini_cli import GeminiThread
from tests.support.hooks import HookClient
from tests.support.memory import add_thread, install_inference, list_notes, run_memory
from tests.support.openclaw import OpenClawFileThread
from tests.support.pi import PiThread
from tests.support.rotation import create_thread
from tests.support.transcripts import ClaudeCodeThread, CodexThread
from threadkeeper.core.config_files import load_user_config
from threadkeeper.runtimes.bridges.store import list_bridge_bookmarks
from threadkeeper.runtimes.registry import load_bookmark_module
from threadkeeper.worker import main as worker_main

WORKER = ("worker",)
OLD_RULE, NEW_RULE = "- The dev server runs on port 3000.\r\n", "- The dev server runs on port 8080.\r\n"
OTHER_RULE = "- Prices are in cents.\r\n"
RULES_BY_KIND = {
    "superseded-rule": f"{OLD_RULE}{OTHER_RULE}\r\n## Update, 2026-09-14\r\n\r\n{NEW_RULE}",
    "conflicting-rules": f"{OLD_RULE}{OTHER_RULE}{NEW_RULE}",
    "duplicate-rule": f"{OLD_RULE}{OTHER_RULE}{OLD_RULE}",
    "expired-rule": f"{OTHER_RULE}- Until 2020-01-31, do not deploy on weekdays.\r\n",
    "stale-reference": f"{OTHER_RULE}- Always run `scripts/release.sh` before a release.\r\n",
}
CLAUDE_SETTINGS = '{\r\n\t"model": "opus",\r\n\t"permissions": {"allow": []}\r\n}'


class Scenario(NamedTuple):
    arguments: tuple
    """The command line into which faults are injected, or WORKER."""
    prepare: Callable = lambda: None
    """Runs first, without faults. Its changes are undone too."""
    read_bookmark: Callable = lambda: None
    reports_outcome: bool = False
    """The user has requested the worker's job, and expects a message about it."""
    is_undoable: bool = True
    """Otherwise, repeating the command must reach the state that an undisturbed run reaches."""


def run_operation(arguments):
    """Return the exit code and the output of a command, or of a worker that does not wait for later jobs."""
    if arguments != WORKER:
        result = run_command(*arguments, exit_code=None)
        return result.exit_code, result.output
    sys.argv, worker_main.WAIT_HORIZON_SECONDS = ["worker"], 0
    worker_main.NICE_INCREMENT = 0
    try:
        worker_main.main()
    except KeyboardInterrupt:
        return 130, ""
    return 0, ""


def find_id(kind):
    return collect_findings("--no-model", kind=kind)[0]["id"]


def write_rules(workspace, kind):
    (workspace / "CLAUDE.md").write_bytes(f"\ufeff# 商店\r\n\r\n{RULES_BY_KIND[kind]}".encode())
    return find_id(kind)


def build_rule_fix(kind, *options):
    return lambda workspace, _: Scenario(("fix", write_rules(workspace, kind), "--yes", *options))


def build_stale_reference_fix(workspace, _):
    (workspace / "scripts").mkdir()
    (workspace / "scripts" / "release.sh").write_bytes(b"true\n")
    run_git("add", ".")
    run_git("commit", "--quiet", "--message", "Add")
    run_git("mv", "scripts/release.sh", "scripts/publish.sh")
    run_git("commit", "--quiet", "--message", "Rename")
    return Scenario(("fix", write_rules(workspace, "stale-reference"), "--yes"))


def run_git(*arguments):
    subprocess.run(["git", *arguments], check=True)


def build_persistence(scope):
    def build_scenario(workspace, _):
        (workspace / "CLAUDE.md").write_bytes(OTHER_RULE.encode())
        create_thread(workspace)
        return Scenario(("fix", find_id("unpersisted-commitment"), "--scope", scope, "--yes"))

    return build_scenario


def build_dismissal(workspace, _):
    create_thread(workspace)
    return Scenario(("dismiss", write_rules(workspace, "expired-rule"), find_id("unpersisted-commitment")))


def read_runtime_bookmark(thread, bookmark_key=None):
    module = load_bookmark_module(thread.runtime)
    return lambda: module.get_bookmarked_thread_id(str(thread.workspace), bookmark_key)


def build_rotation(builder):
    def build_scenario(workspace, _):
        thread = create_thread(workspace, builder)
        read_bookmark = read_runtime_bookmark(thread, getattr(thread, "key", None))
        return Scenario(("rotate", thread.id, "--yes"), read_bookmark=read_bookmark)

    return build_scenario


def build_openclaw_rotation(workspace, monkeypatch):
    scenario = build_rotation(OpenClawFileThread)(workspace, monkeypatch)
    run_command("install", "openclaw", "--yes")
    return scenario


def build_size_fix(workspace, _):
    write_user_config("thresholds: {thread_size_mb: 0.001}")
    thread = create_thread(workspace)
    return Scenario(("fix", find_id("thread-size"), "--yes"), read_bookmark=read_runtime_bookmark(thread))


def read_bridge_bookmark():
    errors = []
    bookmarks = list_bridge_bookmarks(load_user_config().bookmarks, errors)
    assert not errors
    [thread_id] = bookmarks.keys() - {"other-thread"}
    return thread_id


def build_sqlite_bridge_rotation(builder, journal_mode):
    def build_scenario(workspace, _):
        write_user_config(STORE_CONFIG)
        bridge, thread = Bridge(), create_thread(workspace, builder, is_interactive=False)
        bridge.execute_query(f"PRAGMA journal_mode = {journal_mode}")
        bridge.set_thread_id("4242", thread.id)
        bridge.set_thread_id("1717", "other-thread")
        return Scenario(("rotate", thread.id, "--yes"), read_bookmark=read_bridge_bookmark)

    return build_scenario


def build_json_bridge_rotation(workspace, _):
    write_user_config('bookmarks: [{json: ~/bot/state.json, thread_path: [chats, "*"]}]')
    thread = create_thread(workspace, is_interactive=False)
    (Path.home() / "bot").mkdir()
    state = {"chats": {"4242": thread.id, "1717": "other-thread"}}
    (Path.home() / "bot" / "state.json").write_text(json.dumps(state, indent=3), encoding="utf-8")
    return Scenario(("rotate", thread.id, "--yes"), read_bookmark=read_bridge_bookmark)


def build_queued_rotation(workspace, _):
    thread = create_thread(workspace)
    return Scenario(("rotate", thread.id, "--after-turn", "--yes"), read_bookmark=read_runtime_bookmark(thread))


def build_restore(workspace, _):
    thread = create_thread(workspace)
    attachment = thread.path.with_suffix("") / "tool-results" / "result.txt"
    attachment.parent.mkdir(parents=True)
    attachment.write_bytes(b"A long tool result.\n" * 1000)
    run_command("rotate", "--yes")
    thread.path.unlink()
    shutil.rmtree(thread.path.with_suffix(""))
    return Scenario(("archive", "restore", thread.id, "--yes"))


def build_installation(*_):
    for directory in (".claude", ".codex"):
        (Path.home() / directory).mkdir()
    (Path.home() / ".claude" / "settings.json").write_bytes(CLAUDE_SETTINGS.encode())
    return Scenario(("install", "--yes"))


def build_uninstallation(*arguments):
    run_command(*build_installation(*arguments).arguments)
    return Scenario(("uninstall", "--yes"))


def build_consolidation(workspace, monkeypatch):
    install_inference(monkeypatch)
    add_thread(workspace, "Always use pnpm.", days_ago=3)
    run_memory("consolidate")
    add_thread(workspace, "I am colorblind.", days_ago=2)
    add_thread(workspace, "Staging runs in Frankfurt.")
    return Scenario(("memory", "consolidate"))


def build_memory_command(*arguments, is_undoable=True):
    def build_scenario(workspace, monkeypatch):
        run_command(*build_consolidation(workspace, monkeypatch).arguments)
        note_id = next(note["id"] for note in list_notes() if "colorblind" in note["text"])
        return Scenario(("memory", *(note_id if item == "ID" else item for item in arguments)), is_undoable=is_undoable)

    return build_scenario


def build_proposal(workspace, monkeypatch):
    install_inference(monkeypatch)
    for days_ago in (1, 2, 3):
        add_thread(workspace, "Always use pnpm.", days_ago=days_ago)
    run_memory("consolidate")
    return Scenario(("memory", "propose", "--yes"))


def build_follow_up(build_first, arguments):
    """Return a scenario in which `arguments` follows the operation of `build_first`."""

    def build_scenario(workspace, monkeypatch):
        first = build_first(workspace, monkeypatch)
        return first._replace(arguments=arguments, prepare=lambda: run_command(*first.arguments))

    return build_scenario


def build_undo(build_first):
    return build_follow_up(build_first, ("undo", "--yes"))


def build_reply(workspace, _):
    write_user_config("automatic: {consolidate: false}")
    thread = create_thread(workspace)
    client, finding_id = HookClient(workspace, thread.id, thread.path), write_rules(workspace, "expired-rule")
    return Scenario(WORKER, prepare=lambda: client.submit_prompt(f"fix {finding_id}"), reports_outcome=True)


def build_worker_rotation(workspace, monkeypatch):
    return build_follow_up(build_queued_rotation, WORKER)(workspace, monkeypatch)._replace(reports_outcome=True)


def build_first_check(workspace, _):
    """The worker creates every database, and then consolidates the idle thread."""
    (workspace / "CLAUDE.md").write_bytes(RULES_BY_KIND["expired-rule"].encode())
    thread = create_thread(workspace)
    return Scenario(WORKER, prepare=lambda: HookClient(workspace, thread.id, thread.path).send_event("Stop"))


SCENARIOS = {
    "fix-superseded-rule": build_rule_fix("superseded-rule"),
    "fix-conflicting-rules": build_rule_fix("conflicting-rules", "--keep", "1"),
    "fix-duplicate-rule": build_rule_fix("duplicate-rule"),
    "fix-expired-rule": build_rule_fix("expired-rule"),
    "fix-stale-reference": build_stale_reference_fix,
    "fix-thread-size": build_size_fix,
    **{f"persist-{scope}": build_persistence(scope) for scope in ("project", "user", "team")},
    "dismiss": build_dismissal,
    "rotate-claude-code": build_rotation(ClaudeCodeThread),
    "rotate-gemini-cli": build_rotation(GeminiThread),
    "rotate-openclaw": build_openclaw_rotation,
    "rotate-pi": build_rotation(PiThread),
    "rotate-sqlite-bridge": build_sqlite_bridge_rotation(ClaudeCodeThread, "WAL"),
    "rotate-codex-bridge": build_sqlite_bridge_rotation(CodexThread, "DELETE"),
    "rotate-json-bridge": build_json_bridge_rotation,
    "rotate-after-turn": build_queued_rotation,
    "archive-restore": build_restore,
    "install": build_installation,
    "uninstall": build_uninstallation,
    "memory-consolidate": build_consolidation,
    "memory-propose": build_proposal,
    "memory-edit": build_memory_command("edit", "ID", "--text", "The user is colorblind."),
    "memory-reset": build_memory_command("reset", "--yes"),
    "memory-delete": build_memory_command("delete", "ID", "--yes", is_undoable=False),
    "memory-prune": build_memory_command("prune", "--older-than", "0", "--yes", is_undoable=False),
    "undo-persistence": build_undo(build_persistence("project")),
    "undo-rotation": build_undo(build_rotation(ClaudeCodeThread)),
    "undo-bridge-rotation": build_undo(build_json_bridge_rotation),
    "undo-consolidation": build_undo(build_consolidation),
    "worker-check": build_first_check,
    "worker-reply": build_reply,
    "worker-rotation": build_worker_rotation,
}
