"""Writes the fixture of this release's stored formats: `python -m tests.formats.generate`.

Run it once for each release that changes a format. The fixture of an earlier release is never generated again.
"""

import gc
import importlib.metadata
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.formats.snapshot import EXTRACTION_DIRECTORY, FIXTURE_DIRECTORY, STORED_HOME, WORKSPACE, capture_files
from tests.support.commands import collect_findings, run_command
from tests.support.config import write_user_config
from tests.support.memory import add_thread, install_inference, list_notes, run_memory
from tests.support.rotation import create_thread
from tests.support.worker import block_worker
from threadkeeper.actions.changes import ChangeSet, apply_change_set, load_steps
from threadkeeper.actions.steps import STEP_MODULES
from threadkeeper.actions.watcher_service import ServiceStep
from threadkeeper.core.formatting import Text
from threadkeeper.pipeline.context import Context
from threadkeeper.storage.api_usage import SpendingLedger

RULES = "\ufeff# 商店\r\n\r\n- Until 2020-01-31, do not deploy.\r\n- Until 2020-02-28, do not merge.\r\n"


def create_user_files(home, workspace):
    """Return the thread of the bridge, and the local one."""
    subprocess.run(["git", "init", "--quiet", workspace], check=True)
    (workspace / "CLAUDE.md").write_bytes(RULES.encode())
    add_thread(workspace, "Staging runs in Frankfurt.", days_ago=3)
    add_thread(workspace, "I am colorblind.", days_ago=2)
    chat_thread = add_thread(workspace, "以后分两层 (two layers).", is_interactive=False)
    write_user_config('bookmarks: [{json: ~/bot/state.json, thread_path: [chats, "*"]}]\n')
    (home / "bot").mkdir()
    (home / "bot" / "state.json").write_text(json.dumps({"chats": {"4242": chat_thread.id}}), encoding="utf-8")
    return chat_thread, create_thread(workspace)


def apply_changes(home, workspace, chat_thread, thread):
    """Journal a step of every type."""
    expired = collect_findings(kind="expired-rule")
    run_command("dismiss", expired[0]["id"])
    run_command("fix", expired[1]["id"], "--yes")
    [lesson] = [item for item in collect_findings(kind="unpersisted-commitment") if "pnpm" in str(item["evidence"])]
    run_command("fix", lesson["id"], "--scope", "team", "--text", "Use pnpm.", "--yes")
    for arguments in (["consolidate"], ["reset", "--yes"], ["consolidate"]):
        run_memory(*arguments)
    run_command("rotate", chat_thread.id, "--yes")
    run_command("archive", "restore", chat_thread.id, "--to", home / EXTRACTION_DIRECTORY, "--yes")
    run_command("rotate", thread.id, "--after-turn", "--yes")
    # A harmless command stands in for the service manager.
    step = ServiceStep(commands=(("git", "--version"),), inverse_commands=(("git", "--version"),))
    apply_change_set(
        Context(), ChangeSet(summary=Text("Start the watcher", "启动监视服务"), workspace=str(workspace), steps=[step])
    )
    SpendingLedger().reserve_cost(0.25, 1)


def build_fixture(home):
    workspace = home / WORKSPACE
    threads = create_user_files(home, workspace)
    os.chdir(workspace)
    original_files = capture_files(home)
    with block_worker():
        apply_changes(home, workspace, *threads)
    context = Context()
    step_types = {type(step).__name__ for item in context.journal.list_entries() for step in load_steps(context, item)}
    assert step_types == STEP_MODULES.keys(), STEP_MODULES.keys() - step_types
    commitments = context.commitments.list_commitments()
    expected = {
        "summaries": [entry.summary for entry in context.journal.list_entries()],
        "commitments": sorted([item.text, item.state, item.principal] for item in commitments),
        **{layer: [[note["id"], note["text"]] for note in list_notes(layer)] for layer in ("notes", "profile")},
    }
    del context
    gc.collect()
    return {"expected": expected, "original_files": original_files, "files": capture_files(home)}


def main():
    home = Path(STORED_HOME)
    home.mkdir()
    try:
        with pytest.MonkeyPatch.context() as monkeypatch:
            for name in os.environ.keys() - {"PATH"}:
                monkeypatch.delenv(name)
            monkeypatch.setenv("HOME", STORED_HOME)
            install_inference(monkeypatch)
            fixture = build_fixture(home)
    finally:
        shutil.rmtree(home)
    path = FIXTURE_DIRECTORY / f"{importlib.metadata.version('threadkeeper-agent')}.json"
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(fixture, ensure_ascii=False, indent=1) + "\n", encoding="utf-8")
    print(path)


if __name__ == "__main__":
    main()
