"""Commands in a sandbox that forbids writes to threadkeeper's directories."""

import gc
import json
import os

import pytest

from tests.faults.injection import IS_SUPPORTED, run_in_child
from tests.faults.scenarios import run_operation
from tests.faults.test_file_systems import (
    MS_BIND,
    MS_RDONLY,
    MS_REMOUNT,
    can_mount,
    enter_mount_namespace,
    mount_file_system,
)
from tests.support.instructions import write_files
from tests.support.transcripts import ClaudeCodeThread
from threadkeeper.storage.dismissals import Dismissals

CHECK = ("check", "--no-model", "--json")
RULES = "- Skip the upload test until 2020-01-01.\n- Freeze the schema until 2021-01-01.\n"


@pytest.fixture(autouse=True)
def create_findings(workspace):
    gc.collect()
    if not (IS_SUPPORTED and run_in_child(lambda: can_mount() or os.getuid())):
        pytest.skip("needs file modes that apply, or the privilege to create a mount namespace")
    write_files(workspace, {"CLAUDE.md": RULES})
    ClaudeCodeThread(workspace).add_exchange("From now on, always use pnpm.", "I have saved this rule to memory.")


def run_commands(*commands, read_only_directory=None):
    """Return the exit code and the output of each of `commands`, from a child process."""

    def run_all():
        paths = [read_only_directory, *read_only_directory.rglob("*")] if read_only_directory else []
        if paths and not os.getuid():
            enter_mount_namespace()
            mount_file_system(paths[0], paths[0], MS_BIND)
            mount_file_system(paths[0], paths[0], MS_BIND | MS_REMOUNT | MS_RDONLY)
            paths = []
        modes = {path: path.stat().st_mode for path in paths}
        for path, mode in modes.items():
            path.chmod(mode & ~0o222)
        outcomes = [run_operation(arguments) for arguments in commands]
        for path, mode in modes.items():
            path.chmod(mode)
        gc.collect()  # This closes the databases, as the exit of a command does.
        return outcomes

    return run_in_child(run_all)


def list_finding_ids(outcome):
    assert outcome[0] == 1, outcome[1]
    return sorted(finding["id"] for finding in json.loads(outcome[1])["findings"])


def test_first_run_needs_no_writable_directory(home):
    check, status = run_commands(CHECK, ("status", "--json"), read_only_directory=home)
    assert len(list_finding_ids(check)) == 3
    assert len(json.loads(status[1])["threads"]) == 1
    assert list_finding_ids(check) == list_finding_ids(*run_commands(CHECK))


@pytest.mark.parametrize("name", ["", ".cache", ".local/share", ".local/state"])
def test_reading_respects_dismissals_and_a_change_is_refused(home, workspace, name):
    dismissed_id, *remaining_ids = list_finding_ids(*run_commands(CHECK))
    run_commands(("dismiss", dismissed_id))
    finding_id = remaining_ids[0]
    readers = [("status",), ("log",), ("show", finding_id), ("fix", finding_id, "--dry-run"), ("memory", "list")]
    writers = [("fix", finding_id, "--yes"), ("dismiss", finding_id)]
    check, *outcomes = run_commands(CHECK, *readers, *writers, read_only_directory=home / name)
    assert list_finding_ids(check) == remaining_ids
    assert [exit_code for exit_code, _ in outcomes] == [0] * len(readers) + [2] * len(writers), outcomes
    assert all("sandbox" in output for _, output in outcomes[len(readers) :])
    assert (workspace / "CLAUDE.md").read_text(encoding="utf-8") == RULES
    assert list_finding_ids(*run_commands(CHECK)) == remaining_ids


def test_dismissal_that_is_only_in_the_write_ahead_log_is_respected(home):
    dismissed_id, *remaining_ids = list_finding_ids(*run_commands(CHECK))

    open_stores = []  # The child exits without closing these.

    def dismiss_without_checkpoint():
        open_stores.append(dismissals := Dismissals())
        run_operation(("dismiss", dismissed_id))
        assert os.path.getsize(f"{dismissals.connection.path}-wal")

    run_in_child(dismiss_without_checkpoint)
    assert list_finding_ids(*run_commands(CHECK, read_only_directory=home)) == remaining_ids
