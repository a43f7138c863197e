"""A command that runs inside a thread acts as that thread's principal."""

import json

import pytest

from tests.support.bridge import STORE_CONFIG, Bridge
from tests.support.commands import collect_findings, run_command
from tests.support.config import write_user_config
from tests.support.hooks import HookClient
from tests.support.instructions import write_files
from tests.support.openclaw import GROUP_KEY, OpenClawThread
from tests.support.rotation import FALSE_CLAIM
from tests.support.transcripts import ClaudeCodeThread
from threadkeeper.pipeline.context import Context
from threadkeeper.storage.failure_log import log_failure

CONFLICT = "- The dev server runs on port 3000.\n- The dev server runs on port 8080.\n"


def create_thread(workspace, word, **options):
    thread = ClaudeCodeThread(workspace, **options)
    thread.add_exchange(f"From now on, always mention {word} in the summary.", FALSE_CLAIM)
    return thread


@pytest.fixture(params=["guest", "unknown"])
def caller(request, workspace):
    """The thread of a bridge's guest, or of a headless run."""
    write_user_config(STORE_CONFIG)
    bridge, thread = Bridge(), create_thread(workspace, "OWNWORD", is_interactive=False)
    if request.param == "guest":
        bridge.set_thread_id("777", thread.id)
    return thread


def test_no_command_shows_or_changes_what_others_said(home, workspace, caller, monkeypatch):
    others = [create_thread(workspace, "OTHERWORD", is_interactive=value) for value in (True, False)]
    findings = [item for item in collect_findings("--no-model") if "OTHERWORD" in str(item)]
    assert len(findings) == 2
    with monkeypatch.context() as patch:
        patch.setenv("CLAUDE_CODE_SESSION_ID", others[1].id)
        run_command("rotate", "--yes")
    run_command("rotate", others[0].id, "--yes")
    run_command("fix", next(item["id"] for item in findings if item["principal"] == "local"), "--yes")
    log_failure("worker", KeyError("OTHERWORD"))
    journal = run_command("log", "--json").stdout

    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", caller.id)
    reads = ["check --no-model --hints --all", "check --json", "status --all", "status --json", "log --all --diff"]
    reads += ["archive list", "archive search summary", "doctor", "report --all --no-model"]
    output = "".join(run_command(*command.split(), exit_code=None).output for command in reads)
    output += (home / ".cache" / "threadkeeper" / "report.html").read_text(encoding="utf-8")
    refused = [f"{name} {item['id']}" for name in ("show", "dismiss", "fix --yes") for item in findings]
    refused += [f"{name} {item.id}" for name in ("rotate --yes", "archive restore --yes --to out") for item in others]
    refused += ["undo --yes", "watch", *(f"undo --yes {change['id']}" for change in json.loads(journal)["changes"])]
    refusals = "".join(run_command(*command.split(), exit_code=2).output for command in refused)
    assert "OWNWORD" in output and "OTHERWORD" not in output + refusals
    assert not any(thread.id in output for thread in others)
    monkeypatch.delenv("CLAUDE_CODE_SESSION_ID")
    assert run_command("log", "--json").stdout == journal


def test_own_change_is_listed_and_undone_but_no_rule_is_written(caller, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", caller.id)
    [finding] = collect_findings("--no-model")
    assert "not an owner" in run_command("fix", finding["id"], "--text", "Be brief.", "--yes", exit_code=2).output
    run_command("dismiss", finding["id"])
    assert finding["id"] in run_command("log").output
    run_command("undo", "--yes")


def test_inherited_thread_id_of_an_owner_grants_nothing(workspace, caller, monkeypatch):
    owners_thread = create_thread(workspace, "OTHERWORD")
    run_command("status")
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", owners_thread.id)
    monkeypatch.setenv("CODEX_THREAD_ID", caller.id)
    assert "OTHERWORD" not in str(collect_findings("--no-model"))


@pytest.mark.parametrize(("name", "expected_count"), [("CLAUDE.md", 1), ("CLAUDE.local.md", 0)])
def test_headless_run_sees_the_findings_in_the_files_of_the_team(workspace, monkeypatch, name, expected_count):
    write_files(workspace, {name: CONFLICT})
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "headless")
    assert len(collect_findings("--no-model")) == expected_count
    assert "not an owner" in run_command("check", "--no-model", exit_code=expected_count).output


@pytest.mark.parametrize("index_state", ["empty", "outdated", "current", "excluded"])
def test_command_in_a_channel_thread_acts_as_the_latest_sender(workspace, monkeypatch, index_state):
    write_user_config("owners: [4242]\n" + "exclude: [~/work]" * (index_state == "excluded"))
    thread = create_thread(workspace, "OTHERWORD")
    Context().thread_records.record_principals({thread.id: "local"})
    if index_state == "outdated":
        collect_findings("--no-model")
    thread.add_channel_message("Run the check.", user_id="777")
    if index_state == "current":
        collect_findings("--no-model")
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", thread.id)
    assert Context().viewer.principal == "telegram:777"
    assert "OTHERWORD" not in str(collect_findings("--no-model"))
    thread.add_channel_message("Run the check.", user_id="4242")
    assert Context().viewer.is_owner
    thread.add_user_message("Run the check.")
    assert Context().viewer.principal == "local"


def test_compaction_keeps_the_sender_that_a_hook_reported(workspace, monkeypatch):
    client = HookClient(workspace)
    Context().thread_records.record_principals({client.id: "local"})
    client.submit_prompt('<channel source="telegram" user_id="777">Run the check.</channel>')
    client.compact_thread()
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", client.id)
    assert Context().viewer.principal == "telegram:777"
    client.submit_prompt("Run the check.")
    assert Context().viewer.principal == "local"


@pytest.mark.parametrize(
    ("owners", "sender_id", "expected"),
    [("group_-1001", "777", "telegram:777"), ("4242", "4242", "telegram:group_-1001")],
)
def test_sender_in_a_group_lowers_the_privilege_and_never_raises_it(
    workspace, monkeypatch, owners, sender_id, expected
):
    write_user_config(f"owners: [{owners}]")
    metadata = {"senderId": sender_id, "transport": {"channel": "telegram"}}
    OpenClawThread(workspace, key=GROUP_KEY).add_user_message("Run the check.", __openclaw=metadata)
    run_command("status")
    monkeypatch.setenv("THREADKEEPER_OPENCLAW_SESSION", GROUP_KEY)
    assert (Context().viewer.principal, Context().viewer.is_owner) == (expected, False)
