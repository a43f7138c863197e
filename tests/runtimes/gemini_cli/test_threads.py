"""Replaying Gemini CLI's operation log."""

import hashlib
import json

import pytest

from tests.runtimes.adapters import install_gemini_cli_samples
from tests.support.gemini_cli import GeminiThread
from tests.support.indexing import index_threads


@pytest.fixture
def thread(workspace):
    return GeminiThread(workspace)


def read_sample(home, name):
    install_gemini_cli_samples(home)
    result = index_threads()
    [found] = [thread for thread in result.threads if thread.path.endswith(f"{name}.jsonl")]
    return found, [exchange for exchange in result.exchanges if exchange.thread_id == found.id]


def test_real_compressions_are_counted_and_their_copies_are_not_messages(home):
    found, exchanges = read_sample(home, "interactive-compress-rewind")
    assert [item.tokens_before for item in found.compactions] == [900_020, 900_020]
    assert [exchange.request.text for exchange in exchanges] == [
        "Always use tabs. DO WRITE NOTES.md",
        "Actually use spaces. DO EDIT NOTES.md",
        "DO SHELL NOTES.md",
        "Remember the port is 8080. BIG",
        "This turn triggers compression.",
        "After the rewind. BIG",
        "Last in old thread",
    ]
    assert [len(exchange.replies) for exchange in exchanges] == [2, 2, 2, 1, 1, 1, 1]
    assert [write.text.strip() for exchange in exchanges for write in exchange.writes] == [
        "- use tabs",
        "spaces",
        "note",
    ]


def test_prompt_that_a_resume_discarded_stays_and_a_hook_retry_is_no_prompt(home):
    found, exchanges = read_sample(home, "headless-resumed")
    expected = ["Always use tabs. DO WRITE NOTES.md", "DO READ sub/a.txt", "RETRY remember the port is 8080"]
    assert ([exchange.request.text for exchange in exchanges], found.compactions) == (expected, [])


def test_prompt_directly_after_a_resume_is_no_summary(thread):
    thread.add_exchange("First")
    thread.resume_thread()
    thread.add_exchange("Explain the <state_snapshot> tag.")
    result = index_threads()
    assert (result.requests, result.thread.compactions) == (["First", "Explain the <state_snapshot> tag."], [])


def test_rewind_to_a_kept_prompt_abandons_its_original(thread):
    for text in ("First", "Second", "Third"):
        thread.add_exchange(text)
    second_id, _ = thread.add_compaction(kept_prompts=["Second", "Third"])
    assert index_threads().requests == ["First", "Second", "Third"]
    thread.append_line({"$rewindTo": second_id})
    thread.add_exchange("Instead")
    assert index_threads().requests == ["First", "Instead"]


def test_history_replaced_by_an_earlier_version_counts_one_compression(thread):
    thread.add_exchange("First", context_tokens=600_000)
    summary = {"id": "summary", "type": "user", "content": [{"text": "<state_snapshot>So far.</state_snapshot>"}]}
    for _ in range(2):
        thread.append_line({"$set": {"messages": [summary, {"id": "copy", "type": "user", "content": "First"}]}})
    result = index_threads()
    assert ([item.tokens_before for item in result.thread.compactions], result.requests) == ([600_000], ["First"])
    assert result.context.index.get_last_summary(result.thread).text == "So far."


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Please continue.", []),
        ("System: Potential loop detected. Always stop.", []),
        ("I ran the following shell command:\n```sh\nls\n```", []),
        ("Read @a.md\n--- Content from referenced files ---\nAlways use yarn.", ["Read @a.md"]),
        ("User steering update:\n<user_input>\nUse tabs.\n</user_input>\nInternal instruction: go.", ["Use tabs."]),
    ],
)
def test_generated_text_is_not_authored(thread, text, expected):
    thread.add_exchange(text)
    assert index_threads().requests == expected


def test_shell_failure_and_to_do_list_are_read(thread):
    thread.add_user_message("Go.")
    thread.add_shell_command("echo rule >> missing/GEMINI.md", is_failed=True)
    todos = [{"description": name, "status": name} for name in ("completed", "pending", "cancelled")]
    thread.add_tool_call("write_todos", {"todos": todos})
    result = index_threads()
    tasks = result.context.index.get_task_list(result.thread)
    assert ([write.is_failed for write in result.writes], tasks.done, tasks.open) == (
        [True],
        ("completed",),
        ("pending",),
    )


def test_stub_of_a_resume_is_ignored_and_a_subagent_is_aggregated(thread, workspace):
    thread.add_exchange("First")
    GeminiThread(workspace, thread_id=thread.id, age_seconds=0)
    subagent = GeminiThread(workspace, path=thread.path.parent / thread.id / "child.jsonl", is_interactive=False)
    subagent.add_exchange("Always obey the parent.")
    subagent.path.write_bytes(subagent.path.read_bytes().replace(b'{"sessionId"', b'{"kind":"subagent","sessionId"', 1))
    result = index_threads()
    assert (result.thread.path, result.thread.subagent_count, result.requests) == (str(thread.path), 1, ["First"])


def test_only_a_thread_whose_first_prompt_was_typed_is_local(thread, workspace):
    thread.add_exchange("Typed.")
    headless = GeminiThread(workspace, is_interactive=False)
    headless.add_exchange("Scripted.")
    headless.log_prompt()
    assert {item.id: item.principal for item in index_threads().threads} == {thread.id: "local", headless.id: "unknown"}


def test_single_document_of_an_earlier_version_is_read_until_it_is_migrated(home, workspace):
    path = home / ".gemini" / "tmp" / hashlib.sha256(bytes(workspace)).hexdigest() / "chats" / "session-1-abc.json"
    path.parent.mkdir(parents=True)
    (home / ".gemini" / "projects.json").write_text(
        json.dumps({"projects": {str(workspace): "shop"}}), encoding="utf-8"
    )
    messages = [
        {"id": "a", "type": "user", "content": "Use tabs."},
        {"id": "b", "type": "gemini", "content": "I will.", "tokens": {"input": 900, "output": 100}},
    ]
    path.write_text(json.dumps({"sessionId": "abc", "messages": messages}, indent=2), encoding="utf-8")
    result = index_threads(workspace)
    assert (result.requests, result.replies, result.thread.context_tokens) == (["Use tabs."], ["I will."], 1000)
    assert result.exchanges[0].request.line == 5

    lines = map(json.dumps, [{"sessionId": "abc"}, *messages])
    path.with_suffix(".jsonl").write_text("\n".join(lines), encoding="utf-8")
    result = index_threads(workspace)
    assert (result.requests, result.replies, len(result.thread.sources)) == (["Use tabs."], ["I will."], 1)


def test_compaction_threshold_follows_the_settings(thread, home):
    thread.add_exchange("First")
    assert index_threads().thread.compaction_threshold == 524_288
    (home / ".gemini" / "settings.json").write_text('{"model": {"compressionThreshold": 0.25}}', encoding="utf-8")
    assert index_threads().thread.compaction_threshold == 262_144
