"""Finds the positions where a new list item applies to all work, most natural first."""

import re
from collections import Counter
from collections.abc import Iterator

from threadkeeper.core.instructions import Statement
from threadkeeper.core.markdown.blocks import EMPTY_COMMENT, LINE_ENDING_PATTERN, Document, ListItem

_GENERAL_HEADING_PATTERN = re.compile(
    r"[\W\d_]*(?:(?:general|global|project|core|key|important|other|my|user|personal|team|working|standing|agent"
    r"|通用|全局|项目|基本|核心|重要|其他|个人|用户|团队|工作)\s?)*"
    r"(?:rules?|conventions?|guidelines?|instructions?|preferences?|principles?|lessons(?: learned)?|notes?|memory"
    r"|agreements?|general|misc|规则|规范|约定|偏好|原则|要求|注意事项|记忆|备忘|通用|其他)\W*",
    re.IGNORECASE,
)
_REGION_START_PATTERN = re.compile(r"\b(?:begin|start)\b", re.IGNORECASE)
_REGION_END_PATTERN = re.compile(r"\bend\b", re.IGNORECASE)
_ITEM_PREFIX_PATTERN = re.compile(r"( *)(\d*)([-*+.)])([ \t]{1,4})")
_MAX_LIST_CANDIDATE_COUNT = 3


def is_general_heading(heading: str) -> bool:
    """Return whether `heading`, such as `Conventions`, leaves the scope of its section unrestricted."""
    return _GENERAL_HEADING_PATTERN.fullmatch(heading) is not None


def is_general_statement(statement: Statement, document: Document) -> bool:
    """Return whether no heading, lead-in or mark restricts `statement`."""
    return _is_unrestricted(statement, _count_titles(document))


def generate_insertions(document: Document, statements: list[Statement], heading: str) -> Iterator[tuple[str, str]]:
    """Yield the text before and after the wording of a new list item. `heading` is the title of a new section."""
    text = document.text
    endings = Counter(LINE_ENDING_PATTERN.findall(text))
    newline = endings.most_common(1)[0][0] if endings else "\n"
    for item in _find_general_items(document, statements)[:_MAX_LIST_CANDIDATE_COUNT]:
        offset = _find_content_end(document, item.end_line)
        is_loose = item.first_line > item.list_line and not document.get_line(item.first_line - 1).strip()
        yield text[:offset] + newline * (1 + is_loose) + _build_next_prefix(document, item), text[offset:]

    bullets = Counter(block.item.marker for block in document.blocks if block.item and not block.item.is_ordered)
    bullet = f"{bullets.most_common(1)[0][0] if bullets else '-'} "
    if not text.strip():
        yield text.rstrip(" \t") + bullet, newline
    offset = _find_content_end(document, len(document.line_starts))
    yield text[:offset] + newline * 2 + bullet, text[offset:]
    levels = [block.level for block in document.blocks if block.kind == "heading"][_count_titles(document) :]
    for level in dict.fromkeys([min(levels, default=2), 1]):
        yield f"{text[:offset]}{newline * 2}{'#' * level} {heading}{newline * 2}{bullet}", text[offset:]

    # The end of the file is inside an unclosed fence or tag.
    if _count_titles(document) and document.blocks[0].kind == "heading":
        offset = _find_content_end(document, document.blocks[0].end_line)
        yield text[:offset] + newline * 2 + bullet, newline + text[offset:]
    offset = len(document.front_matter)
    yield text[:offset] + bullet, newline * 2 + text[offset:]
    yield text[:offset] + bullet, f"{newline * 2}{EMPTY_COMMENT}{newline * 2}{text[offset:]}"


def _count_titles(document: Document) -> int:
    """Return 1 if the first heading names the whole document, else 0."""
    levels = [block.level for block in document.blocks if block.kind == "heading"]
    return int(levels[:1] == [1] and levels.count(1) == 1 and not _has_text_before_heading(document))


def _has_text_before_heading(document: Document) -> bool:
    first = next(block for block in document.blocks if block.kind == "heading" or block.item is not None)
    return first.kind != "heading"


def _is_unrestricted(statement: Statement, title_count: int) -> bool:
    is_marked = statement.lead_ins or statement.is_obsolete or statement.is_example
    return not is_marked and all(map(is_general_heading, statement.headings[title_count:]))


def _find_general_items(document: Document, statements: list[Statement]) -> list[ListItem]:
    """Return the last item of each unrestricted top-level list, last first. Tools overwrite their marked regions."""
    title_count = _count_titles(document)
    general_lines = {statement.block_line - 1 for statement in statements if _is_unrestricted(statement, title_count)}
    last_items: dict[int, ListItem] = {}
    general_lists = set()
    is_in_region = False
    for block in document.blocks:
        if block.kind == "comment":
            comment = document.get_content(block)
            is_in_region = not _REGION_END_PATTERN.search(comment) and bool(
                is_in_region or _REGION_START_PATTERN.search(comment)
            )
        elif block.item and block.item.parent is None and not block.is_quoted and not is_in_region:
            last_items[block.item.list_line] = block.item
            if block.first_line in general_lines:
                general_lists.add(block.item.list_line)
    return [item for list_line, item in reversed(last_items.items()) if list_line in general_lists]


def _find_content_end(document: Document, end_line: int) -> int:
    """Return the offset of the end of the last non-blank line before `end_line`, without its line ending."""
    index = next((index for index in reversed(range(end_line)) if document.get_line(index).strip()), 0)
    return document.get_line_start(index) + len(document.get_line(index))


def _build_next_prefix(document: Document, item: ListItem) -> str:
    """Return the indentation and the marker of the item that would follow `item`."""
    match = _ITEM_PREFIX_PATTERN.match(document.get_line(item.first_line))
    indentation, number, delimiter, spacing = match.groups() if match else ("", "", "-", " ")
    repeats_number = item.first_line > item.list_line and document.get_line(item.list_line).lstrip().startswith(
        item.marker
    )
    if number and not repeats_number:
        number = str(int(number) + 1)
    return indentation + number + delimiter + spacing
