import shutil
from pathlib import Path

import pytest

from tests.support.commands import collect_findings, run_command

SAMPLE_DIRECTORY = Path(__file__).parents[2] / "sample_workspace"
EXPECTED_KINDS = {"thread-size", "compaction-cost", "superseded-rule", "shadowed-setting", "unpersisted-commitment"}


def collect_warnings(directory):
    return [finding for finding in collect_findings("--no-model", directory) if finding["severity"] == "warning"]


@pytest.mark.parametrize("parent", ["示例 项目", "work/shop/vendor"])
def test_copy_reports_every_main_kind(home, workspace, parent):
    copy = shutil.copytree(SAMPLE_DIRECTORY, home / parent / "tea")
    warnings = collect_warnings(copy)
    assert {warning["kind"] for warning in warnings} >= EXPECTED_KINDS
    assert {warning["workspace"] for warning in warnings} == {str(copy)}


def test_every_file_fix_resolves_its_finding_and_is_undone(home, monkeypatch):
    copy = shutil.copytree(SAMPLE_DIRECTORY, home / "tea")
    monkeypatch.chdir(copy)
    original = {path: path.read_bytes() for path in copy.rglob("*") if path.is_file()}
    warnings = collect_warnings(copy)
    fixable_kinds = ("superseded-rule", "expired-rule", "unpersisted-commitment")
    fixed_ids = [warning["id"] for warning in warnings if warning["kind"] in fixable_kinds]
    assert len(fixed_ids) == 4
    for finding_id in fixed_ids:
        run_command("fix", finding_id, "--yes")
    assert not {warning["id"] for warning in collect_warnings(copy)}.intersection(fixed_ids)
    for _ in fixed_ids:
        run_command("undo", "--yes")
    assert {path: path.read_bytes() for path in copy.rglob("*") if path.is_file()} == original
    assert collect_warnings(copy) == warnings
