"""Reads authored messages, file writes, summaries and rewinds from session entries."""

from collections.abc import Iterable, Iterator
from typing import ClassVar

import msgspec
from msgspec import Struct

from threadkeeper.core.threads import (
    BOOKKEEPING,
    COMPACTION_RECORDS,
    MESSAGES,
    TOOL_RESULTS,
    FileWrite,
    Message,
    Role,
    Summary,
    ThreadEvent,
)
from threadkeeper.runtimes.shared.transcripts.branches import BranchTracker
from threadkeeper.runtimes.shared.transcripts.entries import ENTRY_DECODER, ContentBlock, Entry, EntryMessage
from threadkeeper.runtimes.shared.transcripts.event_stream import EventParser
from threadkeeper.runtimes.shared.transcripts.file_writes import PendingWrites, build_file_write
from threadkeeper.runtimes.shared.transcripts.jsonl import decode_record, parse_timestamp
from threadkeeper.runtimes.shared.transcripts.shell_writes import find_patch_writes, find_shell_writes

_FILE_TOOLS = ("write", "edit")
_SHELL_TOOLS = ("bash", "exec", "powershell")
_CATEGORIES_BY_ROLE = {"user": MESSAGES, "assistant": MESSAGES, "toolResult": TOOL_RESULTS, "system": BOOKKEEPING}


class _Edit(Struct, rename="camel"):
    new_text: str = ""


class _Arguments(Struct, rename="camel"):
    path: str = ""
    file_path: str = msgspec.field(default="", name="file_path")
    content: str = ""
    new_text: str = ""
    edits: list[_Edit] = []
    command: str = ""
    workdir: str | None = None
    input: str = ""


class _ResultDetails(Struct, rename="camel"):
    exit_code: int | None = None


_ARGUMENTS_DECODER = msgspec.json.Decoder(_Arguments)
_DETAILS_DECODER = msgspec.json.Decoder(_ResultDetails)


class EntryParserState(Struct):
    directory: str = ""
    branches: BranchTracker = msgspec.field(default_factory=BranchTracker)
    pending_writes: PendingWrites = msgspec.field(default_factory=PendingWrites)


class EntryParser(EventParser[Entry, EntryParserState]):
    """An adapter overrides `parse_prompt` and `parse_reply` to remove what its runtime adds to a message."""

    decoder = ENTRY_DECODER
    state_type = EntryParserState
    auxiliary_fields = frozenset(
        {
            *("cwd", "model", "name", "parentSession", "stopReason", "timestamp"),
            *("tokensAfter", "tokensBefore", "usage"),
        }
    )
    bookkeeping_types: ClassVar[frozenset[str]] = frozenset(
        {
            *("session", "custom", "custom_message", "model_change", "thinking_level_change", "label", "session_info"),
            *("usage", "context_edit", "branch_summary"),
        }
    )

    def classify_record(self, record: Entry) -> str | None:
        if record.type == "message" and record.message:
            return _CATEGORIES_BY_ROLE.get(record.message.role, TOOL_RESULTS)
        if record.type == "compaction":
            return COMPACTION_RECORDS
        return BOOKKEEPING if record.type in self.bookkeeping_types else None

    def parse_record(self, record: Entry, line: int) -> Iterator[ThreadEvent]:
        if record.message and record.message.role == "user":
            yield from self.state.branches.add_prompt(record.id, record.parent_id, line)
        elif record.id and record.type != "session":
            self.state.branches.add_record(record.id, record.parent_id)
        yield from self.parse_content(record, line)

    def parse_content(self, record: Entry, line: int) -> Iterator[ThreadEvent]:
        """Yield the events of `record`, whichever branch it is on."""
        message = record.message
        if record.type == "session":
            self.state.directory = record.cwd
        elif record.type == "compaction":
            yield Summary(line, record.summary)
        elif record.type != "message" or message is None:
            return
        elif message.role == "user":
            yield from self._build_messages(record, line, "user", *self.parse_prompt(message))
        elif message.role == "toolResult":
            details = decode_record(_DETAILS_DECODER, message.details)
            is_failed = message.is_error or bool(details and details.exit_code)
            yield from self.state.pending_writes.complete_call(message.tool_call_id, is_failed=is_failed)
        elif message.is_model_reply:
            for block in message.content if isinstance(message.content, list) else ():
                if block.type == "toolCall":
                    self.state.pending_writes.add_call(block.id, self._find_writes(block, line))
            yield from self._build_messages(record, line, "assistant", self.parse_reply(message), None)

    def parse_prompt(self, message: EntryMessage) -> tuple[str, str | None]:
        """Return the typed text, which is empty if nobody typed any, and its sender if the record names one."""
        return message.text, None

    def parse_reply(self, message: EntryMessage) -> str:
        """Return the text that the user saw."""
        return message.text

    def _build_messages(self, record: Entry, line: int, role: Role, text: str, principal: str | None) -> list[Message]:
        if not (text := text.strip()):
            return []
        timestamp = parse_timestamp(record.timestamp) or self.source.modified_at
        return [Message(id=record.key, line=line, timestamp=timestamp, role=role, text=text, principal=principal)]

    def _find_writes(self, call: ContentBlock, line: int) -> Iterable[FileWrite]:
        if call.name not in (*_FILE_TOOLS, *_SHELL_TOOLS, "apply_patch"):
            return ()
        arguments, directory = decode_record(_ARGUMENTS_DECODER, call.arguments) or _Arguments(), self.state.directory
        if call.name in _SHELL_TOOLS:
            return find_shell_writes(arguments.command, arguments.workdir or directory, line)
        if call.name == "apply_patch":
            return find_patch_writes(arguments.input, directory, line)
        text = arguments.content or arguments.new_text or "\n".join(edit.new_text for edit in arguments.edits)
        path = arguments.path or arguments.file_path
        return [build_file_write(line, path, text, directory)] if path else ()
