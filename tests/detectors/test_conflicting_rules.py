from types import SimpleNamespace

import pytest

from tests.support.rules import (
    CONTRADICTION,
    NEUTRAL,
    ScriptedInference,
    build_file,
    detect_findings,
    summarize_warnings,
)
from threadkeeper.detectors.rules.phrases import CHANGE_PATTERN
from threadkeeper.inference.engine import RelationScores

FILLER = "- Sign commits.\n- Tag releases.\n- Pin versions.\n"


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Keep lines under 80 characters.", "Keep lines under 100 characters."),
        ("Retry three times.", "Retry 5 times."),
        ("单个文件不超过 300 行", "单个文件不超过八百行"),
        ("Always use semicolons.", "Never use semicolons."),
        ("提交前运行测试", "提交前不要运行测试"),
        ("Use npm.", "Use pnpm."),
        ("Use tabs for indentation.", "Indent with 4 spaces."),
        ("用中文回复", "用英文回复"),
        ("The default branch is `main`.", "The default branch is `trunk`."),
    ],
)
def test_same_sentence_with_another_value_conflicts_without_a_model(first, second):
    (finding,) = detect_findings(f"- {first}\n- {second}\n")
    assert (finding.kind, finding.severity, finding.fix.outdated_index) == ("conflicting-rules", "warning", None)


def test_negation_in_a_heading_counts():
    assert summarize_warnings("## Always\n- Squash commits\n## Never\n- Squash commits\n") == [
        ("conflicting-rules", 2, 4)
    ]


@pytest.mark.parametrize(
    "text",
    [
        "- Connect timeout: 2 s\n- Read timeout: 20 s\n",
        "- Use npm.\n- Never use yarn.\n",
        "- Don't use npm.\n- Don't use yarn.\n",
        "- Use Black.\n- Use Ruff.\n",
        "- Use npm in `legacy/`.\n- Use pnpm in `apps/`.\n",
        "- Supports Node 18\n- Supports Node 20\n- Supports Node 22\n",
        "- Worker 1 listens on 3000\n- Worker 2 listens on 4000\n",
        "## Frontend\n- Use npm.\n## Backend\n- Use pnpm.\n",
        "## Billing\n- The port is 8001.\n## Search\n- The port is 8002.\n",
        "## packages/cli\n- Call `sys.exit`.\n## packages/core\n- Never call `sys.exit`.\n",
        "- Use npm. (No longer true, see below.)\n- Use pnpm.\n",
        "Write this:\n> Retry 3 times.\n\nNot this:\n> Retry 5 times.\n",
        "# Changelog\n## 2026-03-01\n- Coverage: 95%\n## 2026-04-01\n- Coverage: 98%\n",
        f"- The name is `slug`, {'then the title of the row, ' * 14}or none.\n- `slug` is no longer used.\n",
        "Locally:\n- Run migrations.\n\nIn production:\n- Never run migrations.\n",
        "- ~~Use npm.~~\n- Use pnpm.\n",
        "- Use pnpm.\n## History\n- Use npm.\n",
        "Good:\n- Use pnpm.\n\nBad:\n- Use npm.\n",
        "- Use npm.\n- We plan to switch: pnpm replaces npm next year.\n",
        "- Publish to the npm registry.\n- pnpm replaced npm.\n",
        "- Use Prettier for Markdown.\n- Biome replaced Prettier for TypeScript.\n",
    ],
)
def test_compatible_rules_are_not_reported(text):
    assert summarize_warnings(text) == []


@pytest.mark.parametrize(
    ("fields", "expected_count"),
    [
        ({}, 1),
        ({"layer": "memory"}, 1),
        ({"layer": "user"}, 0),
        ({"runtimes": ("codex",)}, 0),
        ({"path_scopes": ("web/**",)}, 0),
        ({"unloaded_ranges": ((1, 1),)}, 0),
    ],
)
def test_rules_conflict_only_if_they_load_together_with_the_same_reach(fields, expected_count):
    assert len(detect_findings("Use npm.", build_file("Use pnpm.", "other.md", **fields))) == expected_count


def test_private_file_can_declare_its_overrides():
    local = build_file("# Overrides\n- The port is 6543.\n", "CLAUDE.local.md", layer="local")
    assert detect_findings("- The port is 5432.\n", local) == []


def test_one_conflict_among_three_rules_is_one_finding():
    assert summarize_warnings("- Use npm.\n- Use pnpm.\n- Use yarn.\n") == [("conflicting-rules", 1, 2, 3)]


def test_conflicts_between_the_sentences_of_two_items_are_one_finding():
    text = "- Use npm. Retry 3 times.\n- Use pnpm. Retry 5 times.\n"
    assert [warning[:3] for warning in summarize_warnings(text)] == [("conflicting-rules", 1, 2)]


def test_condition_that_names_the_subject_of_the_other_rule_is_no_restriction():
    text = f"- Keep reviews brief.\n{FILLER}- When you review, write long replies.\n"
    assert len(summarize_warnings(text, inference=ScriptedInference(("brief", "long"), CONTRADICTION))) == 1


@pytest.mark.parametrize(("heading", "expected_count"), [("In CI", 0), ("Billing service", 0), ("Reader feedback", 1)])
def test_heading_that_names_a_scope_restricts_its_rules(heading, expected_count):
    text = f"# Shop\n- Be brief.\n{FILLER}## {heading}\n- Write long replies.\n"
    inference = ScriptedInference(("brief", "long"), CONTRADICTION)
    assert len(summarize_warnings(text, inference=inference)) == expected_count


@pytest.mark.parametrize(("text", "is_change"), [("更新：用 pnpm", True), ("合并前更新文档", False)])
def test_label_is_recognized_only_at_the_start_of_a_chinese_sentence(text, is_change):
    assert bool(CHANGE_PATTERN.search(text)) == is_change


def test_id_survives_edits_elsewhere():
    text = "- Use npm.\n- Use pnpm.\n"
    assert detect_findings(text)[0].id == detect_findings(f"# Shop\n{FILLER}{text}")[0].id


@pytest.mark.parametrize(
    ("second", "reverse_scores", "expected_count"),
    [
        ("Write long replies.", CONTRADICTION, 1),
        ("Write long replies.", NEUTRAL, 0),
        ("Write long replies.", RelationScores(0.001, 0.6), 1),
        ("When I ask for detail, write long replies.", RelationScores(0.001, 0.6), 0),
        ("Exception: design reviews get long replies.", CONTRADICTION, 0),
        ("Write long replies about exceptions to the caller.", CONTRADICTION, 1),
        ("Write long replies unless I ask.", CONTRADICTION, 1),
        (f"Write long replies now, {'about each table and column, ' * 12}in full.", CONTRADICTION, 0),
        ("We used to want long replies.", CONTRADICTION, 0),
    ],
)
def test_model_conflict_needs_both_directions_and_no_restriction(second, reverse_scores, expected_count):
    inference = ScriptedInference(("brief", "long"), CONTRADICTION, reverse_scores)
    assert len(summarize_warnings(f"- Be brief.\n{FILLER}- {second}\n", inference=inference)) == expected_count


@pytest.mark.parametrize(
    ("verdict", "expected"),
    [
        (None, ["hint"]),
        (SimpleNamespace(relation="conflict"), ["warning"]),
        (SimpleNamespace(relation="compatible"), []),
    ],
)
def test_adjudicator_decides_an_uncertain_pair(verdict, expected):
    inference = ScriptedInference(("brief", "long"), RelationScores(0.001, 0.8))
    adjudicator = SimpleNamespace(judge_rule_pair=lambda *_: verdict)
    findings = detect_findings(
        f"- Be brief.\n{FILLER}- Write long replies.\n", inference=inference, adjudicator=adjudicator
    )
    assert [finding.severity for finding in findings] == expected


@pytest.mark.parametrize(
    "old_rule",
    [
        "- （此条作废）Retry 3 times.",
        "## How we got here\n- Retry 3 times.",
        "## Limits, for the record only\n- Retry 3 times.",
    ],
)
def test_a_rule_marked_as_void_is_no_conflict(old_rule):
    assert summarize_warnings(f"- Retry 5 times.\n{FILLER}- Retry 3 times.\n")
    assert detect_findings(f"- Retry 5 times.\n{FILLER}{old_rule}\n") == []
