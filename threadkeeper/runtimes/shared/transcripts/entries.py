"""The session entries that pi and OpenClaw have in common: a header, then records chained by `parentId`."""

from typing import Any

import msgspec
from msgspec import Raw, Struct

from threadkeeper.core.threads import Compaction
from threadkeeper.runtimes.shared.transcripts.jsonl import parse_timestamp

_SYNTHETIC_MODELS = ("delivery-mirror", "gateway-injected")
"""OpenClaw's copies of delivered text, which no model produced."""


class Cost(Struct):
    total: float | None = None


class Usage(Struct, rename="camel"):
    input: int = 0
    """Excludes cached tokens."""
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    total_tokens: int = 0
    cost: Cost | None = None

    @property
    def context_tokens(self) -> int:
        return self.total_tokens or self.input + self.output + self.cache_read + self.cache_write


class ContentBlock(Struct):
    type: str = ""
    text: str = ""
    id: str = ""
    name: str = ""
    arguments: Raw = Raw(b"{}")


class EntryMessage(Struct, rename="camel"):
    role: str = ""
    content: str | list[ContentBlock] | None = None
    model: str | None = None
    usage: Usage | None = None
    stop_reason: str | None = None
    tool_call_id: str = ""
    is_error: bool = False
    details: Raw = Raw(b"{}")
    provenance: dict[str, Any] | None = None
    """In OpenClaw, where a user message came from if no person sent it."""
    metadata: dict[str, Any] | None = msgspec.field(default=None, name="__openclaw")

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "\n".join(block.text for block in self.content if block.type == "text")
        return self.content or ""

    @property
    def is_model_reply(self) -> bool:
        return self.role == "assistant" and self.model not in _SYNTHETIC_MODELS


class Entry(Struct, rename="camel"):
    type: str
    id: str = ""
    parent_id: str | None = None
    timestamp: str | None = None
    cwd: str = ""
    parent_session: str | None = None
    message: EntryMessage | None = None
    summary: str = ""
    tokens_before: int | None = None
    tokens_after: int | None = None
    usage: Usage | None = None
    target_id: str | None = None

    @property
    def key(self) -> str:
        """Equal in every copy of the entry. `id` alone can be as short as 32 bits, which collides across threads."""
        return f"{self.id}@{self.timestamp}"

    @property
    def context_tokens(self) -> int:
        """The size of the context after this entry if it is a model's reply, else 0."""
        message = self.message
        return message.usage.context_tokens if message and message.usage and message.is_model_reply else 0


ENTRY_DECODER = msgspec.json.Decoder(Entry)


def build_compaction(entry: Entry, line: int) -> Compaction:
    usage = entry.usage
    return Compaction(
        id=entry.key,
        line=line,
        timestamp=parse_timestamp(entry.timestamp),
        tokens_before=entry.tokens_before or None,
        tokens_after=entry.tokens_after,
        input_tokens=usage.input + usage.cache_write if usage else None,
        cached_tokens=usage.cache_read if usage else None,
        output_tokens=usage.output if usage else None,
        cost_usd=(usage.cost.total or None) if usage and usage.cost else None,
    )
