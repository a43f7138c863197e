"""What the findings that propose a rotation share: their identity, and what a new thread would save."""

from collections.abc import Sequence

from threadkeeper.core.config import Budgets
from threadkeeper.core.findings import Evidence, Finding, FindingKind, RotateThread, Severity, compute_short_id
from threadkeeper.core.formatting import Text, join_sentences
from threadkeeper.core.prices import find_price
from threadkeeper.core.threads import Thread

type Details = dict[str, str | int | float | bool | None]

MIN_SAVED_TOKENS = 1000
SHORT_ID_LENGTH = 8
_UNTRUSTED_ADVICE = Text(
    "Start a new thread. `rotate` does that for an agent's own threads, and this one is a copy.",
    "请换一个新线程。`rotate` 只能处理智能体自己的线程，而这个线程是副本。",
)


def compute_rotation_finding_id(kind: FindingKind, thread: Thread) -> str:
    return compute_short_id(kind, thread.runtime, thread.id)


def build_rotation_finding(
    kind: FindingKind,
    thread: Thread,
    threads: Sequence[Thread],
    sentences: list[Text],
    evidence: Sequence[Evidence],
    details: Details,
    severity: Severity = "warning",
) -> Finding:
    """`sentences` continue the thread's name. They and `evidence` hold figures only, never a transcript's text."""
    saved_tokens = _estimate_saved_tokens(thread, threads)
    price = find_price(thread.model)
    saved_usd = price.compute_cost(0, saved_tokens, 0) if price else None
    if saved_tokens >= MIN_SAVED_TOKENS:
        cost = (
            Text(f" (${saved_usd:.2f})", f"（${saved_usd:.2f}）") if saved_usd and saved_usd >= 0.01 else Text("", "")
        )
        english = f"A new thread would save about {saved_tokens:,} tokens{cost.en} per turn."
        sentences = [*sentences, Text(english, f"换新线程后，每轮约可节省 {saved_tokens:,} 个 token{cost.zh}。")]
    # The ID of an untrusted thread is the repository's text, which a notification must not relay.
    name = f" {thread.id[:SHORT_ID_LENGTH]}" if thread.is_trusted else ""
    body = join_sentences(*sentences)
    return Finding(
        id=compute_rotation_finding_id(kind, thread),
        kind=kind,
        severity=severity,
        workspace=thread.workspace,
        message=Text(
            f"The {thread.runtime} thread{name} {body.en}", f"{thread.runtime} 线程{name}{name and ' '}{body.zh}"
        ),
        evidence=tuple(evidence),
        fix=RotateThread(runtime=thread.runtime, thread_id=thread.id) if thread.is_trusted else None,
        advice=None if thread.is_trusted else _UNTRUSTED_ADVICE,
        principal=thread.principal,
        thread_ids=(thread.id,),
        is_trusted=thread.is_trusted,
        occurred_at=thread.updated_at,
        details={**details, "saved_tokens_per_turn": saved_tokens, "saved_usd_per_turn": saved_usd},
    )


def _estimate_saved_tokens(thread: Thread, threads: Sequence[Thread]) -> int:
    """A fork starts with its parent's context, so the usual start of the runtime's threads caps the baseline."""
    starts = sorted(
        filter(None, (other.initial_context_tokens for other in threads if other.runtime == thread.runtime))
    )
    baseline = min(thread.initial_context_tokens, starts[(len(starts) - 1) // 2]) if starts else 0
    return max(round(thread.context_tokens - baseline - Budgets().handoff_tokens, -3), 0)
