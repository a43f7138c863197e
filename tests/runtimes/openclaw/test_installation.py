"""Installing the plugin, and the plugin itself in Node.js."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.live.packages import NODE_EXECUTABLE
from tests.support.commands import run_command
from tests.support.openclaw import GROUP_KEY, OpenClawThread
from threadkeeper.core.json_document import load_json_document
from threadkeeper.runtimes.openclaw.installation import diagnose_hooks
from threadkeeper.runtimes.openclaw.locations import get_config_path, get_plugin_directory

CONFIGS = [
    None,
    b"{}",
    b"\xef\xbb\xbf// Mine\r\n{\r\n  gateway: { port: 18789, }, // The default\r\n}\r\n",
    b"{plugins: {allow: ['telegram',], entries: {other: {enabled: true}}}}",
    b'{\n\t"plugins": {\n\t\t"allow": [],\n\t\t"entries": {}\n\t}\n}\n',
]
PLUGIN_SCRIPT = """
const [url, executable] = process.argv.slice(1);
const [handlers, sent] = [{}, []];
const sendText = async ({ to, text }) => {
  sent.push([to, text]);
  throw new Error("The chat is unreachable.");
};
(await import(url)).default.register({
  pluginConfig: { executable },
  logger: console,
  runtime: { channel: { outbound: { loadAdapter: async () => ({ sendText }) } } },
  on: (name, handler) => (handlers[name] = handler),
});
const injection = await handlers.before_prompt_build({ prompt: "Hi", messages: ["The history"] }, { chatId: "42" });
setImmediate(() => console.log(JSON.stringify([injection, sent])));
"""


def write_config(content):
    path = Path(get_config_path())
    path.parent.mkdir(exist_ok=True)
    if content is not None:
        path.write_bytes(content)
    return path


def run_plugin(home, hook_source):
    if NODE_EXECUTABLE is None or sys.platform == "win32":
        pytest.skip("needs Node.js and executable scripts")
    run_command("install", "openclaw", "--yes")
    executable = home / "hook"
    if hook_source:
        executable.write_text(f"#!{sys.executable}\nimport json, sys\n{hook_source}", encoding="utf-8")
        executable.chmod(0o700)
    url = Path(get_plugin_directory(), "index.mjs").as_uri()
    return json.loads(
        subprocess.check_output([NODE_EXECUTABLE, "--input-type=module", "-e", PLUGIN_SCRIPT, url, executable])
    )


@pytest.mark.parametrize("content", CONFIGS)
def test_uninstall_restores_the_config_byte_for_byte(content):
    path = write_config(content)
    run_command("install", "openclaw", "--yes")
    assert [diagnosis.repair for diagnosis in diagnose_hooks()] == [None]
    assert load_json_document(str(path), allow_json5=True).get_value(["plugins", "allow"]) != ["threadkeeper"]
    assert "up to date" in run_command("install", "openclaw", "--yes").output
    run_command("uninstall", "openclaw", "--yes")
    assert (path.read_bytes() if path.exists() else None) == content
    assert not list(Path(get_plugin_directory()).glob("*"))


def test_a_config_that_does_not_parse_is_refused():
    path = write_config(b"{plugins: ")
    assert "line 1" in run_command("install", "openclaw", "--yes", exit_code=2).output
    assert path.read_bytes() == b"{plugins: " and not Path(get_plugin_directory()).exists()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('Access": true', 'Access": false'),
        ("threadkeeper-hook", "deleted"),
        ('"entries"', 'deny: ["threadkeeper"], entries'),
    ],
)
def test_doctor_reports_a_plugin_that_cannot_run(old, new):
    path = write_config(None)
    run_command("install", "openclaw", "--yes")
    path.write_text(path.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
    assert all(diagnosis.repair for diagnosis in diagnose_hooks())


def test_install_and_doctor_ask_for_the_owner_and_never_assume_one(home, workspace):
    OpenClawThread(workspace).add_exchange("Hello")
    OpenClawThread(workspace, key=GROUP_KEY, sender_id="5151").add_exchange("Hello")
    output = run_command("install", "openclaw", "--yes").output
    assert "1. telegram:4242" in output and "2. " not in output and "--owner" in output
    assert not (home / ".config" / "threadkeeper" / "config.yaml").exists()
    assert "--owner" in run_command("doctor", exit_code=None).output
    run_command("install", "openclaw", "--owner", "telegram:4242", "--yes")
    assert "--owner" not in run_command("doctor", exit_code=None).output


def test_the_plugin_forwards_no_history_and_sends_the_users_text_to_the_chat(home):
    source = "print(json.dumps({'prependContext': json.load(sys.stdin)['event'], 'userText': 'Note'}))"
    expected = [{"prependContext": {"prompt": "Hi"}}, [["42", "Note"]]]
    assert run_plugin(home, source) == expected


@pytest.mark.parametrize("hook_source", [None, "sys.exit(2)", "print('not JSON')", "print('null')"])
def test_a_failing_hook_does_not_fail_the_turn(home, hook_source):
    assert run_plugin(home, hook_source) == [None, []]
