"""Damaged caches are rebuilt by every entry point. Damaged or newer data is reported, and stays as it is."""

import gc
import io
import json
import shutil
import sys
from pathlib import Path

import pytest

from tests.faults import damage
from tests.faults.damage import DAMAGES
from tests.support.commands import collect_findings, run_command
from tests.support.hooks import HookClient
from tests.support.memory import get_notes_file, search_texts
from tests.support.rotation import get_bookmark, run_jobs
from threadkeeper.core.directories import get_cache_directory, get_data_directory, get_state_directory
from threadkeeper.core.paths import get_cache_path, get_data_path
from threadkeeper.hook.main import _run_hook
from threadkeeper.pipeline.context import Context
from threadkeeper.storage import database
from threadkeeper.storage.failure_log import read_failures
from threadkeeper.storage.jobs import JobQueue
from threadkeeper.storage.notifications.store import NotificationStore
from threadkeeper.storage.recovery import run_with_recovery
from threadkeeper.watcher.loop import _Watcher
from threadkeeper.watcher.notifier import Notifier

CACHE_NAMES = ("index.db", "results.db", "origins.db", "notes.db")
STATE_NAMES = ("notifications.db", "jobs.db")
COMMANDS_BY_DATA_NAME = {
    "journal.db": ("undo", "--yes"),
    "commitments.db": ("check",),
    "dismissals.db": ("check",),
    "threads.db": ("status",),
    "memory.db": ("memory", "consolidate"),
    "spending.db": ("memory", "consolidate", "--max-usd", "1"),
}


def iterate_damages(path, damages=DAMAGES):
    """Apply each damage to the intact storage in turn, as a new process would find it, and yield its name."""
    directories = [Path(name) for name in (get_cache_directory(), get_state_directory(), get_data_directory())]
    gc.collect()
    contents = {item: item.read_bytes() for root in directories for item in root.rglob("*.db")}
    assert path in contents
    for apply_damage in damages:
        gc.collect()
        database.opened_databases.clear()
        Path(get_state_directory(), "failures.log").unlink(missing_ok=True)
        for item, content in contents.items():
            item.write_bytes(content)
        if apply_damage(path) is not False:
            yield apply_damage.__name__


def get_resettable_path(name):
    return Path(get_state_directory() if name in STATE_NAMES else get_cache_directory(), name)


def list_bugs():
    """A reset state database is logged, because it may have held a request."""
    return [failure for failure in read_failures() if failure[1] != "storage"]


def observe_commands(thread):
    findings = collect_findings()
    return (
        [(finding["id"], finding["severity"], finding["evidence"]) for finding in findings],
        run_command("status", "--json").stdout,
        run_command("show", findings[0]["id"]).stdout,
        run_command("rotate", thread.id, "--dry-run").stdout,
        search_texts("staging"),
    )


def call_hook(monkeypatch, client, event_name, **fields):
    payload = json.dumps(client.build_payload(event_name, **fields)).encode()
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(payload)))
        patch.setattr("os.isatty", lambda _: False)
        patch.setenv("CLAUDE_CODE_ENTRYPOINT", "cli")
        return _run_hook(["claude-code"])


def test_every_database_is_covered(thread):
    assert {path.name for path in get_data_path().glob("*.db")} == COMMANDS_BY_DATA_NAME.keys()
    assert {path.name for path in get_cache_path().glob("*.db")} == set(CACHE_NAMES)


@pytest.mark.parametrize("name", [*CACHE_NAMES, *STATE_NAMES])
def test_commands_give_the_same_result_with_a_damaged_cache(thread, name):
    expected = observe_commands(thread)
    for label in iterate_damages(get_resettable_path(name), (*DAMAGES, damage.raise_format_version)):
        assert observe_commands(thread) == expected, label
        assert not list_bugs(), label


@pytest.mark.parametrize("name", ["index.db", "results.db", "notes.db", *STATE_NAMES])
def test_hooks_and_the_worker_rebuild_a_damaged_cache(thread, workspace, monkeypatch, name):
    for label in iterate_damages(get_resettable_path(name)):
        client = HookClient(workspace, thread.id, thread.path)
        call_hook(monkeypatch, client, "UserPromptSubmit", prompt="Where does staging run?")
        call_hook(monkeypatch, client, "Stop")
        run_with_recovery(lambda: run_jobs("check"))
        text = call_hook(monkeypatch, HookClient(workspace), "UserPromptSubmit", prompt="Is staging in Frankfurt?")
        assert "CLAUDE.md" in text and "Frankfurt" in text and not list_bugs(), (label, text, list_bugs())
        assert "pnpm" in text or "before threadkeeper was installed" in text, label


@pytest.mark.parametrize("name", STATE_NAMES)
def test_watcher_rebuilds_a_damaged_cache(thread, workspace, monkeypatch, name):
    problems = []
    watcher = _Watcher([str(workspace)], Notifier.__new__(Notifier), problems.append)
    monkeypatch.setattr(watcher.monitor, "wait_for_changes", lambda _: sys.exit())
    try:
        for label in iterate_damages(get_resettable_path(name)):
            with pytest.raises(SystemExit):
                watcher.run_forever()
            assert not problems and JobQueue().get_next_due_time() == 0, label
    finally:
        watcher.monitor.stop_watching()


@pytest.mark.parametrize("name", STATE_NAMES)
def test_change_is_applied_once_despite_a_damaged_cache(thread, workspace, name):
    [finding] = collect_findings(kind="expired-rule")
    entry_count = len(list_applied_entries())
    for label in iterate_damages(get_resettable_path(name), [damage.overwrite_later_pages, damage.rename_column]):
        run_command("dismiss", finding["id"])
        assert len(list_applied_entries()) == entry_count + 1, label
        run_command("undo", "--yes")
        assert len(list_applied_entries()) == entry_count, label


def list_applied_entries():
    return [entry for entry in Context().journal.list_entries() if entry.state == "applied"]


def test_doctor_reports_that_a_reset_queue_may_have_lost_a_request(thread):
    damage.overwrite_header(get_resettable_path("jobs.db"))
    assert "threadkeeper rotate` again" in run_command("doctor", exit_code=1).stdout


@pytest.mark.parametrize("name", COMMANDS_BY_DATA_NAME)
def test_damaged_data_is_reported_and_left_untouched(thread, name):
    path = get_data_path(name)
    for label in iterate_damages(path):
        content = path.read_bytes()
        # A command reports the damage that it meets, and `doctor` all of it.
        is_met = label not in ("rename_column", "insert_invalid_text") or name in ("journal.db", "dismissals.db")
        for arguments in (COMMANDS_BY_DATA_NAME[name], ("doctor",)) if is_met else [("doctor",)]:
            output = run_command(*arguments, exit_code=2).output
            assert str(path) in output and "backup" in output and "unexpected" not in output, (label, output)
            gc.collect()
            assert path.read_bytes() == content, label


@pytest.mark.parametrize("name", COMMANDS_BY_DATA_NAME)
def test_data_of_a_newer_version_is_refused_untouched(thread, name):
    damage.raise_format_version(path := get_data_path(name))
    content = path.read_bytes()
    for arguments in (COMMANDS_BY_DATA_NAME[name], ("doctor",)):
        output = run_command(*arguments, exit_code=2).output
        assert str(path) in output and "Upgrade threadkeeper" in output
    gc.collect()
    assert path.read_bytes() == content


def test_moving_damaged_data_aside_is_enough_to_continue(thread):
    damage.overwrite_header(path := get_data_path("commitments.db"))
    run_command("check", exit_code=2)
    path.rename(path.with_suffix(".damaged"))
    assert collect_findings(kind="unpersisted-commitment")


@pytest.mark.parametrize(
    ("name", "apply_damage", "arguments"),
    [
        ("manifest.json", damage.overwrite_header, ("list",)),
        ("manifest.json", damage.truncate_to_nothing, ("search", "staging")),
        ("manifest.json", damage.raise_format_version, ("list", "--json")),
        ("0.zst", damage.overwrite_header, ("search", "staging")),
        ("0.zst", damage.truncate_to_nothing, ("restore", "ID", "--to", "copy", "--yes")),
    ],
)
def test_damaged_archive_is_reported_and_left_untouched(thread, name, apply_damage, arguments):
    [path] = get_data_path("archives").glob(f"*/{name}")
    apply_damage(path)
    content = path.read_bytes()
    for command in (["archive", *(path.parent.name if item == "ID" else item for item in arguments)], ["doctor"]):
        output = run_command(*command, exit_code=2).output
        assert str(path) in output and ("backup" in output or "Upgrade" in output), output
    assert path.read_bytes() == content and not list(Path("copy").rglob("*.jsonl*"))


@pytest.mark.parametrize("garbage", [b"\xff\xfa" * 50, b"\0" * 100], ids=["not UTF-8", "zeros"])
def test_damaged_notes_are_reported_and_left_untouched(thread, workspace, garbage):
    damage.overwrite_bytes(path := get_notes_file(workspace), 50, garbage)
    content = path.read_bytes()
    for arguments in (["memory", "consolidate"], ["memory", "list"], ["memory", "search", "staging"], ["doctor"]):
        output = run_command(*arguments, exit_code=2).output
        assert str(path) in output and "backup" in output, output
    assert collect_findings(kind="expired-rule")
    assert path.read_bytes() == content


def test_deleting_the_cache_loses_no_promise(thread, workspace):
    run_command("rotate", thread.id, "--after-turn", "--yes")
    expected = collect_findings()
    gc.collect()
    shutil.rmtree(get_cache_directory())
    assert collect_findings() == expected
    assert NotificationStore().get_cached_value("installed_at") == damage.INSTALLED_AT
    assert NotificationStore().mailbox.list_handoffs("claude-code")
    gc.collect()
    shutil.rmtree(get_cache_directory())
    run_jobs("rotate")
    assert get_bookmark(workspace) != thread.id and not read_failures()
