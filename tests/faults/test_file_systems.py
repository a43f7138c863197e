"""Real full and read-only file systems, which are mounted in the private mount namespace of a forked child."""

import contextlib
import ctypes
import functools
import os
import shutil
from pathlib import Path

import pytest

from tests.faults.injection import IS_SUPPORTED, run_in_child
from tests.faults.scenarios import run_operation
from tests.faults.test_write_steps import TRIAL_COUNT
from tests.faults.trials import TrialRunner
from threadkeeper.storage import archives

MS_RDONLY, MS_REMOUNT, MS_BIND, MS_REC, MS_PRIVATE = 1, 32, 4096, 16384, 1 << 18
TMPFS_BYTES = 32 * 1024 * 1024
PAGE_BYTES = 4096
DIRECTORIES = ("", "work", ".claude", "bot", "bridge", ".local/share", ".local/state", ".cache")
NAMES = ("persist-project", "rotate-json-bridge", "archive-restore", "install", "undo-rotation", "memory-consolidate")
SCENARIO_NAMES = (
    (*NAMES, "rotate-sqlite-bridge", "worker-reply", "worker-rotation") if TRIAL_COUNT else ("worker-rotation",)
)
FREE_PAGE_STEP = 4 if TRIAL_COUNT else 24


def mount_file_system(source, target, flags, file_system=None, options=None):
    libc = ctypes.CDLL(None, use_errno=True)
    if libc.mount(os.fsencode(source), os.fsencode(target), file_system, ctypes.c_ulong(flags), options):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), str(target))


def enter_mount_namespace():
    os.unshare(os.CLONE_NEWNS)
    mount_file_system("none", "/", MS_REC | MS_PRIVATE)


def can_mount():
    with contextlib.suppress(OSError):
        enter_mount_namespace()
        return True
    return False


@pytest.fixture(params=SCENARIO_NAMES)
def runner(request, workspace, monkeypatch):
    if not (IS_SUPPORTED and run_in_child(can_mount)):
        pytest.skip("needs the privilege to create a mount namespace")
    return TrialRunner(request.param, workspace, monkeypatch)


def test_full_disk_loses_nothing(runner, monkeypatch):
    """The free space grows from nothing until the operation succeeds."""
    monkeypatch.setattr(archives, "RESERVED_BYTES", 0)  # Otherwise a rotation is refused before its first write.

    def run_trial(free_bytes):
        enter_mount_namespace()
        mount_file_system("tmpfs", runner.home, 0, b"tmpfs", f"size={TMPFS_BYTES}".encode())
        runner.restore_home()
        filler = runner.home / "filler"
        with filler.open("wb") as stream:
            os.posix_fallocate(stream.fileno(), 0, shutil.disk_usage(runner.home).free - free_bytes)
        outcome = run_in_child(lambda: run_operation(runner.scenario.arguments))
        filler.unlink()
        is_finished = outcome[0] == 0 and run_in_child(runner.has_effect)
        assert outcome[0] == 0 or "space" in outcome[1], outcome[1]
        runner.check_outcome(outcome, should_repeat=True)
        return is_finished

    trial_count = 1
    while not run_in_child(functools.partial(run_trial, (trial_count - 1) * FREE_PAGE_STEP * PAGE_BYTES)):
        trial_count += 1
        assert trial_count < 200
    print(f"{runner.name}: {trial_count} trials on a full disk")
    assert trial_count > 1


def test_read_only_directory_loses_nothing(runner):
    def run_operation_read_only(directory):
        enter_mount_namespace()
        mount_file_system(directory, directory, MS_BIND)
        mount_file_system(directory, directory, MS_BIND | MS_REMOUNT | MS_RDONLY)
        os.chdir(runner.workspace)
        return run_operation(runner.scenario.arguments)

    exit_codes = []
    for directory in [path for name in DIRECTORIES if (path := Path(runner.home, name)).exists()]:
        runner.restore_home()
        directory.mkdir(parents=True, exist_ok=True)
        exit_code, output = outcome = run_in_child(functools.partial(run_operation_read_only, directory))
        assert exit_code == 0 or "permissions" in output, output
        runner.check_outcome(outcome, should_repeat=True)
        exit_codes.append(exit_code)
    print(f"{runner.name}: {len(exit_codes)} trials with a read-only directory")
    assert 2 in exit_codes or runner.name.startswith("worker")
