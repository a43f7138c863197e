import pytest

from tests.support.rules import build_file, detect_findings, summarize_warnings


@pytest.mark.parametrize(
    ("outdated", "current"),
    [
        ("Use npm to install dependencies.", "pnpm replaced npm in this repo."),
        ("Install packages with `npm install`.", "We switched from npm to pnpm."),
        ("Always use npm for package management.", "npm has been replaced by pnpm; use pnpm for everything."),
        ("Use npm.", "Update: we no longer use npm, use pnpm."),
        ("Use npm.", "We now use pnpm."),
        ("Make calls with `requests`.", "Use `httpx` instead of `requests` from now on."),
        ("使用 npm 安装依赖。", "pnpm 已取代 npm。"),
        ("包管理器用 npm", "已从 npm 迁移到 pnpm"),
        ("包管理器用 npm", "以后改用 pnpm，不再使用 npm"),
        ("2026-03-01: The timeout is 30 seconds.", "2026-09-01: The timeout is 60 seconds."),
        ("The timeout is 30 seconds.", "The timeout is now 60 seconds."),
    ],
)
def test_outdated_rule_is_first_wherever_it_stands(outdated, current):
    assert summarize_warnings(f"- {outdated}\n- {current}\n") == [("superseded-rule", 1, 2)]
    (finding,) = detect_findings(f"- {current}\n- {outdated}\n")
    assert [statement.text for statement in finding.fix.statements] == [outdated, current]
    assert (finding.kind, finding.fix.outdated_index) == ("superseded-rule", 0)


def test_dated_comments_order_rules_and_the_message_gives_the_dates():
    text = "<!-- observed: 2026-09-01 -->\n- Use pnpm.\n<!-- observed: 2026-02-01 -->\n- Use npm.\n"
    (finding,) = detect_findings(text)
    assert finding.evidence[0].line == 4
    assert "dated 2026-02-01, and the other 2026-09-01" in finding.message.en


@pytest.mark.parametrize(
    "text",
    [
        "- Use npm.\n- 2026-01-05: Use pnpm.\n",
        "- We now use npm.\n- We now use pnpm.\n",
        "- We still use npm.\n- pnpm replaced npm.\n",
        "- We now use npm.\n- pnpm replaced npm.\n",
        "- 2026-09-01: Use npm.\n- We migrated from npm to pnpm in March 2024.\n",
        "- 2026-01-05: Use npm.\n- 2030-01-05: Use pnpm.\n",
    ],
)
def test_missing_or_contradictory_evidence_leaves_the_choice_to_the_user(text):
    assert [finding.kind for finding in detect_findings(text)] == ["conflicting-rules"]


@pytest.mark.parametrize(
    "outdated",
    [
        "Use npm and never push to main.",
        "Use npm; run the linter first.",
        "用 npm，提交前先跑测试",
        "Use npm:\n  - in CI",
    ],
)
def test_sentence_with_another_rule_is_not_offered_for_deletion(outdated):
    (finding,) = detect_findings(f"- {outdated}\n- pnpm replaced npm.\n")
    assert finding.fix is None
    assert "another rule" in finding.advice.en


def test_rule_that_another_runtime_still_needs_is_not_offered_for_deletion():
    shared = build_file("Use npm.", "AGENTS.md", runtimes=("claude-code", "codex"))
    (finding,) = detect_findings(shared, "pnpm replaced npm.")
    assert (finding.kind, finding.fix) == ("superseded-rule", None)
