"""Exit code 1 means warnings, so no failure of a command may produce it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.commands import run_command
from tests.support.rotation import create_thread
from threadkeeper.pipeline.context import Context
from threadkeeper.storage.failure_log import get_failure_log_path

SECRET = "ghp_" + "a1B2" * 9


def fail_rule_stage(monkeypatch, error):
    def raise_error(*_):
        raise error

    monkeypatch.setattr("threadkeeper.pipeline.check.collect_rule_findings", raise_error)


@pytest.mark.parametrize("error", [KeyError(SECRET), EOFError(SECRET), RecursionError(SECRET)], ids=repr)
def test_bug_exits_with_two_and_logs_its_traceback(workspace, monkeypatch, error):
    fail_rule_stage(monkeypatch, error)
    output = run_command("check", exit_code=2).output
    log = Path(get_failure_log_path()).read_text(encoding="utf-8")
    assert get_failure_log_path() in output and len(output.splitlines()) == 2
    assert "threadkeeper.pipeline.check" in str(json.loads(log)["traceback"])
    assert SECRET not in output + log


def test_recurring_bug_resets_the_index_only_once(workspace, monkeypatch):
    create_thread(workspace)
    fail_rule_stage(monkeypatch, KeyError("name"))
    run_command("check", exit_code=2)
    epoch = Context().index.epoch
    run_command("check", exit_code=2)
    assert Context().index.epoch == epoch


def test_interrupt_exits_with_130(workspace, monkeypatch):
    fail_rule_stage(monkeypatch, KeyboardInterrupt())
    run_command("check", exit_code=130)


def test_end_of_input_at_a_question_exits_with_two(workspace, monkeypatch):
    create_thread(workspace)
    monkeypatch.setattr("click.testing._NamedTextIOWrapper.isatty", lambda stream: stream.name == "<stdin>")
    assert "Aborted" in run_command("rotate", stdin="", exit_code=2).output


@pytest.mark.skipif(os.name == "nt", reason="Windows reports a closed pipe as EINVAL")
def test_closed_pipe_exits_silently_with_141(workspace):
    read_end, write_end = os.pipe()
    os.close(read_end)
    result = subprocess.run([sys.executable, "-m", "threadkeeper", "log"], stdout=write_end, stderr=subprocess.PIPE)
    os.close(write_end)
    assert (result.returncode, result.stderr) == (141, b"")
