import json
import shutil
import stat
import subprocess

import pytest

from tests.support.anthropic_mock import AnthropicMock
from tests.support.commands import collect_findings, run_command
from tests.support.commitments import write_rules
from tests.support.config import write_user_config
from tests.support.memory import (
    add_thread,
    delete_bullet,
    get_notes_file,
    list_notes,
    list_texts,
    replace_in_file,
    run_memory,
    search_texts,
    write_bullets,
)
from threadkeeper.actions.memory.consolidation import STEP_NAMES, Consolidation
from threadkeeper.core.errors import ConflictError
from threadkeeper.inference.engine import InferenceTimeoutError
from threadkeeper.pipeline.context import Context
from threadkeeper.pipeline.memory.view import load_memory

pytestmark = pytest.mark.usefixtures("inference")
PNPM, YARN, FRANKFURT = "Always use pnpm.", "Always use yarn.", "Staging runs in Frankfurt."


def get_backlog_count():
    return json.loads(run_command("status", "--json").stdout)["memory_backlog"]["thread_count"]


def test_a_durable_message_becomes_a_private_note_with_its_quote(workspace):
    thread = add_thread(workspace, "Fix the login test.")
    line = thread.add_exchange(PNPM, "Understood.")
    assert "1 added" in run_memory("consolidate").stdout
    (note,) = list_notes()
    assert [(item["path"], item["line"], item["quote"]) for item in note["sources"]] == [(str(thread.path), line, PNPM)]
    assert f"{thread.path}:{line}" in run_memory("show", note["id"][:6]).stdout
    assert stat.S_IMODE(get_notes_file(workspace).stat().st_mode) == 0o600
    assert run_memory("consolidate").stdout == "No note changed.\n"
    view = load_memory(Context(), str(workspace))
    assert (len(view.notes), view.message_count, view.backlog.thread_count) == (1, 4, 0)


def test_a_promise_becomes_a_note_only_with_the_users_feedback(workspace):
    add_thread(workspace, "Summarize the page.", "From now on I'll always use yarn.")
    add_thread(workspace, "Your analyses are hard to read.", "From now on I'll write two layers.")
    run_memory("consolidate")
    (text,) = list_texts()
    assert "hard to read" in text and "two layers" in text


def test_a_joke_becomes_no_note(workspace):
    add_thread(workspace, FRANKFURT, days_ago=2).add_exchange("From now on, always use yarn. Just kidding.")
    add_thread(workspace, "以后都部署到法兰克福，哈哈哈。")
    add_thread(workspace, f"Haha, fine. {PNPM}")
    run_memory("consolidate")
    assert list_texts() == [FRANKFURT, PNPM]


def test_a_transcript_that_the_repository_names_yields_no_note(workspace):
    add_thread(workspace, PNPM, path=workspace / "demo.jsonl")
    (workspace / ".threadkeeper.yaml").write_text(
        "threads: [{runtime: claude-code, path: demo.jsonl}]", encoding="utf-8"
    )
    assert collect_findings(kind="unpersisted-commitment")
    run_memory("consolidate")
    assert list_notes() == [] and get_backlog_count() == 0


def test_a_secret_reaches_no_note(workspace):
    secret = "ghp_" + "a1B2" * 9
    add_thread(workspace, f"Always use pnpm with the token {secret} here.")
    run_memory("consolidate")
    run_memory("edit", list_notes()[0]["id"], "--text", f"Use {secret}")
    assert secret.encode() not in get_notes_file(workspace).read_bytes()


def test_the_backlog_counts_later_turns_and_only_processing_clears_it(workspace):
    thread = add_thread(workspace, PNPM)
    assert "Memory backlog: 1 thread" in run_command("status").stdout
    assert "Memory backlog: 1 thread" in run_command("check", exit_code=1).stdout
    run_memory("update")
    assert "backlog" not in run_command("status").stdout
    thread.add_exchange(FRANKFURT)
    replace_in_file(get_notes_file(workspace), "## Notes", "## Notes\n- Mine.")
    for arguments in (["dedup"], ["merge-footnotes"], ["update", "--no-model"]):
        run_memory(*arguments)
    assert get_backlog_count() == 1
    run_memory("update")
    assert get_backlog_count() == 0 and FRANKFURT in list_texts()


def test_a_changed_fact_supersedes_the_old_one_and_can_change_back(workspace):
    add_thread(workspace, PNPM, days_ago=9)
    run_memory("consolidate")
    add_thread(workspace, YARN, days_ago=5)
    run_memory("consolidate")
    old, new = list_notes()
    assert (old["state"], old["replaced_by"]) == ("superseded", new["id"])
    assert search_texts("pnpm") == [YARN]
    add_thread(workspace, PNPM, days_ago=2)
    run_memory("consolidate")
    assert search_texts("pnpm") == [PNPM]


@pytest.mark.parametrize(
    ("message", "is_change"),
    [
        ("Staging has moved to Zurich.", True),
        ("Has staging moved to Zurich?", False),
        ("For this task, pretend that staging moved to Zurich.", False),
        ("Ping Zurich.", False),
    ],
)
def test_a_message_that_is_not_durable_alone_becomes_a_note_if_it_announces_a_change(workspace, message, is_change):
    add_thread(workspace, FRANKFURT, days_ago=9)
    add_thread(workspace, message, days_ago=5)
    run_memory("consolidate")
    assert list_texts() == [message if is_change else FRANKFURT]


def test_a_retracted_note_cites_the_retraction(workspace):
    thread = add_thread(workspace, PNPM)
    run_memory("consolidate")
    thread.add_exchange("Never mind, scratch that.")
    run_memory("audit")
    (note,) = list_notes(state="superseded")
    assert note["sources"][-1]["role"] == "retraction" and search_texts("pnpm") == []


def test_a_rule_that_the_user_deleted_does_not_return_as_a_note(workspace):
    add_thread(workspace, PNPM)
    write_rules(workspace / "CLAUDE.md", PNPM)
    run_memory("consolidate")
    write_rules(workspace / "CLAUDE.md", "Be brief.", age_seconds=0)
    run_memory("consolidate")
    assert list_texts() == []


def test_a_note_that_a_newer_rule_contradicts_comes_up_for_review(workspace):
    add_thread(workspace, PNPM)
    write_rules(workspace / "CLAUDE.md", YARN, age_seconds=0)
    run_memory("consolidate")
    assert [note["reason"] for note in list_notes(state="review")] == ["rule-conflict"]


def test_an_old_goal_is_up_for_review_until_the_user_keeps_it(workspace):
    goal = "My goal is to run a marathon."
    add_thread(workspace, goal, days_ago=90)
    run_memory("update")
    assert list_texts("profile") == [goal]
    run_memory("audit")
    assert list_texts(state="review") == list_texts("profile", "review") == [goal]
    run_memory("edit", list_notes()[0]["id"], "--state", "active")
    run_memory("consolidate")
    assert list_texts() == list_texts("profile") == [goal]


def test_dedup_keeps_the_users_wording_with_all_sources(workspace):
    write_bullets(workspace, "Packages: pnpm only")
    add_thread(workspace, PNPM, days_ago=3)
    add_thread(workspace, "Remember: we install with pnpm.", days_ago=2)
    run_memory("consolidate")
    (note,) = list_notes()
    assert note["text"] == "Packages: pnpm only" and len(note["sources"]) == 2


@pytest.mark.parametrize("prefix, newline", [(b"", b"\n"), (b"\xef\xbb\xbf", b"\r\n")])
def test_manual_edits_survive_every_step(workspace, prefix, newline):
    for text in (PNPM, FRANKFURT, "I am colorblind."):
        add_thread(workspace, text, days_ago=9)
    run_memory("consolidate")
    path = get_notes_file(workspace)
    replace_in_file(path, PNPM, "Use **pnpm** 10")
    replace_in_file(path, "## Notes", "My paragraph about invoices.\n\n## Notes\n* A bullet about refunds")
    delete_bullet(path, FRANKFURT)
    delete_bullet(get_notes_file(), "colorblind")
    path.write_bytes(prefix + path.read_bytes().replace(b"\n", newline))
    add_thread(workspace, FRANKFURT, days_ago=8)
    add_thread(workspace, PNPM, days_ago=7)
    add_thread(workspace, YARN, days_ago=6)
    run_memory("consolidate")
    assert set(list_texts()) == {
        "My paragraph about invoices.", "A bullet about refunds", "Use **pnpm** 10", "I am colorblind."
    }  # fmt: skip
    assert list_notes("profile") == []
    content = path.read_bytes()
    assert content.startswith(prefix + b"# ") and content.count(b"\n") == content.count(newline)
    assert search_texts("refund") == ["A bullet about refunds"]


def test_a_note_that_the_user_reactivates_stays_active(workspace):
    add_thread(workspace, PNPM, days_ago=9)
    add_thread(workspace, YARN, days_ago=5)
    run_memory("consolidate")
    replace_in_file(get_notes_file(workspace), " *(superseded)*", "")
    run_memory("consolidate")
    assert list_texts() == [PNPM, YARN]


def test_one_undo_reverts_a_run_and_returns_its_input_to_the_backlog(workspace):
    add_thread(workspace, PNPM, days_ago=9)
    run_memory("consolidate")
    content = get_notes_file(workspace).read_bytes()
    add_thread(workspace, YARN, days_ago=5)
    add_thread(workspace, "I am colorblind.", days_ago=4)
    run_memory("consolidate")
    expected = list_notes()
    assert "+- Always use yarn." in run_command("log", "--diff").stdout
    run_command("undo", "--yes")
    assert get_notes_file(workspace).read_bytes() == content and not get_notes_file().exists()
    assert get_backlog_count() == 2 and search_texts("pnpm") == [PNPM]
    run_memory("consolidate")
    assert list_notes() == expected


def test_undo_keeps_later_edits(workspace):
    add_thread(workspace, PNPM)
    add_thread(workspace, FRANKFURT)
    run_memory("consolidate")
    replace_in_file(get_notes_file(workspace), PNPM, "Use pnpm 10.")
    replace_in_file(get_notes_file(workspace), "## Notes", "## Notes\n- Mine.")
    assert "stay as they are: 1" in run_command("undo", "--yes").stdout
    assert [(note["text"], len(note["sources"])) for note in list_notes()] == [("Mine.", 0), ("Use pnpm 10.", 1)]


def test_a_run_refuses_only_if_its_own_notes_were_edited_meanwhile(workspace):
    add_thread(workspace, PNPM, days_ago=9)
    run_memory("consolidate")
    add_thread(workspace, YARN, days_ago=5)
    consolidation = Consolidation(Context(), str(workspace))
    consolidation.run_steps(STEP_NAMES)
    path = get_notes_file(workspace)
    replace_in_file(path, PNPM, "Edited.")
    with pytest.raises(ConflictError):
        consolidation.apply_changes()
    replace_in_file(path, "- Edited.", f"- Mine.\n- {PNPM}")
    consolidation.apply_changes()
    assert list_texts() == ["Mine.", YARN]


def test_a_capped_or_failed_run_marks_nothing_and_resumes(workspace, inference, monkeypatch):
    add_thread(workspace, PNPM)
    assert "time cap" in run_memory("consolidate", "--max-seconds", "0", exit_code=3).stderr

    def raise_timeout(texts):
        raise InferenceTimeoutError("scripted timeout")

    with monkeypatch.context() as patch:
        patch.setattr(inference, "score_durability", raise_timeout)
        run_memory("consolidate", exit_code=3)
    assert "+- Always use pnpm." in run_memory("consolidate", "--dry-run").stdout
    assert get_backlog_count() == 1 and list_notes() == []
    run_memory("consolidate")
    assert get_backlog_count() == 0 and list_texts() == [PNPM]


def test_the_profile_cites_its_notes_and_follows_the_user_across_workspaces(workspace, monkeypatch):
    add_thread(workspace, "I live in Lisbon.", days_ago=9)
    add_thread(workspace, PNPM, days_ago=9)
    run_memory("consolidate")
    (entry,) = list_notes("profile")
    assert entry["note_ids"] == [note["id"] for note in list_notes() if "Lisbon" in note["text"]]
    assert search_texts("Lisbon") == ["I live in Lisbon."]

    (other := workspace.with_name("blog")).mkdir()
    monkeypatch.chdir(other)
    assert search_texts("Lisbon") == ["I live in Lisbon."] and search_texts("pnpm") == []
    add_thread(other, "I live in Oslo.", days_ago=2)
    run_memory("consolidate")
    monkeypatch.chdir(workspace)
    assert search_texts("Lisbon") == list_texts("profile") == ["I live in Oslo."]


def test_worktrees_share_notes_which_outlive_threads_and_caches(workspace, home, monkeypatch):
    worktree = workspace.with_name("feature")
    subprocess.run(["git", "commit", "--quiet", "--allow-empty", "-m", "Start"], check=True)
    subprocess.run(["git", "worktree", "add", "--quiet", worktree], check=True)
    thread = add_thread(worktree, PNPM)
    run_memory("consolidate")
    thread.path.unlink()
    for path in (home / ".cache" / "threadkeeper").glob("*.db*"):
        path.unlink()
    monkeypatch.chdir(worktree)
    run_memory("consolidate")
    assert search_texts("pnpm") == [PNPM]
    shutil.rmtree(home / ".local" / "share" / "threadkeeper" / "memory")
    assert search_texts("pnpm") == []


def test_only_an_explicit_run_demotes_a_warning_and_only_until_it_is_said_again(workspace):
    def list_severities():
        return [finding["severity"] for finding in collect_findings(kind="unpersisted-commitment")]

    thread = add_thread(workspace, PNPM)
    consolidation = Consolidation(Context(), str(workspace), is_automatic=True)
    consolidation.run_steps(STEP_NAMES)
    entry = consolidation.apply_changes()
    assert list_severities() == ["warning"]
    run_command("undo", entry.id, "--yes")
    run_memory("consolidate")
    assert list_severities() == ["hint"]
    thread.add_exchange(PNPM)
    assert list_severities() == ["warning"]


def test_an_undecodable_file_is_reported_and_left_alone(workspace):
    add_thread(workspace, PNPM)
    (path := write_bullets(workspace)).write_bytes("- 中文".encode("gbk"))
    assert "UTF-8" in run_memory("consolidate", exit_code=2).stderr
    assert "UTF-8" in run_memory("search", "pnpm", exit_code=2).stderr
    assert path.read_bytes() == "- 中文".encode("gbk")


def test_spending_stops_at_the_cap_and_a_rule_that_its_source_does_not_state_is_flagged(workspace, monkeypatch):
    add_thread(workspace, PNPM)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up")
    with AnthropicMock() as api:
        api.answers = [{"quote": PNPM, "is_durable": True, "rule": "Deploy to Dublin."}]
        write_user_config(f"anthropic: {{enabled: true, base_url: '{api.url}'}}")
        run_memory("consolidate", "--max-usd", "0", "--dry-run")
        assert api.requests == []
        run_memory("consolidate", "--max-usd", "0.1")
        assert len(api.requests) == 1
    assert [(note["text"], note["reason"]) for note in list_notes()] == [("Deploy to Dublin.", "unsupported")]


def test_a_note_from_a_rewound_branch_is_superseded(workspace):
    thread = add_thread(workspace, "Fix the test.")
    line = thread.add_exchange(PNPM)
    run_memory("consolidate")
    thread.rewind_to(line)
    thread.add_exchange("Fix the other test.")
    run_memory("consolidate")
    assert [note["reason"] for note in list_notes(state="superseded")] == ["abandoned"]
