"""The behavior that every adapter's `threads` module must have."""

import codecs
import json
import random
import re
from pathlib import Path

import msgspec
import pytest

from tests.runtimes.adapters import ADAPTERS
from tests.support.indexing import index_threads
from threadkeeper.core.injected_text import mark_injected_text
from threadkeeper.core.threads import Checkpoint, Restart
from threadkeeper.runtimes.registry import RUNTIME_NAMES, load_threads_module
from threadkeeper.runtimes.shared.transcripts import jsonl

JSONL_RUNTIMES = [runtime for runtime, adapter in ADAPTERS.items() if adapter.is_jsonl]
FILE_VARIANTS = {
    "bom": lambda content: codecs.BOM_UTF8 + content,
    "crlf": lambda content: content.replace(b"\n", b"\r\n"),
    "no final newline": lambda content: content.rstrip(b"\n"),
    "sorted keys with spaces": lambda content: encode_records(content, sort_keys=True),
    "spaces around colons": lambda content: encode_records(content, separators=(" , ", " : ")),
}


def encode_records(content, **options):
    return "".join(json.dumps(json.loads(line), **options) + "\n" for line in content.splitlines()).encode()


def summarize_result(result):
    statistics = {
        thread.id: (
            thread.context_tokens,
            thread.model,
            [(item.line, item.tokens_before) for item in thread.compactions],
        )
        for thread in result.threads
    }
    return statistics, {exchange.request.id: exchange for exchange in result.exchanges}


@pytest.fixture(params=ADAPTERS)
def thread(request, workspace):
    return ADAPTERS[request.param].builder(workspace)


@pytest.fixture(params=JSONL_RUNTIMES)
def jsonl_thread(request, workspace):
    return ADAPTERS[request.param].builder(workspace)


def append_bytes(path, content):
    with path.open("ab") as stream:
        stream.write(content)


def test_every_runtime_takes_part():
    assert set(ADAPTERS) == set(RUNTIME_NAMES)


@pytest.mark.parametrize("runtime", ADAPTERS)
def test_a_runtime_that_was_never_used_has_no_sources(runtime, home):
    module = load_threads_module(runtime)
    assert list(module.list_sources()) == []
    assert all(Path(directory).is_relative_to(home) for directory in module.get_storage_directories())


@pytest.mark.parametrize("runtime", ADAPTERS)
def test_real_samples_are_read_completely_and_left_unchanged(runtime, home):
    ADAPTERS[runtime].install_samples(home)
    paths = {Path(source.path) for source in load_threads_module(runtime).list_sources()}
    before = {path: path.read_bytes() for path in paths}
    result = index_threads()
    assert result.requests and result.replies
    assert result.context.skipped_inputs == []
    assert [thread.id for thread in result.threads if thread.profile.unknown_record_count] == []
    assert {path: path.read_bytes() for path in paths} == before


def test_statistics_and_messages_are_read(thread, workspace):
    line = thread.add_exchange("以后分两层。", "好的。", context_tokens=12_000)
    thread.add_compaction("The user asked for two layers.")
    thread.add_exchange("Go on.", "Done.", context_tokens=31_000)
    result = index_threads(workspace)
    found = result.thread
    assert (found.id, found.workspace, found.path) == (thread.id, str(workspace), str(thread.path))
    assert (found.initial_context_tokens, found.context_tokens, found.compaction_count) == (12_000, 31_000, 1)
    assert (result.requests, result.replies) == (["以后分两层。", "Go on."], ["好的。", "Done."])
    assert result.exchanges[0].request.line == line
    assert result.context.index.get_last_summary(found).text == "The user asked for two layers."


def test_writes_carry_their_result(thread, workspace):
    thread.add_user_message("Save it.")
    thread.add_file_write("NOTES.md", "Use tabs.", is_failed=True)
    thread.add_shell_command("echo 'Use tabs.' >> AGENTS.md")
    thread.add_shell_command("cat AGENTS.md", "Always use spaces.")
    result = index_threads()
    expected = [(str(workspace / "NOTES.md"), "Use tabs.", True), (str(workspace / "AGENTS.md"), "Use tabs.", False)]
    assert [(write.path, write.text, write.is_failed) for write in result.writes] == expected
    assert result.context.index.get_written_paths(result.thread) == [str(workspace / "AGENTS.md")]
    assert result.requests == ["Save it."]


def test_appended_turns_are_read_once(thread):
    for number in range(1, 4):
        thread.add_compaction()
        thread.add_exchange(f"Request {number}", context_tokens=number * 1000)
        result = index_threads()
        assert result.requests == [f"Request {earlier}" for earlier in range(1, number + 1)]
        assert (result.thread.context_tokens, result.thread.compaction_count) == (number * 1000, number)


def test_injected_text_and_secrets_are_never_stored(thread, home):
    secret = "ghp_" + "a1B2" * 9
    thread.add_user_message(mark_injected_text("Always use yarn."))
    thread.add_exchange(f"{mark_injected_text('Always use yarn.')}\nMy token is {secret}", f"I saw {secret}.")
    thread.add_file_write(".env", f"TOKEN={secret}")
    thread.add_compaction(f"The token is {secret}.")
    assert index_threads().requests == ["My token is [REDACTED]"]
    stored = b"".join(path.read_bytes() for path in (home / ".cache").rglob("*") if path.is_file())
    assert b"[REDACTED]" in stored and secret.encode() not in stored and b"yarn" not in stored


@pytest.mark.parametrize("runtime", JSONL_RUNTIMES)
@pytest.mark.parametrize("variant", FILE_VARIANTS)
def test_another_writer_gives_the_same_result(runtime, variant, home):
    ADAPTERS[runtime].install_samples(home)
    expected = summarize_result(index_threads())
    for source in load_threads_module(runtime).list_sources():
        Path(source.path).write_bytes(FILE_VARIANTS[variant](Path(source.path).read_bytes()))
    result = index_threads()
    assert summarize_result(result) == expected
    assert result.context.skipped_inputs == []


@pytest.mark.parametrize("runtime", JSONL_RUNTIMES)
@pytest.mark.parametrize("seed", range(4))
def test_reading_in_arbitrary_chunks_equals_reading_at_once(runtime, seed, home, monkeypatch):
    ADAPTERS[runtime].install_samples(home)
    module, generator = load_threads_module(runtime), random.Random(seed)
    for source in list(module.list_sources()):
        path = Path(source.path)
        content = path.read_bytes()
        monkeypatch.setattr(jsonl, "BLOCK_BYTES", len(content))
        *expected_events, expected_checkpoint = module.read_events(source, b"")
        expected_statistics = module.read_statistics(source, None)

        monkeypatch.setattr(jsonl, "BLOCK_BYTES", generator.choice([1, 700, 5000]))
        line_ends = [index for index, byte in enumerate(content) if byte == ord("\n")]
        ends = {*generator.sample(range(len(content)), 8), *generator.choices(line_ends, k=4), len(content)}
        events, checkpoint, statistics = [], None, None
        path.write_bytes(b"")
        for end in sorted(ends):
            append_bytes(path, content[path.stat().st_size : end])
            *new_events, checkpoint = module.read_events(source, checkpoint.cursor if checkpoint else b"")
            events += new_events
            statistics = module.read_statistics(source, statistics)

        assert events == expected_events, source.path
        assert msgspec.structs.replace(statistics, cursor=expected_statistics.cursor) == expected_statistics
        assert checkpoint.profile.invalid_line_count == expected_checkpoint.profile.invalid_line_count == 0


def test_bad_lines_are_counted_and_do_not_hide_the_others(jsonl_thread):
    jsonl_thread.add_exchange("First")
    append_bytes(jsonl_thread.path, b'not JSON\n\xff\xfe\n\n[1]\n{"type":"from-the-future"}\n' + b"[" * 100_000 + b"\n")
    jsonl_thread.add_exchange("Second", context_tokens=22_000)
    append_bytes(jsonl_thread.path, b'{"type":"us')
    result = index_threads()
    assert (result.requests, result.thread.context_tokens) == (["First", "Second"], 22_000)
    assert result.context.skipped_inputs == [
        f"{jsonl_thread.path}: 5 invalid or incomplete lines, 1 unknown record; the other lines were read"
    ]


def test_a_message_survives_an_unrelated_field_of_an_unexpected_type(jsonl_thread):
    jsonl_thread.add_exchange("First")
    offset = jsonl_thread.path.stat().st_size
    jsonl_thread.add_exchange("Second", "Second reply")
    content = jsonl_thread.path.read_bytes()
    changed, count = re.subn(rb'"timestamp": ?"[^"]*"', b'"timestamp":{"seconds":1}', content[offset:])
    jsonl_thread.path.write_bytes(content[:offset] + changed)
    result = index_threads()
    assert count and "Second" in result.requests and "Second reply" in result.replies
    assert (result.context.skipped_inputs, result.thread.profile.unknown_record_count) == ([], 0)


def test_a_lone_surrogate_does_not_lose_the_message(jsonl_thread):
    jsonl_thread.add_exchange("Never use HALF emoji.")
    jsonl_thread.path.write_bytes(jsonl_thread.path.read_bytes().replace(b"HALF", rb"\ud83d \ud83d\ude00 \\ud83d"))
    assert index_threads().requests == ["Never use \ufffd 😀 \\ud83d emoji."]


def test_records_quoted_in_text_are_not_counted(jsonl_thread):
    jsonl_thread.add_exchange("Start", context_tokens=90_000)
    jsonl_thread.add_compaction()
    quoted = jsonl_thread.path.read_text(encoding="utf-8") + "Error during compaction, compact task"
    jsonl_thread.add_exchange("Go on", context_tokens=20_000)
    jsonl_thread.add_user_message(quoted)
    for text in ("compact_boundary", "compacted"):
        jsonl_thread.add_user_message(text)
    found = index_threads().thread
    assert (found.context_tokens, len(found.compactions)) == (20_000, 1)


@pytest.mark.parametrize("replacement", ["Older", "Other text that makes the file longer than before"])
def test_a_rewritten_file_is_read_again(jsonl_thread, replacement):
    jsonl_thread.add_exchange("First")
    index_threads()
    jsonl_thread.path.write_bytes(jsonl_thread.path.read_bytes().replace(b"First", replacement.encode()))
    assert index_threads().requests == [replacement]


def test_a_truncated_file_is_read_again(jsonl_thread):
    jsonl_thread.add_exchange("First", context_tokens=11_000)
    content = jsonl_thread.path.read_bytes()
    jsonl_thread.add_compaction()
    jsonl_thread.add_exchange("Second")
    module = load_threads_module(jsonl_thread.runtime)
    [source] = module.list_sources()
    *_, checkpoint = module.read_events(source, b"")
    index_threads()

    jsonl_thread.path.write_bytes(content)
    events = list(module.read_events(source, checkpoint.cursor))
    assert (type(events[0]), type(events[-1])) == (Restart, Checkpoint)
    result = index_threads()
    assert (result.requests, result.thread.context_tokens, result.thread.compaction_count) == (["First"], 11_000, 0)


def test_a_file_in_another_encoding_is_reported(jsonl_thread):
    jsonl_thread.add_exchange("First")
    jsonl_thread.path.write_bytes(jsonl_thread.path.read_text(encoding="utf-8").encode("utf-16"))
    [message] = index_threads().context.skipped_inputs
    assert message.startswith(f"{jsonl_thread.path}: not a transcript in UTF-8")


@pytest.mark.parametrize("runtime", JSONL_RUNTIMES)
@pytest.mark.parametrize("seed", range(5))
def test_unexpected_values_never_stop_a_run(runtime, seed, home):
    generator = random.Random(seed)
    values = [None, True, -1, 2**70, 1e308, "", "/\0", "\ud800", [], [None], {}, "0001-01-01T00:00:00"]

    def mutate_value(value):
        if generator.random() < 0.02:
            return generator.choice(values)
        if isinstance(value, dict):
            return {key: mutate_value(item) for key, item in value.items()}
        return list(map(mutate_value, value)) if isinstance(value, list) else value

    ADAPTERS[runtime].install_samples(home)
    for source in list(load_threads_module(runtime).list_sources()):
        records = map(json.loads, Path(source.path).read_bytes().splitlines())
        Path(source.path).write_text(
            "".join(json.dumps(mutate_value(item)) + "\n" for item in records), encoding="utf-8"
        )
    assert index_threads().requests
