"""Shortens the strings of a JSON line that is too long to hold in memory, so that its record can still be decoded."""

import re
from collections import deque

MAX_LINE_BYTES = 8_000_000
"""A line up to this size is read whole. A longer one must fit in it after its strings are shortened."""
MAX_STRING_EDGE_BYTES = 1_000_000
"""How much of the start, and of the end, of a text in a longer line is kept."""
MIN_BASE64_BYTES = 1000
BASE64_VALUE = rb"(?:data:[\w/+.-]{1,100};base64,)?[A-Za-z0-9+/=]{%d}" % MIN_BASE64_BYTES
_KEPT_BASE64_BYTES = 64
_MAX_ESCAPE_BYTES = 6
_STRING_CONTENT = rb'(?:[^"\\]++|\\u[0-9a-fA-F]{4}|\\[^u])*+'


class LineCondenser:
    """Receives one line in pieces. Base64 strings lose their content, and very long texts lose their middle."""

    def __init__(self) -> None:
        self.base64_bytes = 0
        self._output = bytearray()
        self._has_failed = False
        self._incomplete_escape = b""
        self._is_in_string = False
        self._head = bytearray()
        self._tail: deque[bytes] = deque()
        self._tail_bytes = self._string_bytes = 0
        self._match_string_content = re.compile(_STRING_CONTENT).match
        self._match_base64 = re.compile(BASE64_VALUE).match

    def add_piece(self, piece: bytes) -> None:
        data, self._incomplete_escape, position = self._incomplete_escape + piece, b"", 0
        while position < len(data) and not self._has_failed:
            consume = self._consume_string if self._is_in_string else self._consume_structure
            position = consume(data, position)
            self._has_failed |= len(self._output) > MAX_LINE_BYTES

    def get_content(self) -> bytes:
        """Return the shortened line, or no bytes if it is invalid or still exceeds MAX_LINE_BYTES."""
        return b"" if self._has_failed or self._is_in_string else bytes(self._output)

    def _consume_structure(self, data: bytes, position: int) -> int:
        quote = data.find(b'"', position)
        self._is_in_string = quote >= 0
        end = quote + 1 or len(data)
        self._output += data[position:end]
        return end

    def _consume_string(self, data: bytes, position: int) -> int:
        quote = data.find(b'"', position)
        end = quote if quote >= 0 else len(data)
        if data.find(b"\\", position, end) >= 0 and (match := self._match_string_content(data, position)):
            end = match.end()
        self._add_segment(data[position:end])
        if data.startswith(b'"', end):
            self._close_string()
            return end + 1
        self._incomplete_escape = data[end:]
        self._has_failed = len(self._incomplete_escape) >= _MAX_ESCAPE_BYTES
        return len(data)

    def _add_segment(self, segment: bytes) -> None:
        """Segments begin and end between escapes, so any of them can be dropped."""
        self._string_bytes += len(segment)
        if len(self._head) < MAX_STRING_EDGE_BYTES:
            self._head += segment
            return
        self._tail.append(segment)
        self._tail_bytes += len(segment)
        while self._tail_bytes - len(self._tail[0]) >= MAX_STRING_EDGE_BYTES:
            self._tail_bytes -= len(self._tail.popleft())

    def _close_string(self) -> None:
        if self._match_base64(self._head) and b" " not in self._head and not any(b" " in part for part in self._tail):
            self.base64_bytes += self._string_bytes
            self._output += self._head[:_KEPT_BASE64_BYTES]
        else:
            is_complete = len(self._head) + self._tail_bytes == self._string_bytes
            self._output += self._head + (b"" if is_complete else b"\\n") + b"".join(self._tail)
        self._output += b'"'
        self._head.clear()
        self._tail.clear()
        self._tail_bytes = self._string_bytes = 0
        self._is_in_string = False
