"""Gemini CLI's hooks and their installation."""

import json
import subprocess
import sys

import pytest

from tests.support.commands import run_command
from tests.support.gemini_cli import GeminiThread
from tests.support.hooks import build_lesson, publish_test_findings, run_hook_process
from threadkeeper.runtimes.gemini_cli import installation

SETTINGS = b'\xef\xbb\xbf{\r\n\t// My theme.\r\n\t"ui": {"theme": "dark"}\r\n}'


@pytest.fixture
def settings_path(home):
    path = home / ".gemini" / "settings.json"
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(SETTINGS)
    return path


def send_event(thread, name, **fields):
    payload = {"session_id": thread.id, "transcript_path": str(thread.path), "cwd": str(thread.workspace)}
    return json.loads(run_hook_process(payload | {"hook_event_name": name, **fields}, ["gemini-cli"]) or "{}")


@pytest.mark.parametrize("source", ["startup", "resume", "clear"])
def test_only_the_prompt_hook_injects_text(workspace, source):
    thread = GeminiThread(workspace)
    publish_test_findings(workspace, build_lesson(workspace))
    assert send_event(thread, "SessionStart", source=source) == {}
    assert send_event(thread, "PreCompress", trigger="auto") == {}
    response = send_event(thread, "BeforeAgent", prompt="next")
    assert "Use pnpm." in response["hookSpecificOutput"]["additionalContext"]
    assert "Use pnpm." in response["systemMessage"]


def test_headless_run_does_not_receive_the_local_lessons(workspace):
    GeminiThread(workspace)
    publish_test_findings(workspace, build_lesson(workspace))
    assert send_event(GeminiThread(workspace, is_interactive=False), "BeforeAgent", prompt="next") == {}


def test_uninstall_restores_settings_with_comments_byte_for_byte(settings_path):
    run_command("install", "gemini-cli", "--yes")
    assert b"BeforeAgent" in settings_path.read_bytes() and b"PreCompress" not in settings_path.read_bytes()
    assert [diagnosis.repair for diagnosis in installation.diagnose_hooks()] == [None]
    run_command("uninstall", "gemini-cli", "--yes")
    assert settings_path.read_bytes() == SETTINGS


@pytest.mark.skipif(sys.platform == "win32", reason="the command is for bash")
def test_missing_executable_is_silent_and_exits_with_0(home):
    [edit] = installation.plan_install(str(home / "deleted environment" / "threadkeeper-hook"))
    [handler] = json.loads(edit.after)["hooks"]["BeforeAgent"][0]["hooks"]
    result = subprocess.run(["bash", "-c", handler["command"]], capture_output=True)
    assert (result.returncode, result.stdout, result.stderr, handler["timeout"]) == (0, b"", b"", 10_000)


@pytest.mark.parametrize("config", [{"enabled": False}, {"disabled": ["threadkeeper"]}])
def test_doctor_reports_disabled_hooks(settings_path, config):
    settings_path.write_text(json.dumps({"hooksConfig": config}), encoding="utf-8")
    run_command("install", "gemini-cli", "--yes")
    assert installation.diagnose_hooks()[-1].result == "disabled"
