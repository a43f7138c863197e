"""Unified diffs of file edits, and the inverse patch that `undo` applies."""

import difflib

from threadkeeper.core.errors import ConflictError
from threadkeeper.core.formatting import Text
from threadkeeper.core.redaction import redact_secrets
from threadkeeper.core.text_files import FileEdit, convert_lone_cr

_NO_NEWLINE_MARKER = "\n\\ No newline at end of file\n"


def format_unified_diff(edit: FileEdit) -> str:
    """Return the diff of `edit` for display, with secrets redacted."""
    lines = difflib.unified_diff(
        _split_display_lines(edit.before),
        _split_display_lines(edit.after),
        "/dev/null" if edit.before is None else edit.path,
        "/dev/null" if edit.after is None else edit.path,
    )
    return "".join(line if line.endswith("\n") else line + _NO_NEWLINE_MARKER for line in lines)


def apply_inverse_patch(edit: FileEdit, current: bytes | None) -> bytes | None:
    """Return `current` without the effect of `edit`. Later edits to other lines are preserved.

    Raise ConflictError if a line that `edit` wrote has changed, or if the position of a removed line is gone.
    """
    if current in (edit.after, edit.before):
        return edit.before
    conflict = ConflictError(
        Text(
            f"{edit.path} was edited at the same lines since this change; revert it by hand",
            f"{edit.path} 的同一位置后来又改过，请手动恢复",
        )
    )
    if current is None or edit.after is None:
        raise conflict
    before_lines, after_lines, lines = (_split_lines(content) for content in (edit.before, edit.after, current))
    positions = _map_line_positions(after_lines, lines)
    opcodes = difflib.SequenceMatcher(None, after_lines, before_lines, autojunk=False).get_opcodes()
    for tag, start, end, before_start, before_end in reversed(opcodes):
        if tag == "equal":
            continue
        restored = before_lines[before_start:before_end]
        span = _locate_lines(positions, start, end) if start < end else _locate_gap(positions, after_lines, start)
        if span is None:
            raise conflict
        if start == end and lines[span.start : span.start + len(restored)] == restored:
            continue  # The user has already put the lines back.
        lines[span] = restored
    return _join_lines(lines, current)


def _split_display_lines(content: bytes | None) -> list[str]:
    text = redact_secrets(convert_lone_cr((content or b"").decode("utf-8-sig", "replace")).replace("\r\n", "\n"))
    *terminated, last = text.split("\n")
    return [f"{line}\n" for line in terminated] + ([last] if last else [])


class _Line(bytes):
    """A line without its terminator, so that an editor's change of line endings is no conflict."""

    terminator = b""


def _split_lines(content: bytes | None) -> list[_Line]:
    lines = []
    for raw_line in (content or b"").removeprefix(b"\xef\xbb\xbf").splitlines(keepends=True):
        line = _Line(raw_line.rstrip(b"\r\n"))
        line.terminator = raw_line[len(line) :]
        lines.append(line)
    return lines


def _join_lines(lines: list[_Line], current: bytes) -> bytes:
    """Join `lines` with the BOM, line endings and final newline of `current`."""
    endings = {line.terminator for line in _split_lines(current)} - {b""}
    default = min(endings, default=b"\n")
    joined = b"".join(line + (line.terminator if line.terminator in endings else default) for line in lines)
    if current and not current.endswith((b"\n", b"\r")):
        joined = joined.removesuffix(b"\n").removesuffix(b"\r")
    return (b"\xef\xbb\xbf" if current.startswith(b"\xef\xbb\xbf") else b"") + joined


def _map_line_positions(old_lines: list[_Line], new_lines: list[_Line]) -> dict[int, int]:
    blocks = difflib.SequenceMatcher(None, old_lines, new_lines, autojunk=False).get_matching_blocks()
    return {block.a + offset: block.b + offset for block in blocks for offset in range(block.size)}


def _locate_lines(positions: dict[int, int], start: int, end: int) -> slice[int, int, None] | None:
    first = positions.get(start)
    if first is None or any(positions.get(index) != first + index - start for index in range(start, end)):
        return None
    return slice(first, first + end - start)


def _locate_gap(positions: dict[int, int], lines: list[_Line], index: int) -> slice[int, int, None] | None:
    """Find the gap before `lines[index]` by a neighbor that is not blank, else by both neighbors."""
    previous, following = positions.get(index - 1), positions.get(index)
    if previous is not None and (lines[index - 1].strip() or following is not None or index == len(lines)):
        return slice(previous + 1, previous + 1)
    if following is not None and (lines[index].strip() or index == 0):
        return slice(following, following)
    return None if lines else slice(0, 0)
