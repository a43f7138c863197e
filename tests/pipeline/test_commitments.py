import random
import subprocess
import sys

import pytest

from tests.support.anthropic_mock import AnthropicMock
from tests.support.commitments import DAY_SECONDS, ScriptedInference, check_commitments, write_rules
from tests.support.transcripts import THREAD_BUILDERS, ClaudeCodeThread, CodexThread
from threadkeeper.core.markdown.editing import append_rule
from threadkeeper.core.paths import get_cache_path, get_user_config_path
from threadkeeper.detectors.commitments import thresholds
from threadkeeper.storage.commitments import CommitmentStore

RULE = "From now on use pnpm."


@pytest.fixture
def inference():
    return ScriptedInference(
        {
            "pnpm": "manager=pnpm",
            "npm": "manager=npm",
            "tabs": "indent=tabs",
            "conclusion": "order=conclusion",
            "结论": "order=conclusion",
        }
    )


def write_user_config(text):
    get_user_config_path().parent.mkdir(parents=True)
    get_user_config_path().write_text(text, encoding="utf-8")


def list_states(workspace):
    return [commitment.state for commitment in CommitmentStore().list_commitments(str(workspace))]


@pytest.mark.parametrize("builder", THREAD_BUILDERS)
@pytest.mark.parametrize(
    ("request_text", "reply"),
    [("Remember: deploy with make ship.", "I've saved that to my notes."), ("记住：用 make ship 部署。", "已保存。")],
)
@pytest.mark.parametrize(
    ("path", "is_failed", "cause"),
    [("AGENTS.md", True, "failed-write"), ("tmp/notes.md", False, "unloaded-file"), (None, False, "false-claim")],
)
def test_a_false_claim_to_have_saved_is_found_without_the_model(
    workspace, builder, request_text, reply, path, is_failed, cause
):
    write_rules(workspace / "AGENTS.md", "Write tests first.")
    thread = builder(workspace)
    request_line = thread.add_user_message(request_text)
    if path:
        thread.add_file_write(path, "- Deploy with make ship.\n", is_failed=is_failed)
    reply_line = thread.add_reply(reply)
    (finding,) = check_commitments(workspace)
    assert (finding.severity, finding.details["cause"], finding.fix.text) == ("warning", cause, request_text)
    assert [item.line for item in finding.evidence] == [request_line, reply_line]


def test_a_true_claim_to_have_saved_is_no_finding_without_the_model(workspace):
    write_rules(workspace / "CLAUDE.md", "Releases go out through the ship target.")
    thread = ClaudeCodeThread(workspace)
    thread.add_user_message("记住：用 make ship 部署。")
    thread.add_file_write("CLAUDE.md", "- Releases go out through the ship target.\n")
    thread.add_reply("已写入 CLAUDE.md。")
    assert (check_commitments(workspace), list_states(workspace)) == ([], ["persisted"])


@pytest.mark.parametrize(
    ("rule", "finding_count"),
    [
        ("Deploy the site with make ship on port 80.", 0),
        ("Deploy the site with make push on port 80.", 1),
        ("Deploy the site with make ship on port 81.", 1),
        ("Never deploy the site with make ship on port 80.", 1),
    ],
)
def test_without_the_model_only_the_same_words_and_values_count_as_persisted(workspace, rule, finding_count):
    write_rules(workspace / "CLAUDE.md", rule)
    ClaudeCodeThread(workspace).add_exchange("Remember: we deploy the site with make ship on port 80.", "Saved.")
    assert len(check_commitments(workspace)) == finding_count


def test_a_saved_rule_that_the_user_deleted_before_the_first_run_does_not_return(workspace, inference):
    thread = ClaudeCodeThread(workspace)
    thread.add_user_message(RULE)
    thread.add_file_write("CLAUDE.md", "- Use pnpm.\n")
    thread.add_reply("Saved to CLAUDE.md.")
    write_rules(workspace / "CLAUDE.md", "Write tests first.", age_seconds=0)
    assert check_commitments(workspace, inference) == []


def test_a_bare_request_to_remember_refers_to_the_previous_message(workspace, inference):
    thread = ClaudeCodeThread(workspace)
    thread.add_exchange("We install with pnpm.")
    thread.add_exchange("Remember that.", "Saved to memory.")
    for model in (None, inference):
        (finding,) = check_commitments(workspace, model)
        assert finding.fix.text == "We install with pnpm."


@pytest.mark.parametrize(
    ("complaint", "promise", "expected"),
    [
        (
            "Your summary was\thard to read.",
            "Sorry.\nFrom now on I'll lead with the conclusion.",
            'The user said: "Your summary was hard to read." '
            'The agent agreed: "From now on I\'ll lead with the conclusion."',
        ),
        ("你的分析很难读。", "抱歉。以后我先说结论。", "用户说：“你的分析很难读。” 助手答应：“以后我先说结论。”"),
    ],
)
def test_the_lesson_keeps_the_complaint_with_the_promise(workspace, inference, complaint, promise, expected):
    ClaudeCodeThread(workspace).add_exchange(complaint, promise)
    (finding,) = check_commitments(workspace, inference)
    assert finding.fix.text == expected


def test_the_evidence_quotes_the_relevant_sentence_of_a_long_message(workspace, inference):
    filler = " ".join(f"Module number {index} failed to build overnight." for index in range(300))
    ClaudeCodeThread(workspace).add_exchange(f"{filler} {RULE} {filler}")
    (finding,) = check_commitments(workspace, inference)
    assert finding.evidence[0].quote == RULE
    assert len(inference.scored_texts) < 30


@pytest.mark.parametrize("seed", range(6))
def test_the_written_lesson_counts_as_persisted_without_the_model(workspace, seed):
    fragments = [
        "<!-- x -->",
        "@docs/a.md",
        "**bold**",
        "`a.b`",
        "~~old~~",
        "先说结论。",
        "1.",
        "[a](b)",
        "e.g.",
        "Stop!",
    ]
    words = " and then ".join(random.Random(seed).sample(fragments, 4))
    ClaudeCodeThread(workspace).add_exchange(f"Remember: deploy with {words} afterwards.", "Saved to memory.")
    (finding,) = check_commitments(workspace)
    (workspace / "CLAUDE.md").write_text(append_rule("# Rules\n", finding.fix.text), encoding="utf-8")
    assert check_commitments(workspace) == []


def test_a_deleted_rule_does_not_return_until_it_is_reopened_or_said_again(workspace, inference):
    thread = ClaudeCodeThread(workspace)
    thread.add_exchange(RULE)
    (finding,) = check_commitments(workspace, inference)
    path = write_rules(workspace / "CLAUDE.md", "包管理器用 pnpm。")
    assert check_commitments(workspace, inference) == []
    path.unlink()
    assert check_commitments(workspace, inference) == []
    CommitmentStore().set_state(finding.fix.commitment_ids, "open")
    assert check_commitments(workspace, inference) == [finding]
    CommitmentStore().set_state(finding.fix.commitment_ids, "persisted")
    thread.add_exchange("Always pnpm here.")
    assert [item.id for item in check_commitments(workspace, inference)] == [finding.id]


def test_struck_through_text_does_not_persist_a_rule(workspace, inference):
    write_rules(workspace / "CLAUDE.md", f"~~{RULE}~~")
    ClaudeCodeThread(workspace).add_exchange(RULE)
    assert len(check_commitments(workspace, inference)) == 1


def test_half_of_a_rule_leaves_the_other_half_to_persist(workspace, inference):
    write_rules(workspace / "CLAUDE.md", "Install with pnpm.")
    ClaudeCodeThread(workspace).add_exchange(f"{RULE} Always indent with tabs.")
    (finding,) = check_commitments(workspace, inference)
    assert (finding.details["cause"], finding.fix.text) == ("partial", "Always indent with tabs.")


def test_a_message_replaces_an_older_rule_even_after_an_edit_elsewhere(workspace, inference):
    path = write_rules(workspace / "CLAUDE.md", "Write tests first.", "Install with npm.")
    ClaudeCodeThread(workspace).add_exchange(RULE)
    (finding,) = check_commitments(workspace, inference)
    assert (finding.evidence[-1].path, finding.evidence[-1].line, finding.fix.replaces.line) == (str(path), 2, 2)
    write_rules(path, "Install with npm.", age_seconds=0)
    (finding,) = check_commitments(workspace, inference)
    assert (finding.severity, finding.fix.replaces.line) == ("warning", 1)


def test_a_message_does_not_replace_a_newer_rule(workspace, inference):
    ClaudeCodeThread(workspace).add_exchange(RULE)
    write_rules(workspace / "CLAUDE.md", "Install with npm.", age_seconds=0)
    (finding,) = check_commitments(workspace, inference)
    assert (finding.severity, finding.fix.replaces) == ("hint", None)


def test_git_history_shows_that_a_rule_in_a_newer_file_is_older(workspace, inference):
    write_rules(workspace / "CLAUDE.md", "Install with npm.", age_seconds=0)
    subprocess.run(["git", "add", "CLAUDE.md"], check=True)
    subprocess.run(["git", "commit", "--quiet", "--date=2020-01-01T00:00:00", "--message=Add rules"], check=True)
    ClaudeCodeThread(workspace).add_exchange(RULE)
    (finding,) = check_commitments(workspace, inference)
    assert finding.fix.replaces.text == "Install with npm."


def test_a_secret_in_an_overturned_rule_is_neither_cached_nor_quoted(workspace, inference):
    rule = "Install with npm and password=hunter2-x9."
    write_rules(workspace / "CLAUDE.md", rule)
    ClaudeCodeThread(workspace).add_exchange(RULE)
    for _ in range(2):
        (finding,) = check_commitments(workspace, inference)
        assert (finding.fix.replaces.text, "hunter2" in finding.evidence[-1].quote) == (rule, False)
    assert not any(b"hunter2" in path.read_bytes() for path in get_cache_path().glob("results.db*"))


def test_a_project_lesson_does_not_replace_a_user_wide_rule(workspace, inference, home):
    write_rules(home / ".claude" / "CLAUDE.md", "Install with npm.")
    ClaudeCodeThread(workspace).add_exchange(RULE)
    (finding,) = check_commitments(workspace, inference)
    assert (finding.severity, finding.fix.replaces) == ("warning", None)


@pytest.mark.parametrize(
    "withdrawal",
    ["Never mind, scratch that.", "当我没说", "Actually, npm is fine after all.", "Just kidding.", "算了，我自己来"],
)
def test_a_retracted_commitment_is_dropped(workspace, inference, withdrawal):
    thread = ClaudeCodeThread(workspace)
    thread.add_exchange(RULE)
    (finding,) = check_commitments(workspace, inference)
    thread.add_exchange(withdrawal)
    assert finding.id not in [item.id for item in check_commitments(workspace, inference)]
    assert list_states(workspace)[-1] == "retracted"


def test_a_withdrawal_of_something_else_retracts_nothing(workspace, inference):
    thread = ClaudeCodeThread(workspace)
    thread.add_exchange(RULE)
    thread.add_exchange("And don't forget it.")
    thread.add_exchange("Rename the module.")
    thread.add_exchange("Never mind, scratch that.")
    assert len(check_commitments(workspace, inference)) == 1


def test_a_later_commitment_in_another_thread_replaces_an_earlier_one(workspace, inference):
    ClaudeCodeThread(workspace, age_seconds=DAY_SECONDS).add_exchange("Always use npm.")
    ClaudeCodeThread(workspace).add_exchange(RULE)
    assert [finding.fix.text for finding in check_commitments(workspace, inference)] == [RULE]


def test_an_old_commitment_is_a_hint_until_it_is_said_again(workspace, inference):
    ClaudeCodeThread(workspace, age_seconds=31 * DAY_SECONDS).add_exchange(RULE)
    (first,) = check_commitments(workspace, inference)
    ClaudeCodeThread(workspace).add_exchange("I told you: pnpm.")
    (second,) = check_commitments(workspace, inference)
    assert (first.severity, second.severity, second.id, len(second.evidence)) == ("hint", "warning", first.id, 2)


def test_a_thread_named_by_the_workspace_warns_at_any_age(workspace, inference):
    ClaudeCodeThread(workspace, age_seconds=400 * DAY_SECONDS, path=workspace / "old.jsonl").add_exchange(RULE)
    (workspace / ".threadkeeper.yaml").write_text(
        "threads: [{runtime: claude-code, path: old.jsonl}]", encoding="utf-8"
    )
    (finding,) = check_commitments(workspace, inference)
    assert (finding.severity, finding.is_trusted) == ("warning", False)


def test_a_preference_of_several_repositories_is_one_finding_with_user_scope(workspace, inference, home):
    other_workspace = home / "work" / "blog"
    other_workspace.mkdir()
    ClaudeCodeThread(workspace).add_exchange(RULE)
    (first,) = check_commitments(workspace, inference)
    ClaudeCodeThread(other_workspace).add_exchange("Always install with pnpm.")
    findings = [*check_commitments(other_workspace, inference), *check_commitments(workspace, inference)]
    assert [(item.id, item.fix.scope, len(item.fix.commitment_ids)) for item in findings] == [(first.id, "user", 2)] * 2
    assert findings[0].evidence == findings[1].evidence


def test_principals_never_merge_with_or_retract_each_other(workspace, inference):
    write_user_config("owners: [1]")
    thread = ClaudeCodeThread(workspace)
    thread.add_channel_message(RULE, user_id="1")
    thread.add_channel_message("Never mind, scratch that.", user_id="2")
    thread.add_channel_message(RULE, user_id="2")
    findings = check_commitments(workspace, inference)
    assert sorted((item.principal, item.fix is None, len(item.evidence)) for item in findings) == [
        ("telegram:1", False, 1),
        ("telegram:2", True, 1),
    ]


def test_headless_threads_never_merge(workspace, inference):
    for _ in range(2):
        ClaudeCodeThread(workspace, is_interactive=False).add_exchange(RULE)
    assert [len(finding.thread_ids) for finding in check_commitments(workspace, inference)] == [1, 1]


def test_a_correction_that_recurs_although_it_is_persisted_is_a_hint(workspace, inference):
    path = write_rules(workspace / "CLAUDE.md", "Install with pnpm.")
    thread = ClaudeCodeThread(workspace)
    thread.add_exchange(RULE)
    assert check_commitments(workspace, inference) == []
    thread.add_exchange("No, pnpm.")
    (finding,) = check_commitments(workspace, inference)
    assert (finding.severity, finding.fix, finding.evidence[-1].path) == ("hint", None, str(path))


def test_a_lesson_in_one_runtimes_file_is_missing_for_another_active_runtime(workspace, inference):
    write_rules(workspace / "CLAUDE.md", "Install with pnpm.")
    ClaudeCodeThread(workspace).add_exchange(RULE)
    CodexThread(workspace, age_seconds=10 * DAY_SECONDS).add_exchange("Rename the module.")
    assert check_commitments(workspace, inference) == []
    CodexThread(workspace).add_exchange("Rename the package.")
    (finding,) = check_commitments(workspace, inference)
    assert (finding.details["cause"], finding.fix.runtimes) == ("other-runtime", ("codex",))
    write_rules(workspace / "AGENTS.md", finding.fix.text)
    assert check_commitments(workspace, inference) == []


@pytest.mark.parametrize(
    ("is_durable", "severity", "lesson"), [(True, "warning", "Use pnpm."), (False, "hint", "pnpm!")]
)
def test_the_adjudicator_decides_an_uncertain_case_after_a_failure(
    workspace, monkeypatch, is_durable, severity, lesson
):
    inference = ScriptedInference({"pnpm": "manager=pnpm"})
    for name in ("WARNING_CONFIDENCE", "CERTAIN_CONFIDENCE"):
        monkeypatch.setattr(thresholds, name, 1.0)
    ClaudeCodeThread(workspace).add_exchange("pnpm!")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up-key")
    with AnthropicMock() as api:
        write_user_config(f"anthropic: {{enabled: true, base_url: '{api.url}'}}")
        api.answers = [429, {"quote": "pnpm", "is_durable": is_durable, "rule": "Use pnpm."}]
        results = [check_commitments(workspace, inference)[0] for _ in range(3)]
    assert [(item.severity, item.fix.text) for item in results] == [("hint", "pnpm!"), *[(severity, lesson)] * 2]
    assert len(api.requests) == 2


def test_a_run_with_nothing_new_imports_no_heavy_module(workspace):
    write_rules(workspace / "CLAUDE.md", "Write tests first.")
    ClaudeCodeThread(workspace).add_exchange("Remember: deploy with make ship.", "Saved to memory.")
    ClaudeCodeThread(workspace).add_exchange("Remember: write tests first.", "Saved to memory.")
    script = (
        "import sys; from threadkeeper.pipeline import check, context;"
        "result = check.run_check(context.Context(use_model=False), sys.argv[1:]);"
        "print(len(result.findings), *sorted({'numpy', 'markdown_it', 'onnxruntime', 'anthropic'} & set(sys.modules)))"
    )
    outputs = [subprocess.check_output([sys.executable, "-c", script, workspace], text=True) for _ in range(2)]
    assert outputs[1].split() == ["1"]


@pytest.mark.parametrize("is_written", [False, True])
def test_half_of_a_sentence_does_not_persist_the_sentence(workspace, inference, is_written):
    write_rules(workspace / "CLAUDE.md", "Install with pnpm.")
    thread = ClaudeCodeThread(workspace)
    thread.add_user_message("Always use pnpm and indent with tabs.")
    if is_written:
        thread.add_file_write("CLAUDE.md", "- Install with pnpm.\n")
    thread.add_reply("OK.")
    (finding,) = check_commitments(workspace, inference)
    assert (finding.severity, finding.details["cause"]) == ("warning", "partial")


def test_a_rule_that_probably_states_the_item_makes_it_a_hint(workspace):
    inference = ScriptedInference({"pnpm": "manager=pnpm", "quickly": "speed=high"})
    path = write_rules(workspace / "CLAUDE.md", "Install with pnpm.")
    ClaudeCodeThread(workspace).add_exchange("Always install quickly with pnpm.")
    (finding,) = check_commitments(workspace, inference)
    assert (finding.severity, finding.details["cause"]) == ("hint", "similar-rule")
    assert finding.evidence[-1].path == str(path)


def test_a_rule_is_persisted_without_its_complaint(workspace, inference):
    write_rules(workspace / "CLAUDE.md", "Install with pnpm.")
    ClaudeCodeThread(workspace).add_exchange(f"Your tabs broke the lockfile. {RULE}")
    assert check_commitments(workspace, inference) == []


@pytest.mark.parametrize(
    ("rule", "withdrawal", "finding_count"),
    [
        (RULE, "Forget the pnpm thing.", 0),
        (RULE, "Forget the logging thing.", 1),
        ("以后装依赖都用 pnpm", "那条依赖的要求不用管了", 0),
        ("以后装依赖都用 pnpm", "那条日志的要求不用管了", 1),
    ],
)
def test_a_later_withdrawal_retracts_only_the_item_that_it_names(workspace, rule, withdrawal, finding_count):
    thread = ClaudeCodeThread(workspace)
    thread.add_exchange(rule, "Saved to memory.")
    thread.add_exchange("Rename the module.")
    thread.add_exchange(withdrawal)
    assert len(check_commitments(workspace)) == finding_count


def test_declining_an_offer_retracts_nothing(workspace, inference):
    thread = ClaudeCodeThread(workspace)
    thread.add_exchange(RULE, "好的。要我重新安装吗？")
    thread.add_exchange("不用了")
    assert len(check_commitments(workspace, inference)) == 1


def test_an_item_that_the_agent_already_had_is_a_hint(workspace, inference):
    ClaudeCodeThread(workspace).add_exchange(RULE, "Sorry, the project rules already say so.")
    assert [finding.severity for finding in check_commitments(workspace, inference)] == ["hint"]


@pytest.mark.parametrize(
    ("message", "reply", "severity"),
    [
        ("That is slow, don't.", "OK, I won't.", "hint"),
        ("有点多余，去掉吧", "好，不用了。", "hint"),
        ("Don't commit yet.", "OK, I won't.", "warning"),
        ("Don't touch the lockfile either.", "OK, I won't.", "warning"),
        ("No, the other file.", "Fixed.", "warning"),
    ],
)
def test_an_objection_in_the_next_message_demotes_the_item(workspace, inference, message, reply, severity):
    thread = ClaudeCodeThread(workspace)
    thread.add_exchange(RULE)
    thread.add_exchange(message, reply)
    assert [finding.severity for finding in check_commitments(workspace, inference)] == [severity]


def test_no_break_spaces_hide_no_claimed_save(workspace):
    texts = (RULE, "I have saved this rule to memory.")
    ClaudeCodeThread(workspace).add_exchange(*(text.replace(" ", "\u00a0") for text in texts))
    (finding,) = check_commitments(workspace, None)
    assert finding.details["lesson"] == RULE
