"""`compaction-cost`: a thread that keeps compacting, or that can no longer compact."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from threadkeeper.core.config import Thresholds
from threadkeeper.core.findings import Evidence, Finding
from threadkeeper.core.formatting import Text, format_count, join_sentences
from threadkeeper.core.prices import find_price
from threadkeeper.core.threads import Compaction, Thread
from threadkeeper.detectors.rotation_findings import Details, build_rotation_finding

LOOP_COMPACTION_COUNT = 3
LOOP_SECONDS = 900
"""LOOP_COMPACTION_COUNT automatic compactions within this time are a loop."""
ESTIMATED_DURATION_SECONDS = 110
"""Close to the median of the durations that public transcripts record."""
ESTIMATED_SUMMARY_TOKENS = 4000
MAX_EVIDENCE_COUNT = 3


class CompactionTotals(NamedTuple):
    """The cost of a thread's successful compactions. An estimate replaces each figure that was not recorded."""

    duration_seconds: float
    is_duration_estimated: bool
    tokens: int
    cost_usd: float | None
    is_cost_estimated: bool
    """Applies to `tokens` too."""


def detect_compaction_cost(threads: Sequence[Thread], thresholds: Thresholds, now: float) -> Iterator[Finding]:
    for thread in threads:
        attempts = thread.compactions
        if (
            thread.is_current(now)
            and attempts
            and (len(attempts) >= thresholds.compaction_count or attempts[-1].is_failed)
        ):
            totals = compute_compaction_totals(thread)
            details: Details = {
                "compaction_count": thread.compaction_count,
                "failed_compaction_count": len(attempts) - thread.compaction_count,
                "is_looping": _is_looping(attempts),
                **totals._asdict(),
            }
            sentences = list(_describe_compactions(thread, totals))
            evidence = [_build_compaction_evidence(thread, item) for item in reversed(attempts[-MAX_EVIDENCE_COUNT:])]
            yield build_rotation_finding("compaction-cost", thread, threads, sentences, evidence, details)


def compute_compaction_totals(thread: Thread) -> CompactionTotals:
    compactions = [compaction for compaction in thread.compactions if not compaction.is_failed]
    durations = [item.duration_seconds for item in compactions if item.duration_seconds is not None]
    mean_duration = sum(durations) / len(durations) if durations else ESTIMATED_DURATION_SECONDS
    usages = [_get_usage(thread, compaction) for compaction in compactions]
    price = find_price(thread.model)
    costs = [
        price.compute_cost(*usage) if price and compaction.cost_usd is None else compaction.cost_usd
        for compaction, usage in zip(compactions, usages, strict=True)
    ]
    return CompactionTotals(
        duration_seconds=round(mean_duration * len(compactions), 3),
        is_duration_estimated=len(durations) < len(compactions),
        tokens=sum(map(sum, usages)),
        cost_usd=None if None in costs else round(sum(filter(None, costs)), 6),
        is_cost_estimated=any(compaction.output_tokens is None for compaction in compactions),
    )


def _get_usage(thread: Thread, compaction: Compaction) -> tuple[int, int, int]:
    """Return the uncached, cached and output tokens. Without a record, assume that the whole context was cached."""
    if compaction.output_tokens is None:
        return 0, compaction.tokens_before or thread.context_tokens, ESTIMATED_SUMMARY_TOKENS
    return compaction.input_tokens or 0, compaction.cached_tokens or 0, compaction.output_tokens


def _is_looping(attempts: Sequence[Compaction]) -> bool:
    times = [item.timestamp for item in attempts if not (item.is_manual or item.is_failed)][-LOOP_COMPACTION_COUNT:]
    return len(times) == LOOP_COMPACTION_COUNT and 0 < times[-1] - times[0] <= LOOP_SECONDS


def _describe_compactions(thread: Thread, totals: CompactionTotals) -> Iterator[Text]:
    count, attempts = thread.compaction_count, thread.compactions
    failed_count = len(attempts) - count
    if not count:
        english = f"cannot compact: {format_count(failed_count, 'attempt')} failed."
        yield Text(english, f"无法压缩：已失败 {failed_count} 次。")
        return
    duration, cost = _format_duration(totals.duration_seconds), _format_usage(totals)
    time_note = Text(" (estimated)", "（估算）") if totals.is_duration_estimated else Text("", "")
    cost_note = Text(" (estimated)", "（估算）") if totals.is_cost_estimated else Text("", "")
    yield Text(
        f"was compacted {format_count(count, 'time')}, which took {duration.en}{time_note.en}"
        f" and {cost.en}{cost_note.en}.",
        f"已压缩 {count} 次，共用时 {duration.zh}{time_note.zh}，消耗 {cost.zh}{cost_note.zh}。",
    )
    if latest_failures := list(itertools.takewhile(lambda item: item.is_failed, reversed(attempts))):
        english = f"It cannot compact again: {format_count(len(latest_failures), 'attempt')} failed."
        yield Text(english, f"现在无法再压缩：已连续失败 {len(latest_failures)} 次。")
    elif failed_count:
        yield Text(f"{format_count(failed_count, 'other attempt')} failed.", f"另有 {failed_count} 次压缩失败。")
    if _is_looping(attempts):
        minutes = LOOP_SECONDS // 60
        english = f"It is in a loop: the last {LOOP_COMPACTION_COUNT} came within {minutes} minutes."
        yield Text(english, f"压缩已陷入循环：最近 {LOOP_COMPACTION_COUNT} 次发生在 {minutes} 分钟内。")


def _format_duration(seconds: float) -> Text:
    if seconds < 120:
        return Text(f"{seconds:.0f} s", f"{seconds:.0f} 秒")
    return Text(f"{seconds / 60:.0f} min", f"{seconds / 60:.0f} 分钟")


def _format_usage(totals: CompactionTotals) -> Text:
    if totals.cost_usd is None:
        return Text(f"{totals.tokens:,} tokens", f"{totals.tokens:,} 个 token")
    cost = f"${totals.cost_usd:,.2f}"
    return Text(f"{totals.tokens:,} tokens, {cost} at API prices", f"{totals.tokens:,} 个 token，按 API 价格为 {cost}")


def _build_compaction_evidence(thread: Thread, compaction: Compaction) -> Evidence:
    parts = [Text("Compaction failed", "压缩失败") if compaction.is_failed else Text("Compacted", "已压缩")]
    if tokens := compaction.tokens_before:
        parts.append(Text(f"at {tokens:,} tokens", f"，当时有 {tokens:,} 个 token"))
    if compaction.duration_seconds:
        duration = _format_duration(compaction.duration_seconds)
        parts.append(Text(f"after {duration.en}", f"，用时 {duration.zh}"))
    return Evidence(compaction.path or thread.path, compaction.line, *join_sentences(*parts))
