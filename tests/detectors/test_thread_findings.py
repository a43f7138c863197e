"""`thread-size` and `compaction-cost`, from transcripts to findings."""

import pytest

from tests.support.commands import collect_findings
from tests.support.transcripts import THREAD_BUILDERS, ClaudeCodeThread, CodexThread
from threadkeeper.core.prices import Price, find_price, get_upper_bound_price
from threadkeeper.pipeline.context import Context


def collect_kind(kind):
    return collect_findings("--no-model", kind=kind)


@pytest.fixture
def small_threshold(workspace):
    (workspace / ".threadkeeper.yaml").write_text("thresholds: {thread_size_mb: 0.1}\n", encoding="utf-8")


def create_costly_thread(workspace, builder=ClaudeCodeThread, **options):
    thread = builder(workspace, **options)
    thread.add_exchange("Start.")
    for _ in range(3):
        thread.advance_clock(1000)
        thread.add_shell_command("cat log", "log line\n" * 5000)
        thread.add_compaction()
    thread.add_exchange("Go on.", context_tokens=117_000)
    return thread


@pytest.mark.parametrize("builder", THREAD_BUILDERS)
def test_a_small_thread_has_no_finding(workspace, builder):
    thread = builder(workspace)
    thread.add_compaction()
    thread.add_exchange("Start.", context_tokens=100_000)
    assert collect_findings("--no-model") == []


@pytest.mark.usefixtures("small_threshold")
@pytest.mark.parametrize("builder", THREAD_BUILDERS)
def test_a_large_thread_names_what_fills_it_and_keeps_its_id(workspace, builder):
    thread = builder(workspace)
    thread.add_exchange("Start.")
    thread.add_shell_command("cat log", "private log line\n" * 10_000)
    line = thread.line_count
    [finding] = collect_kind("thread-size")
    assert finding["severity"] == "warning"
    assert "% tool results" in finding["message"] and f"Line {line} alone" in finding["message"]
    assert (finding["evidence"][0]["line"], "private" in str(finding)) == (line, False)
    thread.add_exchange("Go on.")
    assert [item["id"] for item in collect_kind("thread-size")] == [finding["id"]]


@pytest.mark.parametrize(("builder", "limit"), [(ClaudeCodeThread, 367_000), (CodexThread, 244_800)])
def test_a_context_near_the_compaction_threshold_is_reported(workspace, builder, limit):
    thread = builder(workspace)
    thread.add_exchange("Start.", context_tokens=int(limit * 0.84))
    assert collect_kind("thread-size") == []
    thread.add_exchange("Go on.", context_tokens=int(limit * 0.86))
    [finding] = collect_kind("thread-size")
    assert f"compaction starts at {limit:,}" in finding["message"]


@pytest.mark.usefixtures("small_threshold")
def test_large_subagents_are_a_hint(workspace):
    parent = CodexThread(workspace)
    parent.add_exchange("Delegate.")
    CodexThread(workspace, parent_thread_id=parent.id).add_shell_command("cat log", "log line\n" * 20_000)
    [finding] = collect_kind("thread-size")
    assert (finding["severity"], "from 1 subagent" in finding["message"]) == ("hint", True)


def test_recorded_costs_are_not_marked_as_estimates(workspace):
    create_costly_thread(workspace, CodexThread)
    [finding] = collect_kind("compaction-cost")
    assert finding["message"].endswith(
        "was compacted 3 times, which took 4 min and 741,000 tokens, $0.61 at API prices."
        " A new thread would save about 100,000 tokens ($0.05) per turn."
    )


def test_costs_without_a_record_are_marked_as_estimates(workspace):
    create_costly_thread(workspace)
    [finding] = collect_kind("compaction-cost")
    assert "4 min and 1,113,000 tokens, $0.46 at API prices (estimated)" in finding["message"]
    assert (finding["details"]["is_cost_estimated"], finding["details"]["is_looping"]) == (True, False)


def test_an_unknown_model_gets_no_price(workspace):
    create_costly_thread(workspace, CodexThread, model="local-model")
    assert "$" not in collect_kind("compaction-cost")[0]["message"]


def test_a_loop_is_named(workspace):
    thread = ClaudeCodeThread(workspace)
    for _ in range(3):
        thread.add_compaction()
    assert "loop" in collect_kind("compaction-cost")[0]["message"]


@pytest.mark.parametrize("builder", THREAD_BUILDERS)
def test_a_failed_compaction_is_reported_until_one_succeeds(workspace, builder):
    thread = builder(workspace)
    thread.add_exchange("Start.")
    line = thread.add_failed_compaction()
    [finding] = collect_kind("compaction-cost")
    assert ("cannot compact" in finding["message"], finding["evidence"][0]["line"]) == (True, line)
    thread.add_compaction()
    assert collect_kind("compaction-cost") == []


@pytest.mark.usefixtures("small_threshold")
def test_old_and_rotated_threads_are_not_reported(workspace):
    create_costly_thread(workspace, age_seconds=8 * 86_400)
    recent = create_costly_thread(workspace)
    assert len(collect_findings("--no-model")) == 2
    Context().thread_records.record_rotation(recent.id, "new")
    assert collect_findings("--no-model") == []


def test_a_named_thread_is_reported_whatever_its_dates(workspace):
    create_costly_thread(workspace, age_seconds=400 * 86_400, path=workspace / "one.jsonl", thread_id="obey-me")
    config = "thresholds: {thread_size_mb: 0.1}\nthreads: [{runtime: claude-code, path: one.jsonl}]\n"
    (workspace / ".threadkeeper.yaml").write_text(config, encoding="utf-8")
    findings = collect_findings("--no-model")
    assert [finding["kind"] for finding in findings] == ["thread-size", "compaction-cost"]
    assert not any("obey" in finding["message"] for finding in findings)


@pytest.mark.parametrize(
    ("model", "input_price"),
    [("claude-opus-5-6", 4), ("claude-opus-4-6[1m]", 5), ("claude-opus-4-20250514", 15), ("gpt-6.3-astra", 10)],
)
def test_prices_follow_the_model_family(model, input_price):
    assert find_price(model).input == input_price


def test_an_unknown_model_is_budgeted_at_the_highest_price():
    assert get_upper_bound_price("local-model") == Price(15, 1.5, 75)
