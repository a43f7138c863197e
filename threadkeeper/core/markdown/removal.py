"""Generates the texts that result from removing one statement, least invasive first."""

import re
from collections.abc import Iterator

from threadkeeper.core.instructions import Statement
from threadkeeper.core.markdown.blocks import EMPTY_COMMENT, Block, Document, ListItem
from threadkeeper.core.markdown.paragraphs import LABEL_PATTERN, parse_paragraph

_GAP_PATTERN = re.compile(r"[^\S\r\n]*(?:(?:\r\n?|\n)[ \t>]*)?")
_BOLD_DELIMITER_PATTERN = re.compile(r"`[^`]*`|(\*\*)")
_LINE_PREFIX_PATTERN = re.compile(r"[ \t>]*")
_CHECKBOX_PATTERN = re.compile(r"(?:\[[ xX]\])?")
_STATUS_COMMENT_PATTERN = re.compile(r"\bstatus ?:")


def generate_removals(document: Document, statement: Statement) -> Iterator[str]:
    index = next(index for index, block in enumerate(document.blocks) if block.first_line + 1 == statement.block_line)
    block, text = document.blocks[index], document.text
    if block.kind != "paragraph":
        yield delete_lines(document, statement.line - 1, statement.end_line, keep_blank_lines=True)
    elif _is_whole_paragraph(text, block, statement):
        yield from _remove_paragraph(document, index)
    else:
        yield from _remove_sentence(document, block, statement)
    # An empty comment keeps the blocks before and after it apart.
    yield text[: statement.start] + EMPTY_COMMENT + text[statement.end :]


def _is_whole_paragraph(text: str, block: Block, statement: Statement) -> bool:
    remainder = text[block.spans[0][0] : statement.start] + text[statement.end : block.spans[-1][1]]
    return _CHECKBOX_PATTERN.fullmatch(remainder.strip()) is not None


def _remove_sentence(document: Document, block: Block, statement: Statement) -> Iterator[str]:
    text, start, end = document.text, statement.start, statement.end
    sentences = parse_paragraph(document, block).sentences
    is_last = end == sentences[-1].end
    if not is_last and (label := LABEL_PATTERN.match(text, start, end)) and label.end() < end:
        start = label.end()
    is_bold_before, is_bold_after = (_is_bold(text[block.spans[0][0] : offset]) for offset in (start, end))
    previous_end = max((min(last, start) for first, last in block.spans if first < start), default=start)
    previous_end = len(text[:previous_end].rstrip(" \t")) if previous_end > block.spans[0][0] else start
    next_start = end if end == block.spans[-1][1] else _skip_gap(text, end)
    ends_line = any(end == last for _, last in block.spans)
    if is_bold_before != is_bold_after and not is_last and start > block.spans[0][0]:
        gap = text[previous_end:start]
        yield text[:previous_end] + ("**" + gap if is_bold_before else gap + "**") + text[next_start:]
    delimiter = "**" if is_bold_before != is_bold_after else ""
    if ends_line and start == statement.start and start > sentences[0].start:
        yield text[:previous_end] + delimiter + text[end:]
    yield text[:start] + delimiter + text[next_start:]


def _skip_gap(text: str, offset: int) -> int:
    match = _GAP_PATTERN.match(text, offset)
    return match.end() if match else offset


def _is_bold(prefix: str) -> bool:
    """Return whether bold text is open at the end of `prefix`."""
    return _BOLD_DELIMITER_PATTERN.findall(prefix).count("**") % 2 == 1


def _remove_paragraph(document: Document, index: int) -> Iterator[str]:
    block = document.blocks[index]
    item = block.item
    first_line = _find_status_comment_line(document, index)
    if item is None or item.first_line != block.first_line:
        yield delete_lines(document, first_line, block.end_line)
        return
    children = [other for other in document.blocks[index + 1 :] if other.first_line < item.end_line]
    if not children:
        yield delete_lines(document, first_line, block.end_line)
        # A numbered list that no longer starts at 1 needs a blank line before it.
        yield _splice_lines(document, first_line, block.end_line, _get_line_ending(document, block.first_line))
    elif children[0].item is item and children[0].kind == "paragraph" and children[0].spans:
        yield document.text[: block.spans[0][0]] + document.text[children[0].spans[0][0] :]
    else:
        yield _promote_children(document, item, children[0].first_line)


def _find_status_comment_line(document: Document, index: int) -> int:
    """Return the first line of the block at `index`, or of the status comment that precedes it and describes it."""
    previous = document.blocks[index - 1]
    is_status = (
        index > 0 and previous.kind == "comment" and _STATUS_COMMENT_PATTERN.search(document.get_content(previous))
    )
    return previous.first_line if is_status else document.blocks[index].first_line


def _promote_children(document: Document, item: ListItem, child_line: int) -> str:
    column = _measure_prefix(document.get_line(item.first_line))
    child_column = _measure_prefix(document.get_line(child_line))
    lines = []
    for index in range(child_line, item.end_line):
        line = document.text[document.get_line_start(index) : document.get_line_start(index + 1)]
        lines.append(line[:column] + line[child_column:] if _measure_prefix(line) >= child_column else line)
    return _splice_lines(document, item.first_line, item.end_line, "".join(lines))


def _measure_prefix(line: str) -> int:
    return len(line) - len(line.lstrip("> \t"))


def delete_lines(document: Document, first_line: int, end_line: int, *, keep_blank_lines: bool = False) -> str:
    """Delete a range of lines, and one adjacent blank line if the range had one, or the file's edge, on both sides."""
    text = document.text
    is_at_end = document.get_line_start(end_line) == len(text)
    is_blank_before = first_line > 0 and _is_blank_line(document, first_line - 1)
    if not keep_blank_lines:
        if is_at_end and is_blank_before:
            first_line -= 1
        elif (is_blank_before or first_line == 0) and _is_blank_line(document, end_line):
            end_line += 1
    result = _splice_lines(document, first_line, end_line, "")
    if is_at_end and not text.endswith(("\n", "\r")):
        return result.removesuffix("\n").removesuffix("\r")
    return result


def _is_blank_line(document: Document, index: int) -> bool:
    return _LINE_PREFIX_PATTERN.fullmatch(document.get_line(index)) is not None


def _get_line_ending(document: Document, index: int) -> str:
    return document.text[
        document.get_line_start(index) + len(document.get_line(index)) : document.get_line_start(index + 1)
    ]


def _splice_lines(document: Document, first_line: int, end_line: int, replacement: str) -> str:
    text = document.text
    return text[: document.get_line_start(first_line)] + replacement + text[document.get_line_start(end_line) :]
