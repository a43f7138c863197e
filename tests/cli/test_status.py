import json
import subprocess
import sys

from tests.support.commands import run_command
from tests.support.indexing import index_threads
from tests.support.transcripts import ClaudeCodeThread, CodexThread
from threadkeeper.pipeline.context import Context


def list_threads(*arguments):
    return json.loads(run_command("status", "--json", *arguments).stdout)["threads"]


def test_json_has_the_public_fields(workspace):
    thread = CodexThread(workspace)
    thread.add_compaction()
    thread.add_failed_compaction()
    thread.add_exchange("Start.", context_tokens=42_000)
    expected = {
        "runtime": "codex",
        "id": thread.id,
        "path": str(thread.path),
        "workspace": str(workspace),
        "size_bytes": thread.path.stat().st_size,
        "context_tokens": 42_000,
        "compaction_count": 1,
        "failed_compaction_count": 1,
        "principal": "local",
    }
    [row] = list_threads()
    assert row.items() >= expected.items()


def test_all_lists_the_threads_of_deleted_workspaces(workspace, home):
    ClaudeCodeThread(home / "删除 的").add_exchange("Start.")
    assert list_threads() == []
    assert "status --all" in run_command("status").stdout
    assert [row["workspace"] for row in list_threads("--all")] == [str(home / "删除 的")]
    assert "~/删除 的" in run_command("status", "--all").stdout


def test_the_table_has_distinct_ids_and_escapes_control_characters(workspace):
    for suffix in ("1111", "2222\x1b[2J"):
        CodexThread(
            workspace, thread_id=f"01a2e1d3-{suffix}", path=workspace.parents[1] / f".codex/sessions/{suffix[0]}.jsonl"
        )
    CodexThread("/tmp/\x1b[2J").add_exchange("Start.", context_tokens=42_000)
    output = run_command("status", "--all").stdout
    assert "01a2e1d3-1 " in output and "01a2e1d3-2 " in output and "42,000" in output
    assert "/tmp/\\x1b[2J" in output


def test_the_table_of_a_workspace_omits_most_old_threads(workspace):
    for _ in range(13):
        ClaudeCodeThread(workspace, age_seconds=30 * 86_400).add_exchange("Start.")
    output = run_command("status").stdout
    assert output.count("claude-code") == 10 and "3 older" in output
    assert len(list_threads()) == 13


def test_a_chat_user_sees_only_their_own_threads(workspace, monkeypatch):
    threads = [ClaudeCodeThread(workspace, is_interactive=False) for _ in range(3)]
    for thread in threads:
        thread.add_exchange("Start.")
    Context().thread_records.record_principals({threads[0].id: "7:main", threads[1].id: "8:main"})
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", threads[0].id)
    assert [row["id"] for row in list_threads("--all")] == [threads[0].id]


def test_status_imports_no_heavy_library(workspace):
    ClaudeCodeThread(workspace).add_exchange("Start.")
    script = "from threadkeeper.cli.main import main; main()"
    process = subprocess.run(
        [sys.executable, "-X", "importtime", "-c", script, "status"], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in process.stderr.splitlines()}
    assert "claude-code" in process.stdout and "click" in imported
    assert imported.isdisjoint({"rich", "numpy", "markdown_it", "ruamel.yaml", "tiktoken"})


def test_unknown_records_are_counted_in_json_and_not_printed(workspace):
    thread = ClaudeCodeThread(workspace)
    thread.add_exchange("Start.")
    thread.append_line({"type": "from-the-future"})
    thread.append_line({"type": "from-the-future", "message": 1})
    expected = {"invalid_line_count": 0, "oversized_line_count": 0, "unknown_record_count": 2}
    assert list_threads()[0]["skipped_records"] is None
    assert "Skipped" not in run_command("check", "--no-model").output
    assert list_threads()[0]["skipped_records"] == expected
    result = json.loads(run_command("check", "--no-model", "--json").stdout)
    assert result["skipped_records"] == [{"thread_id": thread.id, "path": str(thread.path), **expected}]


def test_a_message_whose_author_does_not_decode_is_skipped_and_reported(workspace):
    thread = ClaudeCodeThread(workspace)
    thread.add_exchange("Start.")
    thread.add_user_message("Use yarn.", origin="channel")
    assert "1 invalid or incomplete line" in run_command("check", "--no-model").stderr
    assert index_threads().requests == ["Start."]
