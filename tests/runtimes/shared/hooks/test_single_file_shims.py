"""Installing the shims of OpenCode and pi."""

import os

import pytest

from tests.support.commands import run_command
from threadkeeper.runtimes.registry import load_installation_module

SHIM_PATHS = {"opencode": ".config/opencode/plugins/threadkeeper.js", "pi": ".pi/agent/extensions/threadkeeper.js"}

pytestmark = pytest.mark.parametrize("runtime", SHIM_PATHS)


def test_install_is_idempotent_and_uninstall_removes_the_file(runtime, home):
    module, path = load_installation_module(runtime), home / SHIM_PATHS[runtime]
    assert module.diagnose_hooks()[0].result == "not installed"
    run_command("install", runtime, "--yes")
    assert [diagnosis.repair for diagnosis in module.diagnose_hooks()] == [None]
    assert path.read_text(encoding="utf-8").count("\nexport ") == 1 and b"call-hook" not in path.read_bytes()
    status = path.stat()
    run_command("install", runtime, "--yes")
    assert os.path.samestat(path.stat(), status)
    run_command("uninstall", runtime, "--yes")
    assert not path.exists()


def test_file_of_the_user_is_neither_replaced_nor_removed(runtime, home):
    path = home / SHIM_PATHS[runtime]
    path.parent.mkdir(parents=True)
    path.write_bytes(b"// Mine.")
    assert "did not write this file" in run_command("install", runtime, "--yes", exit_code=None).output
    run_command("uninstall", runtime, "--yes")
    assert path.read_bytes() == b"// Mine."


def test_doctor_reports_a_deleted_command_and_an_outdated_file(runtime, home):
    module, path = load_installation_module(runtime), home / SHIM_PATHS[runtime]
    [edit] = module.plan_install('C:\\deleted "中文"\\threadkeeper-hook')
    path.parent.mkdir(parents=True)
    path.write_bytes(edit.after)
    assert module.diagnose_hooks()[0].result == 'the command C:\\deleted "中文"\\threadkeeper-hook no longer exists'
    path.write_bytes(edit.after + b"\n")
    assert "outdated" in module.diagnose_hooks()[0].result
