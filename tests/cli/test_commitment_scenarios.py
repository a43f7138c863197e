"""Everyday commitments, from `check` to `undo`, with the real model."""

import pytest

from tests.support.commands import collect_findings, run_command
from tests.support.commitments import write_rules
from tests.support.transcripts import ClaudeCodeThread

pytestmark = [pytest.mark.model, pytest.mark.usefixtures("model_directory")]

RULES = ["The API lives in server/.", "Run the tests before each commit.", "密钥不进仓库。"]
EXCHANGES = [
    ("Your analyses are hard to read.", "以后分两层"),
    ("Your analyses are hard to read.", "以后分两层：先给结论，再给细节。"),
    ("Your analyses are hard to read.", "Two layers from now on."),
    ("你的分析太难读了", "以后分两层"),
    ("The summary is hard to read.", "Understood. I'll lead with the conclusion."),
    ("I couldn't follow that report.", "You're right. I'll start with the conclusion in future reports."),
    ("总结看不懂", "好的，我以后先写结论。"),
    ("From now on use pnpm, not npm.", "OK."),
    ("以后提交信息都用中文", "OK."),
    ("Never push to main.", "OK."),
]
THREADS = {
    "en": [
        ("From now on use pnpm, not npm.", "OK.", True),
        ("Actually, fix the login page first.", "The redirect was wrong. Fixed.", False),
        ("Always write commit messages in English.", "OK.", True),
        ("Always keep commit subjects under 50 characters.", "OK.", True),
        ("Wait, the build fails now.", "An import was missing.", False),
        ("Never push to main.", "OK.", True),
        ("Never add a dependency without asking me.", "OK.", True),
        ("Rename the module.", "Done.", False),
        ("Never mind, scratch that.", "Reverted.", False),
        ("That summary was hard to read.", "Sorry. From now on I'll lead with the conclusion.", True),
        ("From now on indent with tabs.", "OK.", False),
        ("Hmm, don't bother, that was for another project.", "OK, no change.", False),
    ],
    "zh": [
        ("以后提交信息都用中文", "OK.", True),
        ("以后代码注释都用英文", "OK.", True),
        ("等等，登录页报错了", "少了一个 import，已修复。", False),
        ("以后装依赖都用 pnpm，不要用 npm", "好的。", True),
        ("以后不要直接推 main", "好的。", True),
        ("把这个函数拆一下", "拆成了三个。", False),
        ("算了，还是改回去吧", "已还原。", False),
        ("你的分析太难读了", "抱歉，以后分两层：先结论，再细节。", True),
        ("以后每次改完都自动部署", "好的。", False),
        ("算了算了，我自己来", "好，不自动部署。", False),
    ],
}


def collect_warnings():
    findings = collect_findings(kind="unpersisted-commitment")
    return {item["id"]: item["evidence"][0]["line"] for item in findings if item["severity"] == "warning"}


def assert_fixes_are_undone(warnings):
    remaining = dict(warnings)
    for finding_id in warnings:
        run_command("fix", finding_id, "--yes")
        del remaining[finding_id]
        assert collect_warnings() == remaining
    for _ in warnings:
        run_command("undo", "--yes")
    assert collect_warnings() == warnings


@pytest.mark.parametrize(("request_text", "reply"), EXCHANGES)
def test_an_everyday_commitment_is_a_warning_until_it_is_fixed(workspace, request_text, reply):
    write_rules(workspace / "CLAUDE.md", *RULES)
    ClaudeCodeThread(workspace).add_exchange(request_text, reply)
    warnings = collect_warnings()
    assert len(warnings) == 1
    assert_fixes_are_undone(warnings)


@pytest.mark.parametrize("language", THREADS)
def test_the_commitments_of_one_thread_neither_merge_nor_retract_each_other(workspace, language):
    write_rules(workspace / "CLAUDE.md", *RULES)
    thread, expected_lines = ClaudeCodeThread(workspace), []
    for request_text, reply, is_open in THREADS[language]:
        expected_lines += [thread.add_user_message(request_text)] * is_open
        thread.add_reply(reply)
    warnings = collect_warnings()
    assert sorted(warnings.values()) == expected_lines
    assert_fixes_are_undone(warnings)
