"""Runs one scenario with one fault, and checks the guarantees of docs/storage.md afterwards."""

import contextlib
import gc
import json
import os
import re
import shutil
import sqlite3
from pathlib import Path
from typing import NamedTuple

from tests.faults.injection import INTERRUPT, KILLED, Injector, run_in_child
from tests.faults.scenarios import SCENARIOS, WORKER, run_operation
from tests.support.commands import collect_findings, run_command
from tests.support.rotation import LESSON
from threadkeeper.core.directories import get_cache_directory, get_data_directory, get_state_directory
from threadkeeper.hook import handler
from threadkeeper.pipeline.context import Context
from threadkeeper.storage.failure_log import read_failures
from threadkeeper.storage.recovery import find_damaged_databases

TEMPORARY_SUFFIX = ".threadkeeper-tmp"
NEW_THREAD_ID = b"NEW-THREAD"


class State(NamedTuple):
    files: dict
    """The content and the mode of each of the user's files, notes included, by path. A database is its rows."""
    bookmark: str | None


def prevent_worker_processes(monkeypatch):
    """A trial runs the worker itself, and waits for nothing."""
    spawn = os.posix_spawn

    def spawn_unless_worker(path, arguments, *rest, **options):
        return os.getpid() if "threadkeeper.worker" in arguments else spawn(path, arguments, *rest, **options)

    monkeypatch.setattr(os, "posix_spawn", spawn_unless_worker)
    monkeypatch.setattr(handler, "REPLY_FLUSH_SECONDS", 0)
    monkeypatch.setattr("threadkeeper.actions.rotation.threads.SETTLE_SECONDS", 0)


class TrialRunner:
    """Builds a scenario once, and starts each trial from a copy of that home directory."""

    def __init__(self, name, workspace, monkeypatch):
        prevent_worker_processes(monkeypatch)
        self.name, self.workspace, self.home = name, workspace, Path.home()
        self.template = self.home.with_name("template")
        shutil.rmtree(workspace / ".git" / "hooks", ignore_errors=True)
        self.scenario = SCENARIOS[name](workspace, monkeypatch)
        self.original = self._read_state()
        gc.collect()
        self.original_findings, self.last_change_id = self._observe_copy(monkeypatch)
        self.scenario.prepare()
        self.before = self._read_state()
        gc.collect()
        shutil.copytree(self.home, self.template, symlinks=True)
        exit_code, output, self.steps = run_in_child(lambda: self.run_with_injector(Injector()))
        assert exit_code == 0, output
        self.after = run_in_child(self._read_state)
        # One run in this process loads the modules, which the children then share.
        self.restore_home()
        if self.scenario.arguments != WORKER:
            run_operation(self.scenario.arguments)
        self._undo_changes()
        gc.collect()

    def restore_home(self):
        for path in self.home.iterdir():
            shutil.rmtree(path)
        shutil.copytree(self.template, self.home, symlinks=True, dirs_exist_ok=True)
        os.chdir(self.workspace)

    def run_trial(self, fault, step_index, *, should_repeat):
        """With `should_repeat`, the user runs the operation again before undoing it."""
        self.restore_home()
        outcome = run_in_child(lambda: self.run_with_injector(Injector(fault, step_index)))
        self.check_outcome(outcome, fault == INTERRUPT, should_repeat=should_repeat)

    def check_outcome(self, outcome, is_interrupted=False, *, should_repeat):
        is_success = False
        if outcome != KILLED:
            exit_code, output, *_ = outcome
            assert exit_code in ((0, 130) if is_interrupted else (0, 2)) and "unexpected" not in output, output
            assert "damaged" not in output, output
            is_success = exit_code == 0 and self.scenario.arguments != WORKER
        run_in_child(lambda: self._check_recovery(is_success, should_repeat))

    def run_with_injector(self, injector):
        injector.install_hooks()
        outcome = run_operation(self.scenario.arguments)
        injector.is_enabled = False
        return *outcome, injector.steps

    def has_effect(self):
        return self._read_state() != self.before

    def _observe_copy(self, monkeypatch):
        """The observation must not initialize the storage of a scenario that starts without any."""
        with monkeypatch.context() as patch:
            for name in ("DATA", "STATE", "CACHE"):
                patch.setenv(f"XDG_{name}_HOME", str(self.home.with_name("observation") / name))
            if (data_directory := self.home / ".local" / "share").exists():
                shutil.copytree(data_directory, os.environ["XDG_DATA_HOME"])
            return list_finding_ids(), max((entry.id for entry in Context().journal.list_entries()), default=0)

    def _check_recovery(self, is_success, should_repeat):
        self._check_intermediate_state(is_success)
        arguments = self.scenario.arguments
        is_undo = arguments[0] == "undo"
        if arguments == WORKER or not self.scenario.is_undoable or (should_repeat and not is_success and not is_undo):
            self._repeat_operation()
        if self.scenario.is_undoable:
            self._undo_changes()
            self._require_files(self.original)
            assert self.scenario.read_bookmark() == self.original.bookmark
            assert list_finding_ids() == self.original_findings
        else:
            self._require_files(self.after)
        assert not list(self.home.rglob(f"*{TEMPORARY_SUFFIX}"))
        assert all((path / "manifest.json").exists() for path in Path(get_data_directory()).glob("archives/*"))
        assert not find_damaged_databases()
        assert not [failure for failure in read_failures() if failure[1] == "storage"]

    def _check_intermediate_state(self, is_success):
        bookmark = self.scenario.read_bookmark()  # It comes first, because reading the files rolls back a database.
        state = self._read_state()
        candidates = (self.after,) if is_success else (self.before, self.after)
        for path in {*state.files, *self.before.files, *self.after.files}:
            content = state.files.get(path)
            if path.endswith(".jsonl") and path not in self.original.files:
                assert content is None or content == self.after.files.get(path) or is_complete_seed(content[0]), path
            elif not path.endswith(TEMPORARY_SUFFIX):
                assert content in [candidate.files.get(path) for candidate in candidates], (path, content)
        if bookmark != self.original.bookmark:
            assert self._has_handoff(bookmark), f"the bookmark names the incomplete thread {bookmark}"
        if is_success:
            assert (bookmark == self.original.bookmark) == (self.after.bookmark == self.original.bookmark)

    def _has_handoff(self, thread_id):
        seeds = [path for path in self.home.rglob("*.jsonl") if thread_id.encode() in path.read_bytes()]
        rows = Context().notifications.mailbox.list_handoffs("openclaw")
        return any(is_complete_seed(path.read_bytes()) for path in seeds) or any(LESSON in row["text"] for row in rows)

    def _repeat_operation(self):
        """Unless the first attempt had taken effect, the second one succeeds."""
        entries = self._list_new_entries()
        is_complete = any(entry.state == "applied" for entry in entries) or (
            not self.scenario.is_undoable and self._read_state().files == self.after.files
        )
        if self.scenario.arguments == WORKER:
            gc.collect()
            assert run_in_child(lambda: run_operation(WORKER)) == (0, "")
            self._check_worker_outcome()
        elif not is_complete:
            run_command(*self.scenario.arguments)

    def _check_worker_outcome(self):
        """A job either takes effect once, or its thread is told that it failed. Never both, and never neither."""
        if not self.scenario.reports_outcome:
            return
        rows = Context().notifications.connection.execute("SELECT text_en FROM messages WHERE is_for_user")
        texts = [text for (text,) in rows]
        is_reported_as_failed = any("nothing was changed" in text or "not rotated" in text for text in texts)
        state = self._read_state()
        is_applied = state.bookmark != self.before.bookmark if state.bookmark else state.files == self.after.files
        assert texts and is_applied != is_reported_as_failed, (texts, read_failures())

    def _undo_changes(self):
        while entries := [entry for entry in self._list_new_entries() if entry.state not in ("undone", "rolled-back")]:
            run_command("undo", entries[0].id, "--yes")

    def _list_new_entries(self):
        return [entry for entry in Context().journal.list_entries() if entry.id > self.last_change_id]

    def _require_files(self, expected):
        files = self._read_state().files
        different = {path for path in {*files, *expected.files} if files.get(path) != expected.files.get(path)}
        assert not different, {path: (files.get(path), expected.files.get(path)) for path in different}

    def _read_state(self):
        bookmark = self.scenario.read_bookmark()
        private = tuple(
            os.path.join(directory, "")
            for directory in (get_cache_directory(), get_state_directory(), get_data_directory())
        )
        notes = tuple(os.path.join(get_data_directory(), "memory", name) for name in ("notes", "profile.md"))
        original_bookmark = self.original.bookmark if hasattr(self, "original") else bookmark
        files = {}
        for path in self.home.rglob("*"):
            is_compared = str(path).startswith(notes) or not str(path).startswith(private)
            if is_compared and path.is_file() and not path.name.endswith(("-wal", "-shm", "-journal")):
                content = dump_database(path) if path.suffix == ".db" else path.read_bytes()
                if bookmark != original_bookmark and path.suffix != ".jsonl":
                    content = content.replace(bookmark.encode(), NEW_THREAD_ID)
                if path.name == "sessions.json":  # OpenClaw's daily reset would end a thread with its old start time.
                    content = re.sub(rb'"sessionStartedAt": \d+', b"", encode_sorted_json(content))
                content = re.sub(rb'"reviewed_at":\d+', b"", content)  # An edited note holds the current time.
                files[str(path.relative_to(self.home))] = content, path.stat().st_mode
        return State(files, bookmark)


def list_finding_ids():
    return sorted(finding["id"] for finding in collect_findings("--no-model"))


def encode_sorted_json(content):
    entries = {key: {"sessionStartedAt": 0} | entry for key, entry in json.loads(content).items()}
    return json.dumps(entries, sort_keys=True).encode()


def dump_database(path):
    with contextlib.closing(sqlite3.connect(path)) as connection:
        return "\n".join(connection.iterdump()).encode()


def is_complete_seed(content):
    return content.endswith(b"\n") and LESSON in str([json.loads(line) for line in content.splitlines()])
