"""The block structure of a Markdown text, with character offsets. Line indexes are 0-based."""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, blockquote
from markdown_it.token import Token

type BlockKind = Literal["heading", "paragraph", "header", "row", "code", "comment", "tag", "break"]

EMPTY_COMMENT = "<!-- -->"
"""The conventional separator between two lists."""
LINE_ENDING_PATTERN = re.compile(r"\r\n?|\n")
_FRONT_MATTER_PATTERN = re.compile(
    r"---[ \t]*(?:\r\n?|\n)(?:#[^\r\n]*+\s++){0,20}+(?:[\w-]+:.*?[\r\n])??---[ \t]*(?:\r\n?|\n|\Z)", re.DOTALL
)
_TAG_LINE_PATTERN = re.compile(r"(?:</?[A-Za-z][\w-]*+(?:\s[^<>]*+)?/?>\s*+|(?<=summary>)[^<>]++(?=<))++")
_LEAF_KINDS: dict[str, BlockKind] = {"hr": "break", "comment": "comment", "tag": "tag"}
_INTERRUPTED_RULES = ["paragraph", "blockquote", "list"]
_MAX_NESTING_LEVEL = 24


@dataclass(eq=False)
class ListItem:
    first_line: int
    end_line: int
    """Exclusive. It can include trailing blank lines."""
    marker: str
    """As written, such as `-` or `3.`."""
    parent: ListItem | None
    list_line: int
    """The first line of the enclosing list."""

    @property
    def is_ordered(self) -> bool:
        return self.marker[0].isdigit()


@dataclass(eq=False)
class Block:
    kind: BlockKind
    first_line: int
    end_line: int
    """Exclusive."""
    item: ListItem | None
    """The innermost list item that contains the block."""
    is_quoted: bool
    spans: list[tuple[int, int]] = field(default_factory=list)
    """The offsets of each non-blank line's content, without container markers and surrounding whitespace."""
    level: int = 0
    """The level of a heading."""
    language: str = ""
    """The language of a fence."""


class Document:
    def __init__(self, text: str) -> None:
        self.text = text
        match = _FRONT_MATTER_PATTERN.match(text)
        self.front_matter = match[0] if match else ""
        self.line_starts = [0, *(ending.end() for ending in LINE_ENDING_PATTERN.finditer(text))]
        body = "\n" * len(LINE_ENDING_PATTERN.findall(self.front_matter)) + text[len(self.front_matter) :]
        self.blocks = list(self._build_blocks(_build_parser().parse(body)))

    def get_line_start(self, index: int) -> int:
        """Return the offset of line `index`, or the length of the text if it has no such line."""
        return self.line_starts[index] if index < len(self.line_starts) else len(self.text)

    def get_line(self, index: int) -> str:
        """Return line `index` without its line ending."""
        return self.text[self.get_line_start(index) : self.get_line_start(index + 1)].rstrip("\r\n")

    def get_content(self, block: Block) -> str:
        return " ".join(self.text[start:end] for start, end in block.spans)

    def _build_blocks(self, tokens: list[Token]) -> Iterator[Block]:
        item: ListItem | None = None
        list_lines: list[int] = []
        quote_depth = 0
        for index, token in enumerate(tokens):
            first_line, end_line = token.map or (0, 0)
            match token.type:
                case "bullet_list_open" | "ordered_list_open":
                    list_lines.append(first_line)
                case "bullet_list_close" | "ordered_list_close":
                    list_lines.pop()
                case "list_item_open":
                    item = ListItem(first_line, end_line, token.info + token.markup, item, list_lines[-1])
                case "list_item_close":
                    item = item and item.parent
                case "blockquote_open" | "blockquote_close":
                    quote_depth += token.nesting
                case "paragraph_open" | "heading_open" | "tr_open" | "fence" | "code_block" | "hr" | "comment" | "tag":
                    block = Block("paragraph", first_line, end_line, item, quote_depth > 0)
                    self._fill_block(block, tokens, index)
                    yield block

    def _fill_block(self, block: Block, tokens: list[Token], index: int) -> None:
        token = tokens[index]
        content, content_line = token.content, block.first_line
        if token.type == "tr_open":
            block.kind = "header" if tokens[index - 1].type == "thead_open" else "row"
            content = self.get_line(content_line).lstrip("> \t")
        elif token.type in _LEAF_KINDS:
            block.kind = _LEAF_KINDS[token.type]
        elif token.type in ("fence", "code_block"):
            block.kind = "code"
            block.language = token.info.strip().partition(" ")[0].lower()
            content_line += token.type == "fence"
        else:
            content = tokens[index + 1].content
            if token.type == "heading_open":
                block.kind, block.level = "heading", int(token.tag[1])
        for line_index, line in enumerate(content.split("\n"), start=content_line):
            if span := self._locate_content(line_index, line):
                block.spans.append(span)

    def _locate_content(self, line_index: int, content: str) -> tuple[int, int] | None:
        """Return the offsets of `content` in the source line `line_index`."""
        content = content.strip()
        column = self.get_line(line_index).replace("\0", "\ufffd").rfind(content) if content else -1
        start = self.get_line_start(line_index) + column
        return (start, start + len(content)) if column >= 0 else None


@functools.cache
def _build_parser() -> MarkdownIt:
    # An agent reads the text between tags such as `<rules>`, which CommonMark would treat as one opaque HTML block.
    parser = MarkdownIt("commonmark", {"maxNesting": _MAX_NESTING_LEVEL}).enable("table")
    parser.disable(["html_block", "reference"])
    parser.core.ruler.enableOnly(["normalize", "block"])
    parser.block.ruler.before("heading", "comment", _parse_comment, {"alt": _INTERRUPTED_RULES})
    parser.block.ruler.before("heading", "tag", _parse_tag_line, {"alt": _INTERRUPTED_RULES})
    parser.block.ruler.at("blockquote", _parse_quotation, {"alt": _INTERRUPTED_RULES})
    return parser


def _parse_quotation(state: StateBlock, first_line: int, end_line: int, is_silent: bool) -> bool:
    """Accept a block quote without lazy continuation lines, for which the library's search takes quadratic time."""
    if is_silent:
        return blockquote(state, first_line, end_line, is_silent)
    line = first_line
    while line < end_line and state.src.startswith(">", state.bMarks[line] + state.tShift[line]):
        line += 1
    line_max, state.lineMax = state.lineMax, line
    is_accepted = blockquote(state, first_line, line, is_silent)
    state.lineMax = line_max
    return is_accepted


def _parse_comment(state: StateBlock, first_line: int, end_line: int, is_silent: bool) -> bool:
    """Accept a closed HTML comment that starts a line, unless it is one line and text follows it."""
    start = state.bMarks[first_line] + state.tShift[first_line]
    if state.is_code_block(first_line) or not state.src.startswith("<!--", start):
        return False
    if "last_comment_end" not in state.env:
        state.env["last_comment_end"] = state.src.rfind("-->")
    if start > state.env["last_comment_end"]:
        return False
    closing_index = state.src.find("-->", start)
    if state.src[closing_index + 3 : state.eMarks[first_line]].strip():
        return False
    if not is_silent:
        line_count = state.src.count("\n", start, closing_index) + 1
        _push_token(state, "comment", first_line, min(end_line, first_line + line_count))
    return True


def _parse_tag_line(state: StateBlock, first_line: int, end_line: int, is_silent: bool) -> bool:
    """Accept a line that holds only HTML or XML tags."""
    start = state.bMarks[first_line] + state.tShift[first_line]
    if state.is_code_block(first_line) or not _TAG_LINE_PATTERN.fullmatch(state.src, start, state.eMarks[first_line]):
        return False
    if not is_silent:
        _push_token(state, "tag", first_line, first_line + 1)
    return True


def _push_token(state: StateBlock, token_type: str, first_line: int, end_line: int) -> None:
    token = state.push(token_type, "", 0)
    token.map = [first_line, end_line]
    token.content = state.getLines(first_line, end_line, state.blkIndent, False)
    state.line = end_line
