import subprocess
import time

import pytest

from tests.support.rules import CONTRADICTION, ScriptedInference
from threadkeeper.core.paths import get_cache_path
from threadkeeper.inference.engine import InferenceTimeoutError
from threadkeeper.pipeline.context import Context
from threadkeeper.pipeline.instructions import build_snapshot
from threadkeeper.pipeline.rules import collect_rule_findings

SEMANTIC_CONFLICT = "- Be brief.\n- Sign commits.\n- Tag releases.\n- Pin versions.\n- Write long replies.\n"


def write_rules(workspace, text, *, commit=False):
    (workspace / "CLAUDE.md").write_text(text, encoding="utf-8", newline="")
    if commit:
        for arguments in (["add", "."], ["commit", "--quiet", "--message=Edit the rules"]):
            subprocess.run(["git", *arguments], cwd=workspace, check=True)


def collect_findings(workspace, context=None, inference=None):
    context = context or Context()
    context.inference = inference
    return collect_rule_findings(context, build_snapshot(context, str(workspace), []))


@pytest.mark.parametrize("is_committed", [True, False])
@pytest.mark.parametrize(
    ("before", "after", "outdated_line"),
    [
        ("- Use npm.\n", "- Use pnpm.\n- Use npm.\n", 2),
        ("- Use npm.", "- Use npm.\n- Use pnpm.", 1),
        ("- Use npm.\r\n", "- Use npm.\r\n- Use pnpm.\r\n", 1),
    ],
)
def test_git_history_shows_the_outdated_rule(workspace, before, after, outdated_line, is_committed):
    write_rules(workspace, before, commit=True)
    write_rules(workspace, after, commit=is_committed)
    (finding,) = collect_findings(workspace)
    assert (finding.kind, finding.evidence[0].line) == ("superseded-rule", outdated_line)
    assert "git history" in finding.message.en


@pytest.mark.parametrize("is_committed", [True, False])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("- Ues npm.\n- Use pnpm.\n", "- Use npm.\n- Use pnpm.\n"),
        ("- Use npm.\n- Use pnpm.\n", "- Use pnpm.\n- Use npm.\n"),
        ("- Be brief.\n", "- Be brief.\n- Use npm.\n- Use pnpm.\n"),
        ("- pnpm replaced npm.\n", "- pnpm replaced npm.\n- Use npm.\n"),
    ],
)
def test_ambiguous_git_history_shows_no_order(workspace, before, after, is_committed):
    write_rules(workspace, before, commit=True)
    write_rules(workspace, after, commit=is_committed)
    assert [finding.kind for finding in collect_findings(workspace)] == ["conflicting-rules"]


def test_unchanged_files_need_no_inference(workspace):
    write_rules(workspace, SEMANTIC_CONFLICT)
    first, second = (ScriptedInference(("brief", "long"), CONTRADICTION) for _ in range(2))
    assert collect_findings(workspace, inference=first) == collect_findings(workspace, inference=second) != []
    assert second.scored_pairs == []


def test_rule_expires_without_a_change_to_its_file(workspace):
    write_rules(workspace, "- Skip the upload test until 2090-01-01.\n")
    assert collect_findings(workspace) == []
    context = Context()
    context.now += 100 * 365 * 86_400
    assert [finding.kind for finding in collect_findings(workspace, context)] == ["expired-rule"]


def test_result_at_the_deadline_is_partial_and_resumed_only_with_enough_time(workspace):
    class ExpiredInference(ScriptedInference):
        def score_relations(self, pairs):
            raise InferenceTimeoutError

    write_rules(workspace, f"{SEMANTIC_CONFLICT}- Use npm.\n- Use pnpm.\n")
    context = Context()
    assert len(collect_findings(workspace, context, ExpiredInference(("brief", "long"), CONTRADICTION))) == 1
    assert context.has_pending_work
    context, inference = Context(), ScriptedInference(("brief", "long"), CONTRADICTION)
    context.set_deadline(time.monotonic())
    assert len(collect_findings(workspace, context, inference)) == 1
    assert context.has_pending_work and not inference.scored_pairs
    assert len(collect_findings(workspace, inference=ScriptedInference(("brief", "long"), CONTRADICTION))) == 2


def test_cache_holds_no_secret_and_the_fix_keeps_the_exact_statement(workspace):
    token = "ghp_" + "a1B2" * 9
    rule = f"Use the token {token} until 2020-01-01."
    write_rules(workspace, f"- {rule}\n")
    for _ in range(2):
        (finding,) = collect_findings(workspace)
        assert finding.fix.statements[0].text == rule
    assert not any(token.encode() in path.read_bytes() for path in get_cache_path().glob("*.db*"))


def test_large_rule_set_is_not_started_without_enough_time(workspace, monkeypatch):
    monkeypatch.setattr("threadkeeper.pipeline.rules.CHARACTERS_PER_SECOND", 1)
    write_rules(workspace, "- Use npm.\n- Use pnpm.\n")
    for timeout, expected_count in [(10, 0), (10, 0), (60, 1), (0, 1)]:
        context = Context()
        context.set_deadline(time.monotonic() + timeout)
        assert len(collect_findings(workspace, context)) == expected_count
        assert context.has_pending_work == (expected_count == 0)
