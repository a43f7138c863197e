"""Recover the labelled statements of public instruction files from their line numbers."""

import re
from typing import NamedTuple

_HEADING = re.compile(r" {0,3}(#{1,6})\s+(.*)")
_LIST_MARKER = re.compile(r"(?:[-*+]|\d+[.)])\s+(?:\[[ xX]\]\s+)?")
_FENCE = re.compile(r"\s*(?:`{3,}[^`]*|~{3,}.*)$")
_HEADING_COUNT = 2


class Statement(NamedTuple):
    """A paragraph, list item or table row. `context` holds its nearest headings and its lead-in, outermost first."""

    context: tuple[str, ...]
    text: str

    def format_with_context(self) -> str:
        """Return the statement as `[Heading › Lead-in] text`, or as bare text if it has no context."""
        return f"[{' › '.join(self.context)}] {self.text}" if self.context else self.text


def parse_statement(lines: list[str], line_number: int) -> Statement:
    """Return the statement that starts at the 1-based `line_number` of `lines`."""
    index = line_number - 1
    context = [*_find_headings(lines[:index])[-_HEADING_COUNT:], _find_lead_in(lines, index)]
    parts = [lines[index]]
    for line in lines[index + 1 :]:
        if _starts_block(line):
            break
        parts.append(line)
    return Statement(tuple(filter(None, context)), " ".join(map(_remove_markup, parts)))


def find_list_item_line_numbers(lines: list[str]) -> list[int]:
    """Return the 1-based line number of each list item outside fenced code."""
    return [number for number, line in enumerate(_blank_fenced_code(lines), start=1) if _is_list_item(line)]


def _blank_fenced_code(lines: list[str]) -> list[str]:
    result = []
    is_fenced = False
    for line in lines:
        is_fenced ^= bool(_FENCE.match(line))
        result.append("" if is_fenced else line)
    return result


def _find_headings(lines: list[str]) -> list[str]:
    titles: dict[int, str] = {}
    for match in filter(None, map(_HEADING.match, _blank_fenced_code(lines))):
        level = len(match[1])
        titles = {outer_level: title for outer_level, title in titles.items() if outer_level < level}
        titles[level] = _remove_markup(match[2]).rstrip(":：")
    return list(titles.values())


def _find_lead_in(lines: list[str], index: int) -> str:
    """Return the parent item of the list item at `index`, or the line with a final colon that introduces its list."""
    if not _is_list_item(lines[index]):
        return ""
    indent = _get_indent(lines[index])
    for line in reversed(lines[:index]):
        is_sibling_or_child = _get_indent(line) > indent or (_get_indent(line) == indent and _is_list_item(line))
        if not line.strip() or is_sibling_or_child:
            continue
        text = _remove_markup(line)
        is_bold_title = line.strip().startswith("**") and line.strip().endswith("**")
        is_lead_in = _is_list_item(line) or is_bold_title or text.endswith((":", "："))
        return text.rstrip(":：") if is_lead_in and not _HEADING.match(line) else ""
    return ""


def _starts_block(line: str) -> bool:
    content = line.lstrip("> \t")
    return not content or _is_list_item(content) or content.startswith(("#", "|", "```", "~~~", "---", "<", "**"))


def _is_list_item(line: str) -> bool:
    return bool(_LIST_MARKER.match(line.lstrip()))


def _get_indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _remove_markup(line: str) -> str:
    text = line.strip().removeprefix("> ")
    marker = _LIST_MARKER.match(text)
    return re.sub(r"\*\*(?=\S)([^*]+)\*\*", r"\1", text[marker.end() if marker else 0 :])
