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
_INCOMPLETE_ESCAPE = re.compile(rb"\\(?:u[0-9a-fA-F]{0,3})?\Z")


class LineCondenser:
    """Receives one line in pieces. Base64 strings lose their content, and very long texts lose their middle."""

    def __init__(self) -> None:
        self.base64_bytes = 0
        self._output = bytearray()
        self._incomplete_escape = b""
        self._is_in_string = False
        self._head = bytearray()
        self._tail: deque[bytes] = deque()
        self._tail_bytes = self._string_bytes = 0

    def add_piece(self, piece: bytes) -> None:
        if self._is_oversized:
            return
        data = masked = self._incomplete_escape + piece
        if b"\\" in data:
            # Every quote that remains delimits a string, and every offset stays the same.
            masked = data.replace(b"\\\\", b"__").replace(b'\\"', b"__")
        escape = _INCOMPLETE_ESCAPE.search(masked, max(len(data) - _MAX_ESCAPE_BYTES, 0))
        end, position = escape.start() if escape else len(data), 0
        self._incomplete_escape = data[end:]
        while (quote := masked.find(b'"', position)) >= 0:
            self._add_segment(data[position:quote])
            if self._is_in_string:
                self._close_string()
            self._output += b'"'
            self._is_in_string, position = not self._is_in_string, quote + 1
        self._add_segment(data[position:end])

    def get_content(self) -> bytes:
        """Return the shortened line, or no bytes if it is invalid or still exceeds MAX_LINE_BYTES."""
        return b"" if self._is_oversized or self._is_in_string else bytes(self._output)

    @property
    def _is_oversized(self) -> bool:
        return len(self._output) > MAX_LINE_BYTES

    def _add_segment(self, segment: bytes) -> None:
        """Segments begin and end between escapes, so any of them can be dropped."""
        if not self._is_in_string:
            self._output += segment
            return
        self._string_bytes += len(segment)
        if len(self._head) < MAX_STRING_EDGE_BYTES:
            self._head += segment
            return
        self._tail.append(segment)
        self._tail_bytes += len(segment)
        while self._tail_bytes - len(self._tail[0]) >= MAX_STRING_EDGE_BYTES:
            self._tail_bytes -= len(self._tail.popleft())

    def _close_string(self) -> None:
        if (
            re.match(BASE64_VALUE, self._head)
            and b" " not in self._head
            and not any(b" " in part for part in self._tail)
        ):
            self.base64_bytes += self._string_bytes
            self._output += self._head[:_KEPT_BASE64_BYTES]
        else:
            is_complete = len(self._head) + self._tail_bytes == self._string_bytes
            self._output += self._head + (b"" if is_complete else b"\\n") + b"".join(self._tail)
        self._head.clear()
        self._tail.clear()
        self._tail_bytes = self._string_bytes = 0
