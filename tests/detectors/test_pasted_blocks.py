import functools

import pytest

from tests.support.commands import collect_findings, run_command
from tests.support.rules import detect_findings
from threadkeeper.core.findings import RemoveCopies
from threadkeeper.core.markdown.editing import remove_line_range

RULES = "- Run the linter first.\n- Sign all commits. Use the team key.\n- Lint.\n- Pin exact versions.\n"
SECTION = f"## Workflow\n\n{RULES}\n```json\n{{}}\n```\n\n"
TABLE = "| Task | Tool |\n|---|---|\n| Format the code | ruff |\n"
OTHER_SECTION = "## Replies\n\n- Answer in English.\n\n"
NEW_RULE = "- Tag each release.\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (RULES * 2, RULES),
        (RULES * 3 + NEW_RULE, RULES + NEW_RULE),
        (SECTION * 3 + OTHER_SECTION, SECTION + OTHER_SECTION),
        (SECTION + OTHER_SECTION + SECTION + "## End\n", SECTION + OTHER_SECTION + "## End\n"),
        (f"{RULES}\n{TABLE}\n{RULES}\n{TABLE}", f"{RULES}\n{TABLE}"),
        (f"## A\n{RULES}{OTHER_SECTION}## A\n{RULES}{NEW_RULE}", f"## A\n{RULES}{OTHER_SECTION}## A\n{NEW_RULE}"),
        (
            f"## Frontend\n{NEW_RULE}## Rules\n{RULES}## Backend\n{NEW_RULE}## Rules\n{RULES}",
            f"## Frontend\n{NEW_RULE}## Rules\n{RULES}## Backend\n{NEW_RULE}",
        ),
    ],
)
def test_pasted_block_is_one_finding_that_removes_every_copy(text, expected):
    (finding,) = detect_findings(text)
    assert (finding.kind, finding.severity) == ("duplicate-rule", "warning")
    assert functools.reduce(remove_line_range, reversed(finding.fix.copies), text) == expected


def test_same_rules_for_two_scopes_are_no_copy():
    findings = detect_findings(f"## Frontend\n{RULES}## Backend\n{RULES}")
    assert not any(isinstance(finding.fix, RemoveCopies) for finding in findings)


def test_fix_removes_the_copy_and_undo_restores_it(workspace):
    path = workspace / "CLAUDE.md"
    content, expected = (
        text.replace("\n", "\r\n").encode() for text in (SECTION * 2 + OTHER_SECTION, SECTION + OTHER_SECTION)
    )
    path.write_bytes(content)
    (finding,) = collect_findings("--no-model")
    assert finding["message"] == "Lines 12-21 of CLAUDE.md repeat lines 1-10."
    run_command("fix", finding["id"], "--yes")
    assert path.read_bytes() == expected
    assert collect_findings("--no-model") == []
    run_command("undo", "--yes")
    assert path.read_bytes() == content
