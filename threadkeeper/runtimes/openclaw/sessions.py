"""What both storage generations say about a session, and the thread header that follows from it."""

from collections.abc import Iterable

import msgspec
from msgspec import Struct

from threadkeeper.core.principals import LOCAL_PRINCIPAL, UNKNOWN_PRINCIPAL
from threadkeeper.core.threads import ThreadHeader
from threadkeeper.runtimes.openclaw.senders import (
    OPERATOR_CHANNEL,
    build_principal,
    get_group_principal,
    get_message_principal,
    is_generated_session,
)
from threadkeeper.runtimes.shared.transcripts.entries import Entry
from threadkeeper.runtimes.shared.transcripts.jsonl import decode_record, parse_timestamp

RUNTIME = "openclaw"
DEFAULT_RESERVE_TOKENS = 20_000
HEADER_RECORD_COUNT = 20
"""How many records after the header are searched for the first sender."""


class _Origin(Struct):
    provider: str | None = None
    sender: str | None = msgspec.field(default=None, name="from")


class _Delivery(Struct):
    origin: _Origin | None = None


class _ContextBudget(Struct, rename="camel"):
    prompt_budget_before_reserve: int | None = None


class Session(Struct, rename="camel"):
    """The entry of one session key, which is OpenClaw's bookmark."""

    session_id: str = ""
    session_file: str | None = None
    status: str | None = None
    chat_type: str | None = None
    spawned_by: str | None = None
    context_tokens: int | None = None
    """The model's context window."""
    context_budget_status: _ContextBudget | None = None
    origin: _Origin | None = None
    delivery: _Delivery | None = None

    @property
    def compaction_threshold(self) -> int | None:
        if self.context_budget_status and self.context_budget_status.prompt_budget_before_reserve:
            return self.context_budget_status.prompt_budget_before_reserve
        window = self.context_tokens
        return max(window - DEFAULT_RESERVE_TOKENS, window // 2) if window else None

    @property
    def last_sender(self) -> str | None:
        origin = self.origin or (self.delivery.origin if self.delivery else None)
        if origin is None or not origin.provider:
            return None
        if origin.provider == OPERATOR_CHANNEL:
            return LOCAL_PRINCIPAL
        sender = (origin.sender or "").removeprefix(f"{origin.provider}:")
        return build_principal(origin.provider, sender) if sender and self.chat_type == "direct" else None


_SESSION_DECODER = msgspec.json.Decoder(Session)


def decode_session(content: bytes | str | msgspec.Raw) -> Session:
    return decode_record(_SESSION_DECODER, content) or Session()


def build_header(
    thread_id: str, entries: Iterable[Entry], session_key: str | None, session: Session, parent_id: str | None
) -> ThreadHeader | None:
    """`entries` start with the session's header. A direct chat belongs to its first sender, and a group to nobody."""
    records = list(entries)
    if not records or (header := records[0]).type != "session":
        return None
    key = session_key or ""
    group = get_group_principal(key) or (UNKNOWN_PRINCIPAL if session.chat_type in ("group", "channel") else None)
    messages = (record.message for record in records if record.message and record.message.role == "user")
    senders = (get_message_principal(message.metadata or {}) for message in messages if not message.provenance)
    sender = None if is_generated_session(key) else next(filter(None, senders), None) or session.last_sender
    return ThreadHeader(
        thread_id=thread_id,
        launch_directory=header.cwd,
        principal=group or sender or UNKNOWN_PRINCIPAL,
        started_at=parse_timestamp(header.timestamp),
        parent_id=(parent_id or "") if ":subagent:" in key else None,
        bookmark_key=session_key,
        is_group=group is not None,
    )
