"""The `show` command."""

import os

import click

from threadkeeper.cli.completion import complete_finding_id
from threadkeeper.cli.finding_display import convert_finding_to_json, print_finding
from threadkeeper.cli.output import localize_text, open_context, print_json, print_text
from threadkeeper.core.findings import PersistLesson
from threadkeeper.core.formatting import Text
from threadkeeper.core.workspace import find_workspace_root
from threadkeeper.pipeline.lookup import resolve_findings

_CHINESE_SCOPES = {"project": "仅你在本项目", "user": "你的所有项目", "team": "团队共用"}
_CHINESE_DETAILS = {
    "confidence": "置信度",
    "occurrence_count": "出现次数",
    "size_bytes": "大小（字节）",
    "subagent_bytes": "子智能体（字节）",
    "largest_line_bytes": "最长一行（字节）",
    "context_tokens": "上下文 token 数",
    "compaction_threshold": "压缩阈值",
    "compaction_count": "压缩次数",
    "failed_compaction_count": "压缩失败次数",
    "is_looping": "陷入循环",
    "duration_seconds": "压缩用时（秒）",
    "tokens": "压缩消耗的 token 数",
    "cost_usd": "压缩费用（美元）",
    "saved_tokens_per_turn": "每轮可节省的 token 数",
    "saved_usd_per_turn": "每轮可节省的费用（美元）",
}
"""The other details are identifiers, or facts that the lines above them state."""


@click.command("show")
@click.argument("finding_id", metavar="ID", shell_complete=complete_finding_id)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(finding_id: str, as_json: bool) -> None:
    """Print a finding in full, with all its evidence."""
    with open_context(is_read_only=True) as context:
        [finding] = resolve_findings(context, [finding_id], find_workspace_root(os.getcwd()))
        if as_json:
            print_json(convert_finding_to_json(finding))
            return
        print_finding(finding)
        if isinstance(finding.fix, PersistLesson):
            print_text(
                Text(
                    f"  Proposed rule ({finding.fix.scope} scope): {finding.fix.text}",
                    f"  建议写入的规则（{_CHINESE_SCOPES[finding.fix.scope]}）：{finding.fix.text}",
                )
            )
        for name, value in finding.details.items():
            if value is not None and (line := localize_text(_format_detail(name, value))):
                print_text(line, dim=True)


def _format_detail(name: str, value: str | float) -> Text:
    value = round(value, 4) if isinstance(value, float) else value
    label, chinese = _CHINESE_DETAILS.get(name), ("是" if value else "否") if isinstance(value, bool) else value
    return Text(f"  {name}: {value}", f"  {label}：{chinese}" if label else "")
