"""Reads events from OpenClaw's records, in a file or in a database."""

from collections.abc import Iterator

import msgspec

from threadkeeper.core.principals import UNKNOWN_PRINCIPAL
from threadkeeper.core.threads import (
    BranchChange,
    Checkpoint,
    ContentProfile,
    Restart,
    ThreadEvent,
    ThreadSource,
)
from threadkeeper.runtimes.openclaw.envelopes import extract_typed_text, extract_visible_reply
from threadkeeper.runtimes.openclaw.senders import get_group_principal, get_message_principal, is_generated_session
from threadkeeper.runtimes.openclaw.session_database import DatabaseThread, RowPosition, read_entry
from threadkeeper.runtimes.openclaw.session_files import find_session
from threadkeeper.runtimes.shared.databases import RuntimeDatabase
from threadkeeper.runtimes.shared.transcripts.entries import Entry, EntryMessage
from threadkeeper.runtimes.shared.transcripts.entry_events import EntryParser, EntryParserState
from threadkeeper.runtimes.shared.transcripts.event_stream import CHECKPOINT_BYTES, decode_line
from threadkeeper.runtimes.shared.transcripts.jsonl import Line


class _ParserState(EntryParserState):
    is_generated_turn: bool = False
    summary_lines: list[int] = msgspec.field(default_factory=list)


class _RowCursor(msgspec.Struct, array_like=True):
    position: RowPosition
    profile: ContentProfile
    state: _ParserState


class TranscriptParser(EntryParser):
    state: _ParserState
    state_type = _ParserState
    bookkeeping_types = EntryParser.bookkeeping_types | {"reset", "leaf"}

    def __init__(self, source: ThreadSource, state: _ParserState, session_key: str | None = None) -> None:
        super().__init__(source, state)
        self._session_key = (session_key if source.row_key else find_session(source.path)[0]) or ""

    def parse_content(self, record: Entry, line: int) -> Iterator[ThreadEvent]:
        if record.type == "compaction":
            self.state.summary_lines.append(line)
        elif record.type == "reset":  # What was promised before it stays open, but its summaries are obsolete.
            yield from (BranchChange(number, number) for number in self.state.summary_lines)
            self.state.summary_lines = []
        yield from super().parse_content(record, line)

    def parse_prompt(self, message: EntryMessage) -> tuple[str, str | None]:
        is_typed = (message.provenance or {}).get("kind", "external_user") == "external_user"
        text = extract_typed_text(message.text) if is_typed and not is_generated_session(self._session_key) else ""
        self.state.is_generated_turn = not text and bool(message.text)
        principal = get_message_principal(message.metadata or {})
        if principal is None and get_group_principal(self._session_key):
            principal = UNKNOWN_PRINCIPAL
        return text, principal

    def parse_reply(self, message: EntryMessage) -> str:
        """The reply to a heartbeat or a scheduled prompt does not answer the user's last message."""
        return "" if self.state.is_generated_turn else extract_visible_reply(message.text)


def stream_row_events(source: ThreadSource, cursor: bytes) -> Iterator[ThreadEvent]:
    """Implement `read_events`. The database lists the live branch, so the records' parents are not followed."""
    previous = msgspec.msgpack.decode(cursor, type=_RowCursor) if cursor else None
    with RuntimeDatabase(source.path) as database:
        thread = DatabaseThread(database, source.row_key)
        position = thread.get_start_position(previous.position if previous else None)
        if previous and position is previous.position:
            profile, state = previous.profile, previous.state
        else:
            header = read_entry(thread.rows, 0)
            profile, state = ContentProfile(), _ParserState(directory=header.cwd if header else "")
            if previous:
                yield Restart()
        parser, unsaved_bytes = TranscriptParser(source, state, thread.session_key), 0
        ranges, last_seq = thread.list_live_ranges(position)[::-1], thread.rows.get_last_seq()
        for seq, content in thread.rows.read_records((position.next_seq, last_seq)):
            while ranges and ranges[-1][1] < seq:
                ranges.pop()
            is_live = bool(ranges) and ranges[-1][0] <= seq
            line = Line(seq + 1, content, len(content))
            if record := decode_line(parser, line, profile if is_live else ContentProfile()):
                yield from _parse_row(parser, record, line.number, is_live=is_live)
                if record.type == "reset" and is_live:
                    profile = ContentProfile()
            if (unsaved_bytes := unsaved_bytes + len(content)) >= CHECKPOINT_BYTES:
                unsaved_bytes = 0
                yield _build_checkpoint(thread.get_position(seq + 1), profile, state)
        yield _build_checkpoint(thread.get_position(last_seq + 1), profile, state)


def _parse_row(parser: TranscriptParser, record: Entry, line: int, *, is_live: bool) -> Iterator[ThreadEvent]:
    """Of an abandoned branch only the prompts are reported, so that what they committed to is withdrawn."""
    if is_live:
        yield from parser.parse_content(record, line)
    elif record.message and record.message.role == "user":
        is_generated_turn = parser.state.is_generated_turn
        yield from parser.parse_content(record, line)
        yield BranchChange(line, line)
        parser.state.is_generated_turn = is_generated_turn


def _build_checkpoint(position: RowPosition, profile: ContentProfile, state: _ParserState) -> Checkpoint:
    return Checkpoint(msgspec.msgpack.encode(_RowCursor(position, profile, state)), profile.copy_profile())
