"""Resumable reading of JSON Lines transcripts, plain or compressed with Zstandard, in bounded memory.

A file is read in blocks of whole lines. A scan for a few records searches each block for byte markers and decodes
only the lines that hold one. A marker is a value such as `"compacted"`, never a key with its value, because writers
differ in spacing. It only selects candidates: the decoded record decides.
"""

import codecs
import contextlib
import functools
import io
import itertools
import os
import re
import stat
import zlib
from collections import deque
from collections.abc import Iterator
from datetime import datetime
from typing import Annotated, Any, BinaryIO, NamedTuple, cast

import msgspec

from threadkeeper.core.errors import UnreadableFileError
from threadkeeper.core.threads import ThreadSource
from threadkeeper.runtimes.shared.transcripts.long_lines import MAX_LINE_BYTES, LineCondenser

BLOCK_BYTES = 256 * 1024
COMPRESSED_BLOCK_BYTES = 4 * 1024 * 1024
"""Larger, because rereading a block of a compressed file decompresses everything before it."""
HEADER_BLOCK_BYTES = 8 * 1024
BUFFER_BYTES = 32 * 1024
FINGERPRINT_BYTES = 4096
LINE_EDGE_BYTES = 1024
"""A record has one large value at most, so in any key order its type is this close to an end of its line."""
COMPRESSED_SUFFIX = ".zst"
_SURROGATE_ESCAPE = r"(?i)\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})"
OBJECT_DECODER = msgspec.json.Decoder(dict[str, Any])
_RAW_OBJECT_DECODER = msgspec.json.Decoder(dict[str, msgspec.Raw])

type Count = Annotated[int, msgspec.Meta(ge=0, le=10**12)]
type Milliseconds = Annotated[float, msgspec.Meta(ge=0, le=1e15)]
"""A record with a figure outside these bounds is unknown, so that no sum can overflow the index."""


class Position(msgspec.Struct, frozen=True, array_like=True):
    """The end of the lines that were read, and what identifies the file up to there."""

    offset: int = 0
    line_count: int = 0
    inode: int = 0
    modified_ns: int = 0
    file_size: int = 0
    checksum: int = 0


class Line(NamedTuple):
    number: int
    content: bytes
    """Shortened if `size_bytes` exceeds MAX_LINE_BYTES, and empty if that was not enough."""
    size_bytes: int
    removed_base64_bytes: int = 0


class Block(NamedTuple):
    """Consecutive whole lines, or one line that was shortened."""

    content: bytes
    first_line: int
    line_edges: bytes
    condensed_line: Line | None = None

    def split_lines(self) -> Iterator[Line]:
        if self.condensed_line:
            yield self.condensed_line
            return
        for number, content in enumerate(io.BytesIO(self.content), self.first_line):
            yield Line(number, content, len(content))

    def has_marker(self, *markers: bytes) -> bool:
        """Return whether any of `markers` is within LINE_EDGE_BYTES of an end of a line."""
        return any(marker in self.line_edges for marker in markers)

    def find_lines(self, *markers: bytes) -> Iterator[Line]:
        """Yield the lines that hold any of `markers`, anywhere."""
        return (line for line in self.split_lines() if any(map(line.content.__contains__, markers)))

    def find_contents_backward(self, *markers: bytes) -> Iterator[bytes]:
        content = self.content
        indices = {marker: content.rfind(marker) for marker in markers}
        while (index := max(indices.values())) >= 0:
            start = content.rfind(b"\n", 0, index) + 1
            yield content[start : content.find(b"\n", index) + 1 or None]
            indices |= {marker: content.rfind(marker, 0, start) for marker in markers if indices[marker] >= start}


class JsonlReader:
    """Reads the lines after `position`. Create it with `open_jsonl`."""

    def __init__(self, path: str, stream: BinaryIO, position: Position | None, block_bytes: int) -> None:
        self._path = path
        self._stream = stream
        self._block_bytes = block_bytes
        self._status = os.fstat(stream.fileno())
        self._block_offsets: list[int] = []
        self._recent_blocks: deque[Block] = deque(maxlen=2)
        self.offset = self.line_count = 0
        self.has_incomplete_line = False
        """The file ends inside a record, which is left for the next read."""
        self.is_resumed = position is not None and self._seek_position(position)
        """False if reading starts over, because there was no position or the file was replaced or truncated."""
        if not self.is_resumed:
            stream.seek(0)

    @property
    def size_bytes(self) -> int:
        """The uncompressed size of the file, once it has been read."""
        return max(self.offset, self._status.st_size)

    def read_blocks(self) -> Iterator[Block]:
        _prevent_heap_trimming()
        while not self.has_incomplete_line and (block := self._read_block()):
            self._recent_blocks.append(block)
            yield block

    def read_lines(self) -> Iterator[Line]:
        for block in self.read_blocks():
            yield from block.split_lines()

    def find_contents_backward(self, *markers: bytes, ages: range | None = None) -> Iterator[bytes]:
        """Yield the lines with any of `markers` that this reader has read, last first.

        `ages` selects blocks, where 0 is the newest. All but the two newest are read again.
        """
        for age in range(len(self._block_offsets)) if ages is None else ages:
            if age < len(self._recent_blocks):
                yield from self._recent_blocks[-1 - age].find_contents_backward(*markers)
                continue
            with open_jsonl(self._path) as reader:
                reader.offset = reader._stream.seek(self._block_offsets[-1 - age])
                block = reader._read_block()
            yield from block.find_contents_backward(*markers) if block else ()

    def get_position(self) -> Position:
        """Return the position after the last block that was read."""
        status = self._status
        checksum = 0 if self._path.endswith(COMPRESSED_SUFFIX) else self._compute_checksum(self.offset)
        return Position(self.offset, self.line_count, status.st_ino, status.st_mtime_ns, status.st_size, checksum)

    def _seek_position(self, position: Position) -> bool:
        status = self._status
        is_compressed = self._path.endswith(COMPRESSED_SUFFIX)
        is_unchanged = (status.st_size, status.st_mtime_ns) == (position.file_size, position.modified_ns)
        is_appended = status.st_size > position.file_size and not is_compressed
        if status.st_ino != position.inode or not (is_unchanged or is_appended):
            return False
        if not is_compressed and self._compute_checksum(position.offset) != position.checksum:
            return False
        self._stream.seek(max(position.offset - 1, 0))
        # A complete record is read even if its newline is not written yet.
        if position.offset and self._stream.read(1) != b"\n" and self._stream.readline(FINGERPRINT_BYTES).strip():
            return False
        self.offset, self.line_count = self._stream.tell(), position.line_count
        return True

    def _compute_checksum(self, offset: int) -> int:
        """Return a checksum of the start of the file and of the bytes before `offset`."""
        stream, length = self._stream, min(offset, FINGERPRINT_BYTES)
        current_offset, checksum = stream.tell(), 0
        for start in (0, offset - length):
            stream.seek(start)
            checksum = zlib.crc32(stream.read(length), checksum)
        stream.seek(current_offset)
        return checksum

    def _read_block(self) -> Block | None:
        content = self._stream.read(self._block_bytes)
        if content and not content.endswith(b"\n"):
            content += self._stream.readline(MAX_LINE_BYTES)
        if content and not content.endswith(b"\n"):
            last_line_start = content.rfind(b"\n") + 1
            if not (self.offset or last_line_start) and b"}\r{" in content:
                raise UnreadableFileError(self._path, "its line endings are CR; convert them to LF")
            is_long = len(content) - last_line_start > MAX_LINE_BYTES
            if is_long and not last_line_start:
                return self._read_long_line(content)
            if is_long or not is_json_object(content[last_line_start:]):
                content = content[:last_line_start]
                self.has_incomplete_line = not is_long
                self._stream.seek(self.offset + last_line_start)
        if not content:
            return None
        line_count, line_edges = _scan_lines(content)
        block = Block(
            content if self.offset else content.removeprefix(codecs.BOM_UTF8), self.line_count + 1, line_edges
        )
        self._advance_position(len(content), line_count)
        return block

    def _read_long_line(self, start: bytes) -> Block | None:
        condenser, size_bytes, piece = LineCondenser(), len(start), b""
        for offset in range(0, len(start), BLOCK_BYTES):
            condenser.add_piece(start[offset : offset + BLOCK_BYTES])
        while not piece.endswith(b"\n") and (piece := self._stream.readline(BLOCK_BYTES)):
            condenser.add_piece(piece)
            size_bytes += len(piece)
        line = Line(self.line_count + 1, condenser.get_content(), size_bytes, condenser.base64_bytes)
        if not piece and not is_json_object(line.content):
            self.has_incomplete_line = True
            return None
        self._advance_position(size_bytes, 1)
        return Block(line.content, line.number, line.content, line)

    def _advance_position(self, size_bytes: int, line_count: int) -> None:
        self._block_offsets.append(self.offset)
        self.offset += size_bytes
        self.line_count += line_count


@contextlib.contextmanager
def open_jsonl(path: str, position: Position | None = None, block_bytes: int = 0) -> Iterator[JsonlReader]:
    if not path.endswith(COMPRESSED_SUFFIX):
        with open(path, "rb", buffering=BUFFER_BYTES) as stream:
            yield JsonlReader(path, stream, position, block_bytes or BLOCK_BYTES)
        return
    from compression import zstd

    try:
        with zstd.open(path) as compressed:
            yield JsonlReader(path, cast(BinaryIO, compressed), position, block_bytes or COMPRESSED_BLOCK_BYTES)
    except (zstd.ZstdError, EOFError) as error:
        raise UnreadableFileError(path, f"invalid Zstandard data ({error})") from error


def read_first_records[T](path: str, decoder: msgspec.json.Decoder[T], max_line_count: int = 1000) -> Iterator[T]:
    """Raise UnreadableFileError if the file has text and none of its first lines is a record."""
    has_text = has_record = False
    with open_jsonl(path, block_bytes=HEADER_BLOCK_BYTES) as reader:
        for line in itertools.islice(reader.read_lines(), max_line_count):
            has_text = has_text or not line.content.isspace()
            if (record := decode_record(decoder, line.content)) is not None:
                has_record = True
                yield record
    if has_text and not has_record:
        raise UnreadableFileError(path, "not a transcript in UTF-8 JSON Lines; restore the file or move it away")


def read_last_records[T](path: str, decoder: msgspec.json.Decoder[T], max_bytes: int = BLOCK_BYTES) -> Iterator[T]:
    """Yield the records that lie wholly within the last `max_bytes` of the plain file `path`, last first."""
    with open(path, "rb") as stream:
        stream.seek(max(os.fstat(stream.fileno()).st_size - max_bytes, 0))
        lines = stream.read(max_bytes).split(b"\n")
    for content in reversed(lines):
        if (record := decode_record(decoder, content)) is not None:
            yield record


def decode_record[T](decoder: msgspec.json.Decoder[T], content: bytes | str | msgspec.Raw) -> T | None:
    """Return None if `content` is invalid or has another shape. Invalid characters become U+FFFD."""
    try:
        return decoder.decode(content)
    except msgspec.ValidationError, RecursionError:
        return None
    except msgspec.DecodeError, UnicodeError:
        text = content if isinstance(content, str) else bytes(content).decode(errors="replace")
    # Truncated tool output holds half of a surrogate pair, and a crash can leave NUL bytes before a record.
    repaired = re.sub(_SURROGATE_ESCAPE, lambda match: "\ufffd" if match[1] else match[0], text.lstrip("\0\ufeff"))
    try:
        return decoder.decode(repaired)
    except msgspec.DecodeError, RecursionError:
        return None


def is_json_object(content: bytes) -> bool:
    return decode_record(_RAW_OBJECT_DECODER, content) is not None


def parse_timestamp(value: str | None) -> float:
    """Return the Unix time of an ISO 8601 `value`, or 0 if it is missing or invalid."""
    try:
        return datetime.fromisoformat(value or "").timestamp()
    except ValueError, OverflowError, OSError:
        return 0.0


def build_file_source(runtime: str, path: str) -> ThreadSource | None:
    """Return None if `path` does not exist or is not a regular file."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    if not stat.S_ISREG(status.st_mode):
        return None
    signature = f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}"
    return ThreadSource(runtime, path, status.st_size, status.st_mtime, signature)


@functools.cache
def _prevent_heap_trimming() -> None:
    """Freeing one large allocation raises glibc's trim threshold. Without it, page faults take a quarter of a scan."""
    bytes(MAX_LINE_BYTES)


def _scan_lines(content: bytes) -> tuple[int, bytes]:
    """Return the number of lines in `content`, and `content` without the middle of each long line."""
    # On lines of several kilobytes, repeated `find` is ten times as fast as `bytes.count`.
    line_count = start = kept_start = 0
    view, parts, find = memoryview(content), [], content.find
    while end := find(b"\n", start) + 1:
        if end - start > 2 * LINE_EDGE_BYTES:
            parts.append(view[kept_start : start + LINE_EDGE_BYTES])
            kept_start = end - LINE_EDGE_BYTES
        line_count += 1
        start = end
    return line_count + (start < len(content)), b"".join([*parts, view[kept_start:]])
