"""The everyday path in Chinese, which leaves no English sentence on the screen or in a chat."""

import json
import re
import shutil
from pathlib import Path

import pytest

from tests.support.commands import collect_findings, run_command
from tests.support.config import write_user_config
from tests.support.hooks import HookClient
from tests.support.memory import add_thread, install_inference, list_notes
from tests.support.rotation import run_jobs
from tests.support.worker import block_worker
from threadkeeper.hook import handler
from threadkeeper.hook.status_line import format_status_line
from threadkeeper.runtimes.registry import RUNTIME_NAMES, load_hook_protocol_module
from threadkeeper.storage.failure_log import read_failures

SAMPLE_DIRECTORY = Path(__file__).parents[2] / "sample_workspace"
RULES = "- 提交前先运行测试。\n- 2020-01-31 之前不要部署。\n"
# Diffs, code spans, commands, paths and product names are the same in both languages.
NEUTRAL_PATTERN = re.compile(
    r"^(?:[-+@]|  .*[\"{}\[\]]).*|`[^`\n]*`|threadkeeper(?: [a-zA-Z0-9=|-]+)*"
    r"|[!-~]*[/\\.\d-][!-~]+|Claude Code|Gemini CLI",
    re.MULTILINE,
)
# Two consecutive words, or one word that is a sentence, a label or a remark.
ENGLISH_PATTERN = re.compile(r"[A-Za-z]{2,},? [A-Za-z]{2,}|[A-Za-z]{2,}[.?]|^ *[A-Za-z_]+:|\([a-z]+\)", re.MULTILINE)


def list_english_lines(text):
    return [line for line in text.splitlines() if ENGLISH_PATTERN.search(NEUTRAL_PATTERN.sub("…", line))]


def run_in_chinese(*arguments, quotes=(), **options):
    """Return the output of a command, which may hold English only in the user's own `quotes`."""
    output = run_command(*arguments, **options).output
    own_text = output
    for quote in quotes:
        own_text = own_text.replace(quote, "…")
    assert re.search("[\u4e00-\u9fff]", own_text) and list_english_lines(own_text) == [], output
    return output


@pytest.fixture(autouse=True)
def chinese_locale(home, monkeypatch):
    monkeypatch.setenv("LANG", "zh_CN.UTF-8")
    monkeypatch.setattr(handler, "REPLY_FLUSH_SECONDS", 0)
    with block_worker():
        yield


@pytest.fixture
def finding_id(workspace, find_id):
    (workspace / "CLAUDE.md").write_text(RULES, encoding="utf-8")
    return find_id("expired-rule")


@pytest.mark.parametrize("line", ["Undone.", "  Fix: threadkeeper fix k3f9x", "已完成。To revert it", "忽略 (undone)"])
def test_leftover_english_is_detected(line):
    assert list_english_lines(line) == [line]


def test_findings_of_the_sample(home, monkeypatch):
    monkeypatch.chdir(shutil.copytree(SAMPLE_DIRECTORY, home / "tea"))
    findings = collect_findings("--no-model")
    quoting = [finding for finding in findings if finding["kind"] not in ("thread-size", "compaction-cost")]
    evidence = [item for finding in quoting for item in finding["evidence"]]
    quotes = [finding["details"]["lesson"] for finding in findings if "lesson" in finding["details"]]
    quotes += sorted((item["quote"] for item in evidence), key=len, reverse=True)
    quotes += [quote[:160] for quote in quotes]
    run_in_chinese("check", "--hints", quotes=quotes, exit_code=1)
    for finding in findings:
        run_in_chinese("show", finding["id"], quotes=quotes)
    run_in_chinese("status")


def test_advice_in_the_terminal_and_the_report(workspace, home):
    (workspace / "CLAUDE.md").write_text("详见 @docs/missing.md\n", encoding="utf-8")
    (workspace / "CLAUDE.local.md").write_bytes(RULES.encode("gbk"))
    (workspace / ".claude").mkdir()
    (workspace / ".claude" / "settings.json").write_text("{,}", encoding="utf-8")
    assert run_in_chinese("check", "--no-model", exit_code=1).count("  修复：") == 3
    run_command("report", "--no-model", "--output", home / "report.html")
    assert '<span lang="zh">更正或删除这个导入。' in (home / "report.html").read_text(encoding="utf-8")


def test_fix_dismiss_log_and_undo(finding_id, terminal):
    assert "应用这项改动吗" in run_in_chinese("fix", stdin="fix\ny\n")
    run_in_chinese("undo", stdin="y\n")
    run_in_chinese("fix", finding_id, "--dry-run")
    run_in_chinese("dismiss", finding_id, "--days", "3")
    run_in_chinese("check", "--no-model")
    assert "删除 CLAUDE.md:2 的规则（+0 -1，已撤销）" in run_in_chinese("log", "--diff")


def test_rotation_and_memory(workspace, monkeypatch):
    thread = add_thread(workspace, "以后都部署到法兰克福。", "好的，记住了。")
    run_in_chinese("check", exit_code=3)
    run_in_chinese("rotate", thread.id, "--dry-run")
    install_inference(monkeypatch)
    run_in_chinese("memory", "consolidate")
    [note] = list_notes()
    for arguments in (
        ["list"],
        ["search", "部署"],
        ["show", note["id"]],
        ["edit", note["id"], "--text", "部署到法兰克福。"],
    ):
        run_in_chinese("memory", *arguments)
    for arguments in (["propose"], ["reset", "--dry-run"], ["prune", "--older-than", "0", "--dry-run"]):
        run_in_chinese("memory", *arguments)
    run_in_chinese("memory", "delete", note["id"], "--dry-run")
    run_in_chinese("rotate", thread.id, "--after-turn", "--dry-run")
    for arguments in (["rotate", thread.id, "--yes"], ["status"], ["archive", "list"], ["undo", "--yes"]):
        run_in_chinese(*arguments)


def test_installation_and_download(monkeypatch):
    monkeypatch.setattr("threadkeeper.cli.install.compile_bytecode", lambda: None)
    monkeypatch.setattr("threadkeeper.inference.download.download_model", lambda _, report: report(1, 1))
    for runtime in RUNTIME_NAMES:
        run_in_chinese("install", runtime, "--yes")
    run_in_chinese("install", "claude-code", "--status-line", "--auto-rotate", "--yes")
    run_in_chinese("model", "download")
    run_in_chinese("uninstall", "--yes")


def test_chat_replies_and_the_status_line(workspace, finding_id):
    thread = add_thread(workspace, "看看购物车。", "好的。", days_ago=0)
    client = HookClient(workspace, thread.id, thread.path)
    texts = list(client.run_turn("继续"))
    for reply in (f"修复 {finding_id}", f"修复 {finding_id}", "撤销 1", f"忽略 {finding_id}", "换个线程"):
        texts += client.run_turn(reply)
        run_jobs("reply")
        texts += client.run_turn("继续")
    event = load_hook_protocol_module("claude-code").parse_event(client.build_payload("Stop"))
    text = "\n".join([*texts, format_status_line("claude-code", event)]).replace("\n- ", "\n")
    assert all(result in text for result in ("已修复", "未能执行", "已撤销", "已忽略", "换到新线程")), text
    assert list_english_lines(text) == [] and not read_failures()


def test_json_and_errors_stay_english(finding_id):
    [finding] = collect_findings("--no-model")
    assert finding["message"].startswith("The rule at") and finding["evidence"][0].keys() == {"path", "line", "quote"}
    run_command("fix", finding_id, "--yes")
    assert json.loads(run_command("log", "--json").stdout)["changes"][0]["summary"] == "Remove the rule at CLAUDE.md:2"
    assert "no open finding" in run_command("fix", finding_id, exit_code=2).output


@pytest.mark.parametrize(
    ("config", "locale", "expected"),
    [("language: zh", "C", "没有安装"), ("language: en", "zh_CN", "No hooks"), ("language: [", "zh_CN", "没有安装")],
)
def test_valid_config_takes_precedence_over_the_locale(monkeypatch, config, locale, expected):
    write_user_config(config)
    monkeypatch.setenv("LANG", locale)
    assert expected in run_command("uninstall").output
