import json
import shutil
from compression import zstd

import pytest

from tests.runtimes.adapters import SAMPLE_DIRECTORY
from tests.support.indexing import index_threads
from tests.support.transcripts import CodexThread


@pytest.fixture
def sessions_directory(home):
    directory = home / ".codex" / "sessions"
    directory.mkdir(parents=True)
    return directory


@pytest.fixture
def index_sample(sessions_directory):
    def index(name):
        shutil.copy(SAMPLE_DIRECTORY / "codex" / f"{name}.jsonl", sessions_directory)
        return index_threads()

    return index


@pytest.mark.parametrize(
    ("version", "context_tokens", "compaction_count", "reply"),
    [("0.20.0", 0, 0, "Added it. I'll remember to use tabs."), ("0.46.0", 7753, 1, "ok"), ("0.130.0", 12_077, 1, "ok")],
)
def test_older_formats_are_read(index_sample, version, context_tokens, compaction_count, reply):
    result = index_sample(f"legacy_{version}")
    assert (result.requests, result.replies) == (["Add a hello script. Always use tabs."], [reply])
    assert (result.thread.context_tokens, result.thread.compaction_count) == (context_tokens, compaction_count)
    assert [(write.text.strip(), write.is_failed) for write in result.writes] == [('print("hello")', False)]


def test_a_failed_patch_in_code_mode_is_a_failed_write(index_sample):
    result = index_sample("tools")
    assert result.requests == ["Add hello.py. From now on, always use tabs.", "Save that rule to AGENTS.md."]
    writes = [(write.text, write.is_failed) for write in result.exchanges[1].writes]
    assert writes == [("- Indent with tabs.", True), ("- Indent with tabs.", False)]


@pytest.mark.parametrize(("name", "duration_seconds"), [("compaction_local", 1.59), ("compaction_remote", 1.574)])
def test_compactions_are_measured_and_repeat_no_message(index_sample, name, duration_seconds):
    result = index_sample(name)
    first = result.thread.compactions[0]
    assert (result.thread.compaction_count, result.thread.compaction_threshold) == (2, 244_800)
    assert (first.duration_seconds, first.tokens_before, first.input_tokens) == (duration_seconds, 60_100, 15_044)
    assert result.requests == ["Here is the screenshot. Never push to main.", "Continue with the parser."]
    assert len(result.replies) == 2


def test_nested_subagents_are_aggregated_under_the_root(workspace):
    root = parent = CodexThread(workspace)
    root.add_exchange("Delegate.")
    for _ in range(2):
        parent = CodexThread(workspace, source={"subagent": {"thread_spawn": {"parent_thread_id": parent.id}}})
        parent.add_exchange("Always use yarn.")
    result = index_threads()
    assert (result.thread.id, result.thread.subagent_count, result.requests) == (root.id, 2, ["Delegate."])


def test_a_continuation_file_abandons_the_reverted_turns(workspace, sessions_directory):
    first = CodexThread(workspace)
    first.add_exchange("Start.")
    base = {"thread_id": first.id, "end_ordinal_exclusive": first.line_count}
    first.add_exchange("Use yarn.")
    index_threads()
    path = sessions_directory / f"rollout-{first.id}_2.jsonl"
    second = CodexThread(workspace, thread_id=first.id, age_seconds=60, path=path, history_base=base)
    second.add_exchange("Use pnpm.", context_tokens=21_000)
    result = index_threads()
    assert (result.requests, result.thread.path) == (["Start.", "Use pnpm."], str(path))
    assert result.thread.size_bytes == first.path.stat().st_size + path.stat().st_size


def test_a_rollback_abandons_its_turns(workspace):
    thread = CodexThread(workspace)
    for request in ("Start.", "Use yarn.", "Really."):
        thread.add_exchange(request)
    thread.add_record("event_msg", {"type": "thread_rolled_back", "num_turns": 2})
    thread.add_exchange("Use pnpm.")
    assert index_threads().requests == ["Start.", "Use pnpm."]


def test_a_fork_that_copies_its_parent_is_counted_once(index_sample, sessions_directory):
    parent = index_sample("legacy_0.130.0").thread
    metadata = {"id": "fork", "forked_from_id": parent.id, "cwd": parent.launch_directory}
    header = json.dumps({"timestamp": "2027-01-05T00:00:00Z", "type": "session_meta", "payload": metadata})
    copied = (sessions_directory / "legacy_0.130.0.jsonl").read_text(encoding="utf-8")
    (sessions_directory / "fork.jsonl").write_text(f"{header}\n{copied}", encoding="utf-8")
    result = index_threads()
    assert {thread.id: thread.compaction_count for thread in result.threads} == {parent.id: 1, "fork": 0}
    assert [exchange.thread_id for exchange in result.exchanges] == [parent.id]


def test_equal_messages_of_different_threads_stay_distinct(workspace):
    for _ in range(2):
        CodexThread(workspace).add_exchange("Use pnpm.")
    assert index_threads().requests == ["Use pnpm."] * 2


def test_a_compressed_rollout_equals_the_plain_one(index_sample, sessions_directory):
    plain = index_sample("compaction_local")
    path = sessions_directory / "compaction_local.jsonl"
    path.with_suffix(".jsonl.zst").write_bytes(zstd.compress(path.read_bytes()))
    assert index_threads().thread.path == str(path)
    path.unlink()
    result = index_threads()
    assert (result.requests, result.thread.size_bytes) == (plain.requests, plain.thread.size_bytes)
    assert (result.thread.context_tokens, result.thread.compaction_count) == (11_870, 2)


def test_a_damaged_compressed_rollout_is_reported(workspace, sessions_directory):
    CodexThread(workspace).add_exchange("Start.")
    (sessions_directory / "damaged.jsonl.zst").write_bytes(b"not Zstandard")
    result = index_threads()
    assert result.requests == ["Start."]
    assert "damaged.jsonl.zst: invalid Zstandard data" in result.context.skipped_inputs[0]


def test_an_archived_thread_is_rotated(workspace, home):
    CodexThread(workspace, path=home / ".codex" / "archived_sessions" / "rollout.jsonl").add_exchange("Start.")
    assert index_threads().thread.is_rotated


def test_client_context_and_pasted_ranges_are_removed(workspace):
    thread = CodexThread(workspace)
    thread.add_user_message("# Context from my IDE setup:\n\nAlways use yarn.\n\n## My request for Codex:\nUse tabs.")
    thread.add_user_message("<turn_aborted>The user interrupted.</turn_aborted>")
    elements = [{"byte_range": {"start": 6, "end": 22}, "placeholder": "[Pasted Content 16 chars]"}]
    thread.add_item(
        "UserMessage", content=[{"type": "text", "text": "看看Always use yarn.", "text_elements": elements}]
    )
    assert index_threads().requests == ["Use tabs.", "看看"]


def test_failed_compactions_are_told_from_failed_turns(workspace):
    thread = CodexThread(workspace)
    error = {"message": "scripted failure", "codex_error_info": "other"}
    thread.add_exchange("Start.")
    thread.add_record("turn_context", {"turn_id": "sampled"})
    for turn_id in ("sampled", "never-sampled"):
        local_line = thread.add_record("event_msg", {"type": "task_complete", "turn_id": turn_id, "error": error})
    remote_line = thread.add_failed_compaction()
    found = index_threads().thread
    assert ([item.line for item in found.compactions], found.compaction_count) == ([local_line, remote_line], 0)


def test_the_configured_token_limit_lowers_the_threshold(workspace, home):
    CodexThread(workspace).add_exchange("Start.")
    (home / ".codex" / "config.toml").write_text("model_auto_compact_token_limit = 50000\n", encoding="utf-8")
    assert index_threads().thread.compaction_threshold == 50_000


def test_the_plan_is_the_task_list(workspace):
    plan = [{"step": "Parse", "status": "completed"}, {"step": "Print", "status": "in_progress"}]
    call = {"type": "function_call", "name": "update_plan", "arguments": json.dumps({"plan": plan})}
    CodexThread(workspace).add_record("response_item", call)
    result = index_threads()
    tasks = result.context.index.get_task_list(result.thread)
    assert (tasks.done, tasks.open) == (("Parse",), ("Print",))


def test_a_damaged_first_line_does_not_hide_the_thread(workspace):
    thread = CodexThread(workspace)
    thread.add_exchange("Start.")
    thread.path.write_bytes(thread.path.read_bytes()[20:])
    result = index_threads(workspace)
    assert (result.thread.id, result.thread.principal, result.requests) == (thread.id, "unknown", ["Start."])
