"""Finds text in an archive, in bounded memory whatever the length of its lines."""

import itertools
import json
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from threadkeeper.core.redaction import redact_secrets
from threadkeeper.storage.archives import Archive, read_archived_file

WINDOW_BYTES = 8192
"""The context that is redacted before an excerpt is cut from it, so that the cut cannot split a secret."""
EXCERPT_MARGIN = 120
_JSON_ESCAPES = r'(?:\\(?:u[0-9a-fA-F]{4}|["\\/bfnrt]))+'
_STRING_BOUNDARY = r'(?<!\\)"(?:[:,]|[]}]+,?)[\[{]*"?'


class ArchiveMatch(NamedTuple):
    archive_id: str
    path: str
    line: int
    quote: str


def search_archive(archive: Archive, query: str) -> Iterator[ArchiveMatch]:
    """Yield the redacted excerpts that contain `query`, ignoring ASCII case. A repeated excerpt is yielded once."""
    encodings = (json.dumps(query, ensure_ascii=False)[1:-1], json.dumps(query)[1:-1], query)
    needles = {text.encode(errors="replace").lower() for text in encodings}
    seen_hashes = set()
    for file in archive.files:
        for line, window in find_windows(read_archived_file(archive, file), needles):
            if (quote := _build_excerpt(window, query)) and hash(quote) not in seen_hashes:
                seen_hashes.add(hash(quote))
                yield ArchiveMatch(archive.id, file.original_path or file.name, line, quote)


def find_windows(chunks: Iterable[bytes], needles: set[bytes]) -> Iterator[tuple[int, bytes]]:
    """Yield the number of each line that contains one of `needles`, with the bytes around its first match."""
    buffer, first_line, last_match_line, searched_length = b"", 1, 0, 0
    margin = WINDOW_BYTES + max(map(len, needles))
    for chunk in itertools.chain(chunks, [b""]):
        buffer += chunk
        # A match near the end waits for the context in the next chunk.
        end = max(len(buffer) - margin, searched_length) if chunk else len(buffer)
        lowercase, line, counted_length = buffer.lower(), first_line, 0
        starts = sorted(match.start() for needle in needles for match in re.finditer(re.escape(needle), lowercase))
        for start in (start for start in starts if searched_length <= start < end):
            line, counted_length = line + buffer.count(b"\n", counted_length, start), start
            if line != last_match_line:
                last_match_line = line
                before = buffer[max(start - WINDOW_BYTES, 0) : start].rpartition(b"\n")[2]
                yield line, before + buffer[start : start + margin].partition(b"\n")[0]
        discarded_length = max(end - WINDOW_BYTES, 0)
        first_line += buffer.count(b"\n", 0, discarded_length)
        buffer, searched_length = buffer[discarded_length:], end - discarded_length


def _build_excerpt(window: bytes, query: str) -> str:
    """Return the text around `query` inside its JSON string, or nothing if `query` is part of a secret."""
    for segment in re.split(_STRING_BOUNDARY, redact_secrets(window.decode(errors="ignore"))):
        unescaped = re.sub(_JSON_ESCAPES, lambda match: json.loads(f'"{match[0]}"'), segment)
        text = redact_secrets(unescaped.encode(errors="replace").decode())
        if match := re.search(re.escape(query), text, re.IGNORECASE):
            return " ".join(text[max(match.start() - EXCERPT_MARGIN, 0) : match.end() + EXCERPT_MARGIN].split())
    return ""
