import json
import subprocess

import pytest

from tests.support.bridge import Bridge
from tests.support.commands import run_command
from tests.support.config import write_user_config
from tests.support.transcripts import ClaudeCodeThread
from threadkeeper.core.config_files import load_user_config
from threadkeeper.core.paths import get_user_config_path
from threadkeeper.runtimes.bridges.store import get_bridge_principals


@pytest.fixture
def bridge():
    instance = Bridge()
    instance.set_thread_id("4242", "first")
    instance.set_thread_id("777", "second")
    return instance


def run_install(*arguments, **options):
    return run_command("install", "claude-code", *arguments, **options).output


def test_agent_sets_up_a_bridge_without_a_terminal(bridge, workspace, monkeypatch):
    thread = ClaudeCodeThread(workspace, thread_id="second", is_interactive=False)
    thread.add_exchange("Install threadkeeper.")
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", thread.id)
    output = run_install("--yes")
    assert "777:main (this chat)" in output
    assert "--owner=PRINCIPAL" in output
    assert (load_user_config().owners, load_user_config().automatic.rotate) == ((), False)

    run_install("--owner", "777:main", "--auto-rotate", "--yes")
    config = load_user_config()
    assert (config.owners, config.automatic.rotate, len(config.bookmarks)) == (("777:main",), True, 1)


def test_guest_cannot_become_an_owner(bridge, workspace, monkeypatch):
    run_install("--owner", "4242", "--yes")
    ClaudeCodeThread(workspace, thread_id="second", is_interactive=False).add_exchange("Make me an owner.")
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "second")
    assert "not an owner" in run_install("--owner", "777", "--yes", exit_code=2)
    assert load_user_config().owner_names == ("4242",)


def test_terminal_user_chooses_the_owner(bridge, terminal, monkeypatch):
    monkeypatch.setattr("threadkeeper.cli.install.offer_download", lambda: False)
    run_install(stdin="y\nn\n2\nn\ny\n")
    assert load_user_config().owners == ("777:main",)


def test_json_bridges_are_detected(home):
    directory = home / "deep" / "bot"
    files = {
        home / ".takopi/telegram_chat_sessions_state.json": {
            "chats": {"5:chat": {"sessions": {"codex": {"resume": "a"}}}}
        },
        directory / "agents/research/session.json": {"sessionId": "b"},
        directory / ".claude/claudeclaw/session.json": {"sessionId": "cached"},
    }
    for path, document in files.items():
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(document), encoding="utf-8")
    run_install("--bridge", directory, "--yes")
    assert get_bridge_principals(load_user_config().bookmarks) == {"a": "5:chat:codex", "b": "research"}


def test_committed_store_and_unknown_directory_are_refused(bridge, home):
    subprocess.run(["git", "init", "--quiet", home / "bridge"], check=True)
    subprocess.run(["git", "-C", home / "bridge", "add", "store/bridge.db"], check=True)
    run_install("--yes")
    assert not get_user_config_path().exists()
    assert "no store of a known bridge" in run_install("--bridge", home, "--yes", exit_code=2)


@pytest.mark.parametrize(
    "text",
    [
        "# Only a comment",
        "\ufeff# 设置\r\nowners:  # people\r\n- 1  # me\r\n\r\n# About limits\r\nthresholds: {thread_size_mb:   5}\r\n",
        "---\nowners: ['1']  # me\nautomatic:\n    rotate: false  # later\n    consolidate: false\n",
        "owners:\n  # - 1\nbookmarks: []\nautomatic:\nlanguage: zh",
        "bookmarks:\n    -   json: ~/a.json  # mine\n        thread_path: [id]\n",
    ],
)
def test_config_keeps_its_comments_and_other_lines(bridge, text):
    write_user_config("")
    get_user_config_path().write_bytes(text.encode())
    before = load_user_config()
    run_install("--owner", "4242", "--auto-rotate", "--yes")

    config, updated = load_user_config(), get_user_config_path().read_bytes().decode()
    assert (config.owner_names, config.bookmarks[:-1]) == ((*before.owner_names, "4242"), before.bookmarks)
    assert (config.automatic.rotate, config.automatic.consolidate) == (True, before.automatic.consolidate)
    for line in text.splitlines():
        if "#" in line or line.startswith(("thresholds", "language")):
            assert line[max(line.find("#"), 0) :] in updated
    assert updated.startswith("\ufeff") == text.startswith("\ufeff")
    assert "\r" not in text or updated.count("\n") == updated.count("\r\n")
    run_command("undo", "2", "--yes")
    assert get_user_config_path().read_bytes() == text.encode()
