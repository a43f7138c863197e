import json
import os
import shutil
import subprocess
import time

import pytest

from tests.support.commands import run_command
from tests.support.hooks import HOOK_EXECUTABLE, HookClient, run_hook_process
from tests.support.transcripts import ClaudeCodeThread
from tests.support.worker import block_worker
from threadkeeper.core.paths import get_hook_resource_path
from threadkeeper.runtimes.registry import RUNTIME_NAMES, load_installation_module
from threadkeeper.runtimes.shared.hooks.command_hooks import build_hook_command
from threadkeeper.runtimes.shared.hooks.payloads import EVENT_KINDS

SETTINGS_NAMES = {"claude-code": ".claude/settings.json", "codex": ".codex/hooks.json"}
OTHER_GROUP = {"matcher": "x", "hooks": [{"type": "command", "command": "other-tool"}]}
WITH_OTHER_HOOKS = json.dumps(
    {"description": "我的设置", "hooks": {"Stop": [OTHER_GROUP]}}, indent="\t", ensure_ascii=False
)


@pytest.fixture(params=SETTINGS_NAMES)
def runtime(request):
    return request.param


@pytest.fixture
def settings_path(home, runtime):
    path = home / SETTINGS_NAMES[runtime]
    path.parent.mkdir()
    return path


def get_faults():
    diagnoses = json.loads(run_command("doctor", "--json", exit_code=1).stdout)["diagnoses"]
    return {item["subject"]: item["result"] for item in diagnoses if item["repair"] and item["subject"] != "model"}


@pytest.mark.parametrize(
    "text",
    [
        None,
        "",
        "{}",
        '{"hooks":{}}',
        '{\n  "hooks": {\n    "Stop": []\n  }\n}\n',
        WITH_OTHER_HOOKS,
        "\ufeff" + WITH_OTHER_HOOKS.replace("\n", "\r\n"),
    ],
)
def test_install_is_idempotent_and_uninstall_restores_the_bytes(settings_path, text):
    if text is not None:
        settings_path.write_bytes(text.encode())
    run_command("install", "--yes", "--status-line")
    installed = settings_path.read_bytes()
    assert json.loads(installed)["hooks"].keys() == EVENT_KINDS.keys()
    assert "up to date" in run_command("install", "--yes").stdout
    assert settings_path.read_bytes() == installed
    assert "Model: " in run_command("uninstall", "--yes").stdout
    assert (settings_path.read_bytes().decode() if settings_path.exists() else None) == text


def test_other_hooks_keep_their_positions_and_later_edits_survive_uninstall(settings_path):
    settings_path.write_text(WITH_OTHER_HOOKS, encoding="utf-8")
    run_command("install", "--yes")
    settings = json.loads(settings_path.read_bytes())
    assert settings["hooks"]["Stop"][0] == OTHER_GROUP
    settings["hooks"]["Stop"][1]["hooks"].append({"type": "command", "command": "added-later"})
    settings_path.write_text(json.dumps(settings, indent=2), encoding="utf-8")
    run_command("uninstall", "--yes")
    expected_groups = [OTHER_GROUP, {"hooks": [{"type": "command", "command": "added-later"}]}]
    assert json.loads(settings_path.read_bytes())["hooks"] == {"Stop": expected_groups}


@pytest.mark.parametrize("text", ['{"hooks": {},}', "// comment\n{}", "[]", '{"hooks": {"Stop": {}}}'])
def test_file_that_does_not_parse_is_refused(settings_path, text):
    settings_path.write_text(text, encoding="utf-8")
    assert str(settings_path) in run_command("install", "--yes", exit_code=2).stderr
    assert settings_path.read_text(encoding="utf-8") == text


def test_nothing_changes_without_a_confirmation(settings_path):
    assert '+  "hooks"' in run_command("install", "--dry-run").stdout
    run_command("install", exit_code=2)
    assert not settings_path.exists()


def test_yes_downloads_nothing_and_states_the_size(home, settings_path, runtime):
    stdout = run_command("install", "--yes").stdout
    assert "MB, once): threadkeeper model download" in stdout
    assert ("approve" in stdout) == (runtime == "codex")
    assert not (home / ".cache" / "threadkeeper" / "models").exists()


@pytest.mark.parametrize("runtime", ["claude-code"])
def test_own_status_line_is_never_replaced(settings_path):
    settings_path.write_text(text := '{"statusLine": {"type": "command", "command": "mine"}}', encoding="utf-8")
    run_command("install", "--yes", "--status-line")
    assert json.loads(settings_path.read_bytes())["statusLine"]["command"] == "mine"
    run_command("uninstall", "--yes")
    assert settings_path.read_text(encoding="utf-8") == text


@pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell")
def test_command_survives_special_paths_and_a_deleted_environment(home, workspace):
    executable = home / "我的 it's $HOME" / "threadkeeper-hook"
    executable.parent.mkdir()
    shutil.copy(HOOK_EXECUTABLE, executable)
    client = HookClient(workspace)
    client.set_size(11_000_000)
    command = ["sh", "-c", build_hook_command(str(executable), "claude-code")]
    assert "11.0 MB" in run_hook_process(client.build_payload("UserPromptSubmit"), [], command)

    executable.write_text("#!/bin/sh\necho 'cannot open file' >&2; exit 2\n", encoding="utf-8")
    results = [subprocess.run(command, capture_output=True)]
    executable.unlink()
    results.append(subprocess.run(command, capture_output=True))
    assert [(result.returncode, result.stdout, result.stderr) for result in results] == [(0, b"", b"")] * 2


def test_doctor_reports_a_deleted_command_and_install_repairs_it(home, settings_path, runtime):
    assert get_faults() == {f"{runtime} hooks": "not installed"}
    [edit] = load_installation_module(runtime).plan_install(str(home / "deleted" / "threadkeeper-hook"))
    settings_path.write_bytes(edit.after)
    assert "no longer exists" in get_faults()[f"{runtime} hooks"]
    run_command("install", "--yes")
    assert len(json.loads(settings_path.read_bytes())["hooks"]["Stop"]) == 1
    assert get_faults() == ({"codex approval": "not approved"} if runtime == "codex" else {})


@pytest.mark.parametrize("runtime", ["codex"])
def test_doctor_reads_the_approvals(settings_path):
    run_command("install", "--yes")
    events = ("session_start", "user_prompt_submit", "stop", "pre_compact", "session_end")
    tables = [f"[hooks.state.'{settings_path}:{event}:0:0']\ntrusted_hash = 'sha256:0'\n" for event in events]
    settings_path.with_name("config.toml").write_text("".join(tables), encoding="utf-8")
    assert get_faults() == {}


@pytest.mark.parametrize("runtime", ["claude-code"])
def test_doctor_reports_hooks_that_do_not_fire_and_logged_failures(settings_path, workspace):
    run_command("install", "--yes")
    thread = ClaudeCodeThread(workspace)
    thread.clock = time.time() + 1
    thread.add_exchange("hello")
    assert "never called" in get_faults()["claude-code hook calls"]
    with block_worker():
        HookClient(workspace).run_turn()
    run_hook_process(b"[]")
    assert list(get_faults()) == ["hook failure"]


def test_plugin_hooks_cover_the_same_events(runtime):
    hooks = json.loads(get_hook_resource_path(f"{runtime}.hooks.json").read_bytes())["hooks"]
    assert hooks.keys() == EVENT_KINDS.keys()
    assert all(f"threadkeeper-hook {runtime} --plugin" in groups[0]["hooks"][0]["command"] for groups in hooks.values())


@pytest.mark.parametrize("runtime_name", RUNTIME_NAMES)
def test_uninstall_removes_only_the_directories_that_install_created(home, runtime_name):
    def list_paths():
        return {path for path in home.rglob("*") if path.relative_to(home).parts[0] not in (".local", ".cache")}

    (home / ".pi" / "agent" / "extensions").mkdir(parents=True)
    (home / ".config").mkdir(exist_ok=True)
    initial_paths = list_paths()
    run_command("install", runtime_name, "--yes")
    installed_paths = list_paths()
    run_command("uninstall", "--yes")
    assert list_paths() == initial_paths
    run_command("undo", "2", "--yes")
    assert list_paths() == installed_paths


def test_doctor_names_the_directories_of_threads(home, workspace):
    assert str(home / ".codex" / "sessions") in run_command("doctor", exit_code=1).stdout
    assert "threadkeeper doctor" in run_command("check", "--all", "--no-model").stderr
    ClaudeCodeThread(workspace).add_exchange("Hello.")
    assert f"threads: read from {home / '.claude' / 'projects'}\n" in run_command("doctor", exit_code=1).stdout
