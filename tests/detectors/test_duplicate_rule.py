import pytest

from tests.support.rules import ENTAILMENT, NEUTRAL, ScriptedInference, build_file, detect_findings, summarize_warnings

RULE = "- Run the linter first.\n"


def test_repeated_sentence_is_one_finding_that_removes_a_later_copy():
    (finding,) = detect_findings(f"{RULE}- **Run the linter first**\n## Notes\n- run the linter first!\n")
    assert [item.line for item in finding.evidence] == [4, 1, 2]
    assert (finding.kind, finding.severity, finding.fix.outdated_index) == ("duplicate-rule", "warning", 0)


@pytest.mark.parametrize(
    "text",
    [
        f"{RULE}## Checklist\n{RULE}",
        f"## 变更记录\n### 2026-03-01\n{RULE}### 2026-04-01\n{RULE}",
        f"## Frontend\n{RULE}## Backend\n{RULE}",
        f"To add a sensor:\n{RULE}\nTo add a protocol:\n{RULE}",
        "- If the build fails, stop. Print the log.\n- If a test hangs, wait. Print the log.\n",
        "- Compare with `a == b`.\n- Compare with `a != b`.\n",
    ],
)
def test_recap_or_other_scope_is_no_duplicate(text):
    assert summarize_warnings(text) == []


def test_narrower_copy_is_the_one_to_remove():
    (finding,) = detect_findings(build_file(RULE, "web/CLAUDE.md", path_scopes=("web/**",)), RULE)
    assert finding.fix.statements[0].path_scopes == ("web/**",)


@pytest.mark.parametrize("fields", [{"runtimes": ("codex",)}, {"layer": "user"}, {"is_on_demand": True}])
def test_copy_that_serves_other_readers_is_no_warning(fields):
    assert summarize_warnings(RULE, build_file(RULE, "other.md", **fields)) == []


def test_copied_file_is_one_hint():
    text = f"{RULE}- Sign all commits.\n- Tag each release.\n- Pin exact versions.\n"
    (finding,) = detect_findings(text, build_file(text, "AGENTS.md"))
    assert finding.severity == "hint"
    assert "repeats 4 rules" in finding.message.en


@pytest.mark.parametrize(("reverse_scores", "expected"), [(ENTAILMENT, [("duplicate-rule", 3, 1)]), (NEUTRAL, [])])
def test_paraphrase_needs_entailment_in_both_directions(reverse_scores, expected):
    inference = ScriptedInference(("secrets", "密钥"), ENTAILMENT, reverse_scores)
    assert summarize_warnings(f"- Never commit secrets.\n{RULE}- 不要提交密钥\n", inference=inference) == expected
