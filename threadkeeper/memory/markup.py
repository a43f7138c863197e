"""The Markdown form of a note and of a footnote. Text is escaped, so that it can never act as markup or metadata.

- Use pnpm.[^s0123456789] *(review)* <!-- threadkeeper {"id":"n0123456789"} -->
[^s0123456789]: (2027-01-08) Use pnpm. <!-- threadkeeper {"path":"/thread.jsonl","line":7} -->
"""

import re
import time
from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec.structs import replace

from threadkeeper.core.formatting import escape_control_characters
from threadkeeper.core.notes import Note, Source
from threadkeeper.memory.blocks import BULLET_PATTERN, MARKER_PATTERN, compute_id

REFERENCE_PATTERN = re.compile(r"(?<!\\)\[\^(s[0-9a-f]{10})\]")
_SUFFIX_PATTERN = re.compile(rf"(?:\s\*\((review|superseded)\)\*)?\s?{MARKER_PATTERN.pattern}")
_COMMENT_PATTERN = re.compile(r"(?<![\\`])<!--.*?-->", re.DOTALL)
_FOOTNOTE_START_PATTERN = re.compile(r"\[\^[^\]]+\]:\s*(?:\(\d{4}-\d\d-\d\d\))?")
_SPECIAL_PATTERN = re.compile(r"(`[^`<\[\\]+`)|([\\<\[*~`&]|(?<![^\W_])_|_(?![^\W_]))")
_BLOCK_START_PATTERN = re.compile(r"^(?:\d+(?=[.)](?: |$))|(?=[-+#>=|]))")
_ESCAPE_PATTERN = re.compile(r"(`[^`]+`)|\\([!-/:-@\[-`{-~])")
_STRIKETHROUGH_PATTERN = re.compile(r"\s*~~.*~~\W*", re.DOTALL)


def normalize_spacing(text: str) -> str:
    """Return `text` as a note stores it: on one line and without control characters."""
    return escape_control_characters(" ".join(text.split()))


def compute_label(source: Source) -> str:
    return compute_id("s", source.message_id or f"{source.path}:{source.line}", source.quote)


def parse_note(block: str, note_id: str, project: str, sources_by_label: Mapping[str, Source]) -> Note:
    """A block without a valid marker is the user's own text."""
    head, state, fields, tail = _split_item(block)
    body = head + tail
    labels = dict.fromkeys(REFERENCE_PATTERN.findall(body))
    body = _COMMENT_PATTERN.sub("", REFERENCE_PATTERN.sub("", body))
    body = body[bullet.end() :] if (bullet := BULLET_PATTERN.match(body)) else body
    text = _unescape_text(body)
    content = {
        "id": note_id,
        "text": text,
        "project": project,
        "state": "superseded" if _STRIKETHROUGH_PATTERN.fullmatch(body) else state,
        "sources": tuple(sources_by_label[label] for label in labels if label in sources_by_label),
        "is_edited": fields.get("hash") != compute_id("", text),
    }
    try:
        return msgspec.convert(fields | content, Note)
    except msgspec.ValidationError:
        return msgspec.convert(content, Note)


def format_note(note: Note, labels: list[str], block: str | None = None) -> str:
    """Return the block of `note`. With `block`, only its references, state and marker are replaced."""
    head, tail = f"- {_escape_text(note.text)}", "\n"
    if block is not None:
        head, _, _, tail = _split_item(REFERENCE_PATTERN.sub("", block))
    fields = msgspec.to_builtins(replace(note, text="", project="", state="active", sources=(), is_edited=False))
    if not note.is_edited:
        fields["hash"] = compute_id("", note.text)
    references = "".join(f"[^{label}]" for label in labels)
    state = "" if note.state == "active" else f" *({note.state})*"
    # A final backslash would escape the first reference, and `![` would start an image.
    separator = " " if references and head.endswith(("\\", "!")) else ""
    return f"{head}{separator}{references}{state} {_format_marker(fields)}{tail}"


def parse_source(block: str) -> Source | None:
    """Return None for the user's own footnote."""
    head, _, fields, tail = _split_item(block)
    quote = _unescape_text(_FOOTNOTE_START_PATTERN.sub("", head + tail, count=1))
    try:
        return msgspec.convert(fields | {"quote": quote}, Source)
    except msgspec.ValidationError:
        return None


def format_source(source: Source, label: str) -> str:
    marker = _format_marker(msgspec.to_builtins(replace(source, quote="")))
    return f"[^{label}]: ({format_date(source.timestamp)}) {_escape_text(source.quote)} {marker}\n"


def format_date(timestamp: float) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(timestamp))


def _split_item(block: str) -> tuple[str, str, dict[str, Any], str]:
    """Return the text before the marker, the state, the marker's fields and the text after it."""
    match = next(reversed(list(_SUFFIX_PATTERN.finditer(block))), None)
    if match is None:
        return block.removesuffix("\n"), "active", {}, "\n"
    try:
        fields = msgspec.json.decode(match[2], type=dict[str, Any], strict=False)
    except msgspec.DecodeError:
        fields = {}
    return block[: match.start()], match[1] or "active", fields, block[match.end() :]


def _format_marker(fields: dict[str, Any]) -> str:
    encoded = msgspec.json.encode(fields).decode().replace("<", r"\u003c").replace(">", r"\u003e")
    return f"<!-- threadkeeper {encoded.replace('[^', r'[\u005e')} -->"


def _escape_text(text: str) -> str:
    escaped = _SPECIAL_PATTERN.sub(lambda match: match[1] or f"\\{match[2]}", text)
    return _BLOCK_START_PATTERN.sub(r"\g<0>\\", escaped, count=1)


def _unescape_text(markup: str) -> str:
    text = _ESCAPE_PATTERN.sub(lambda match: match[1] or match[2], markup) if "\\" in markup else markup
    return " ".join(text.split())
