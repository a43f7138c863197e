"""The questions that the Anthropic back end answers. Each method returns None if the local result must stand."""

from collections.abc import Callable, Mapping
from typing import Literal

import msgspec

from threadkeeper.core.config import AnthropicOptions
from threadkeeper.core.redaction import redact_secrets
from threadkeeper.inference.adjudication.client import StructuredClient

MAX_RULE_LENGTH = 600

_DURABILITY_INSTRUCTIONS = """\
You review an excerpt of a conversation between a user and an AI agent. Decide whether it holds a durable item: \
something that should still hold in a new thread next week. Durable: a standing instruction or preference, a \
correction that outlives the task, a project convention, a lasting fact about the user or their environment, or the \
agent's promise about its own future conduct. Not durable: what the product being built should do, a constraint on the \
current task, a question, a joke, pasted text, or the agent's advice to the user.
Set `quote` to the words that decide it, copied exactly from one field. If it is durable, set `rule` to a \
self-contained instruction for the agent, in the user's language, on one line, that keeps every condition and adds \
nothing. Otherwise leave `rule` empty."""
_RULE_PAIR_INSTRUCTIONS = """\
You compare two statements from an AI agent's instruction files. Each can start with its headings in square brackets.
`conflict`: both apply to the same situation and cannot both be followed. `duplicate`: each says what the other says. \
`compatible`: anything else, including another scope or condition, a stated exception, an example, a recap or history.
Set `first_quote` and `second_quote` to the words that decide it, each copied exactly from its own statement."""
_HANDOFF_INSTRUCTIONS = """\
You receive excerpts of a long thread between a user and an AI agent. The agent will continue in a new thread. Write \
`summary` for it, in the user's language and in at most {word_count} words: the goal, what is done, what is open and \
the decisions made. State only what the excerpts state. List in `quotes` the passages that support the summary, \
each copied exactly."""


class DurabilityVerdict(msgspec.Struct, frozen=True):
    quote: str
    is_durable: bool
    rule: str


class RulePairVerdict(msgspec.Struct, frozen=True):
    first_quote: str
    second_quote: str
    relation: Literal["conflict", "duplicate", "compatible"]


class _HandoffSummary(msgspec.Struct, frozen=True):
    quotes: list[str]
    summary: str


class Adjudicator:
    """Construct it only after the opt-in. The SDK is imported for the first request that is not cached."""

    def __init__(
        self, options: AnthropicOptions, report_problem: Callable[[str], None], get_deadline: Callable[[], float | None]
    ) -> None:
        self._client = StructuredClient(options, report_problem, get_deadline)

    def judge_durability(self, user_text: str, agent_text: str) -> DurabilityVerdict | None:
        """Return whether the exchange holds a durable item, and if so a self-contained rule on one line."""

        def is_valid(verdict: DurabilityVerdict, fields: Mapping[str, str]) -> bool:
            has_rule = 0 < len(verdict.rule.strip()) <= MAX_RULE_LENGTH
            is_quoted = any(_contains_quote(text, verdict.quote) for text in fields.values())
            return is_quoted and (has_rule or not verdict.is_durable)

        fields = {"user": user_text, "agent": agent_text}
        verdict = self._client.request_answer(_DURABILITY_INSTRUCTIONS, fields, DurabilityVerdict, is_valid)
        return verdict and msgspec.structs.replace(verdict, rule=" ".join(redact_secrets(verdict.rule).split()))

    def judge_rule_pair(self, first: str, second: str) -> RulePairVerdict | None:
        """Return the relation of two statements, given as their `contextual_text`."""

        def is_valid(verdict: RulePairVerdict, fields: Mapping[str, str]) -> bool:
            return _contains_quote(fields["first"], verdict.first_quote) and _contains_quote(
                fields["second"], verdict.second_quote
            )

        fields = {"first": first, "second": second}
        return self._client.request_answer(_RULE_PAIR_INSTRUCTIONS, fields, RulePairVerdict, is_valid)

    def summarize_progress(self, excerpts: str, max_tokens: int) -> str | None:
        """Return a handoff's account of the work, in about `max_tokens` tokens. The caller enforces the budget."""

        def is_valid(answer: _HandoffSummary, fields: Mapping[str, str]) -> bool:
            is_quoted = all(_contains_quote(fields["excerpts"], quote) for quote in answer.quotes)
            return is_quoted and bool(answer.quotes and answer.summary.strip())

        instructions = _HANDOFF_INSTRUCTIONS.format(word_count=max_tokens // 2)
        answer = self._client.request_answer(
            instructions, {"excerpts": excerpts}, _HandoffSummary, is_valid, max_tokens=2 * max_tokens + 500
        )
        return redact_secrets(answer.summary.strip()) if answer else None


def _contains_quote(source: str, quote: str) -> bool:
    return bool(quote.strip()) and " ".join(quote.split()) in " ".join(source.split())
