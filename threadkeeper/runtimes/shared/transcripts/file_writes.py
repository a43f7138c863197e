"""Builds FileWrite events, and holds them until the tool call's result shows whether they succeeded."""

import os
from collections.abc import Iterable, Iterator

import msgspec

from threadkeeper.core.redaction import redact_secrets
from threadkeeper.core.threads import FileWrite

MAX_PENDING_CALL_COUNT = 64
MAX_PROSE_LENGTH = 20_000
MAX_CODE_LENGTH = 200
PROSE_EXTENSIONS = frozenset({"", ".md", ".mdc", ".markdown", ".txt"})
# Redaction sees more than is kept, so that the cut cannot leave the start of a secret unrecognized.
_REDACTION_MARGIN = 250


def build_file_write(line: int, path: str, text: str, directory: str) -> FileWrite:
    """Resolve `path` against `directory`. Only the start of code is kept, because rules are written as prose."""
    resolved = os.path.normpath(os.path.join(directory, os.path.expanduser(path.replace("\0", ""))))
    max_length = MAX_PROSE_LENGTH if os.path.splitext(resolved)[1].lower() in PROSE_EXTENSIONS else MAX_CODE_LENGTH
    return FileWrite(line=line, path=resolved, text=redact_secrets(text[: max_length + _REDACTION_MARGIN])[:max_length])


class PendingWrites(msgspec.Struct):
    writes_by_call: dict[str, list[FileWrite]] = {}

    def add_call(self, call_id: str, writes: Iterable[FileWrite]) -> None:
        if write_list := list(writes):
            self.writes_by_call[call_id] = write_list
        if len(self.writes_by_call) > MAX_PENDING_CALL_COUNT:
            del self.writes_by_call[next(iter(self.writes_by_call))]

    def complete_call(self, call_id: str, *, is_failed: bool) -> Iterator[FileWrite]:
        for write in self.writes_by_call.pop(call_id, ()):
            yield msgspec.structs.replace(write, is_failed=is_failed)

    def discard_path(self, path: str) -> None:
        """Forget the pending writes of `path`, because another record has reported the result."""
        for writes in self.writes_by_call.values():
            writes[:] = [write for write in writes if write.path != path]
