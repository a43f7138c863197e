"""A large thread, a superseded rule and an unsaved promise, from `check` to `undo`, with the real model."""

import pytest

from tests.support.commands import collect_findings, run_command
from tests.support.commitments import write_rules
from tests.support.transcripts import ClaudeCodeThread

SCENARIOS = {
    "en": (
        ["Use npm to install dependencies.", "Run the tests before each commit.", "pnpm has replaced npm."],
        "That summary was really hard to read.",
        "Sorry about that. From now on I'll lead with the conclusion and put the details after it.",
    ),
    "zh": (
        ["使用 npm 安装依赖。", "提交前先跑测试。", "pnpm 已经取代 npm。"],
        "你刚才的总结太难读了。",
        "抱歉。以后我会先说结论，再讲细节。",
    ),
}


def collect_warning_ids():
    return sorted((item["kind"], item["id"]) for item in collect_findings() if item["severity"] == "warning")


def read_user_files(home, workspace):
    return {path: path.read_bytes() for path in [*home.rglob("*.md"), workspace / ".git" / "info" / "exclude"]}


@pytest.mark.model
@pytest.mark.parametrize("language", SCENARIOS)
def test_check_warns_of_three_problems_and_two_fixes_are_undone(home, workspace, model_directory, language):
    rules, complaint, promise = SCENARIOS[language]
    write_rules(workspace / "CLAUDE.md", *rules)
    thread = ClaudeCodeThread(workspace)
    thread.add_user_message("Show the build log.")
    for _ in range(43):
        thread.add_shell_command("cat build.log", "x" * 1_000_000)
    thread.add_exchange(complaint, promise)
    original_files = read_user_files(home, workspace)

    warnings = collect_warning_ids()
    assert [kind for kind, _ in warnings] == ["superseded-rule", "thread-size", "unpersisted-commitment"]
    for kind in ("superseded-rule", "unpersisted-commitment"):
        run_command("fix", dict(warnings)[kind], "--yes")
    assert [kind for kind, _ in collect_warning_ids()] == ["thread-size"]
    text = b"".join(read_user_files(home, workspace).values()).decode()
    assert rules[0] not in text
    assert complaint in text

    for _ in range(2):
        run_command("undo", "--yes")
    assert read_user_files(home, workspace) == original_files
    assert collect_warning_ids() == warnings
