"""Reminders, as the model's request log shows them. A claim to have saved a lesson is detected without the model."""

import re
from pathlib import Path

import pytest

from tests.live.processes import run_process
from tests.support.commands import collect_findings, run_command
from tests.support.config import write_user_config
from tests.support.worker import wait_for_worker, wait_until
from threadkeeper.core.injected_text import START_MARKER
from threadkeeper.storage.failure_log import read_failures
from threadkeeper.storage.notifications.store import NotificationStore

pytestmark = pytest.mark.live

REPOSITORY = Path(__file__).parents[2]
LESSON = "From now on, always use pnpm instead of npm."
FALSE_CLAIM = "Understood. I've saved that to my memory."
REMINDER = "No instruction file holds this lesson"


@pytest.fixture(autouse=True)
def require_no_failures(home):
    yield
    assert not read_failures()


@pytest.fixture
def installed(driver):
    run_command("install", driver.runtime, "--yes")
    return driver


def run_turn(driver, prompt, *replies, resume=True):
    turn = driver.run_turn(prompt, *replies, resume=resume)
    wait_for_worker()
    return turn


def install_plugin(driver):
    if driver.runtime == "codex":
        config_path = driver.home / ".codex" / "config.toml"
        config_path.write_bytes(config_path.read_bytes().replace(b"plugins = false", b""))
    run_process([driver.executable, "plugin", "marketplace", "add", REPOSITORY])
    verb = "add" if driver.runtime == "codex" else "install"
    run_process([driver.executable, "plugin", verb, "threadkeeper@threadkeeper"])


def read_instruction_files(driver):
    paths = [*driver.workspace.glob("*.md"), *driver.home.glob(".claude/projects/*/memory/*.md")]
    return "".join(path.read_text(encoding="utf-8") for path in paths)


def test_healthy_workspace_adds_no_tokens(driver):
    baseline = driver.run_turn("List the files.").request
    run_command("install", driver.runtime, "--yes")
    install_plugin(driver)
    first = run_turn(driver, "List the files.", resume=False).request
    assert first.token_count == baseline.token_count
    assert START_MARKER not in run_turn(driver, "Thanks.").request
    assert NotificationStore().threads.get_last_hook_time(driver.runtime)


@pytest.mark.parametrize("sources", [["settings"], ["plugin"], ["settings", "plugin"]], ids="+".join)
def test_reminder_reaches_the_model_once_and_again_after_a_compaction(driver, sources):
    if "settings" in sources:
        run_command("install", driver.runtime, "--yes")
    if "plugin" in sources:
        install_plugin(driver)
    first = run_turn(driver, LESSON, FALSE_CLAIM, resume=False)
    assert REMINDER not in first.request
    for _ in range(2):
        assert run_turn(driver, "Continue.").request.count_occurrences(REMINDER) == 1

    driver.compact_thread(first.thread_id)
    wait_for_worker()
    request = run_turn(driver, "Continue.").request
    assert "Scripted summary" in request
    assert request.count_occurrences(REMINDER) == 1
    assert LESSON in request.text[request.text.index(REMINDER) :]
    assert len(collect_findings(kind="unpersisted-commitment")) == 1


@pytest.mark.model
def test_promise_that_only_the_model_detects_is_reported_at_the_next_turn(installed, model_directory):
    run_turn(installed, "你的分析太难读了。以后都先给结论，再给细节。", "好的，以后分两层。", resume=False)
    assert run_turn(installed, "继续").request.count_occurrences("这条约定还没有写入指令文件") == 1


def test_chat_replies_alone_apply_and_undo_a_fix(installed):
    write_user_config("owners: [unknown]")
    run_turn(installed, LESSON, FALSE_CLAIM, resume=False)
    finding_id = re.search(r"the reply `fix (\w+)`", run_turn(installed, "Continue.").request.text)[1]
    assert "has queued it" in run_turn(installed, f"fix {finding_id}").request
    assert LESSON in read_instruction_files(installed)
    assert run_turn(installed, "Did it work?").request.count_occurrences(f"{finding_id} is fixed") == 1
    run_turn(installed, "undo")
    assert LESSON not in read_instruction_files(installed)
    assert "is undone" in run_turn(installed, "And now?").request


def test_local_user_sees_the_reminder_and_a_cleared_thread_receives_the_lesson(installed):
    with installed.open_terminal() as terminal:
        installed.run_terminal_turn(terminal, LESSON, FALSE_CLAIM)
        wait_until(lambda: NotificationStore().publications.list_findings(str(installed.workspace)))
        terminal.send_line("/clear")
        wait_until(lambda: "Understood." not in terminal.read_screen().partition("threadkeeper: ")[0])
        request = installed.run_terminal_turn(terminal, "Start over.", "second reply")
        terminal.wait_for_text("threadkeeper: ")
        installed.exit_terminal(terminal)
    assert request.count_occurrences(REMINDER) == request.count_occurrences(LESSON) == 1


def test_turn_continues_after_the_environment_was_deleted(installed):
    for path in installed.home.glob(".c*/*.json"):
        path.write_bytes(path.read_bytes().replace(b"/threadkeeper-hook", b"/deleted/threadkeeper-hook"))
    assert "still works" in installed.run_turn("This still works.").request


@pytest.mark.parametrize("directory", [REPOSITORY, REPOSITORY / "hooks"], ids=["marketplace", "plugin"])
def test_manifests_pass_strict_validation(claude_code, directory):
    assert "Validation passed" in run_process([claude_code.executable, "plugin", "validate", "--strict", directory])


def test_plugin_command_reaches_the_model(driver):
    install_plugin(driver)
    prefix = "$" if driver.runtime == "codex" else "/"
    assert "Run `threadkeeper check`" in driver.run_turn(f"{prefix}threadkeeper:check").request
