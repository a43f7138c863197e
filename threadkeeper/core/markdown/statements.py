"""Parses an instruction file into statements that keep their location and context."""

import bisect
import re
from collections.abc import Iterator
from typing import NamedTuple

from threadkeeper.core.instructions import InstructionFile, Statement, StatementForm
from threadkeeper.core.markdown import marks
from threadkeeper.core.markdown.blocks import EMPTY_COMMENT, Block, Document, ListItem
from threadkeeper.core.markdown.paragraphs import LABEL_PATTERN, Sentence, parse_paragraph

_COMMAND_LANGUAGES = frozenset(
    {"", "sh", "bash", "shell", "zsh", "fish", "console", "terminal", "powershell", "pwsh", "ps1", "cmd", "bat"}
)
_COMMAND_PATTERN = re.compile(r"(?:\$ +)?(?=[A-Za-z_]|\.{1,2}[/\\]|~/)")
_BOLD_TITLE_PATTERN = re.compile(r"\W{0,4}(\*\*|__)[^*]{1,80}(?<![.!。！])\1")
_TAG_PATTERN = re.compile(r"<(/?)([A-Za-z][\w-]*)([^<>]*?)(/?)>")
_COMMENT_PATTERN = re.compile(r"<!--.{0,500}?-->")
_VOID_TAGS = frozenset({"br", "hr", "img", "input", "source", "summary"})
_LAYOUT_TAGS = frozenset({"div", "p", "a", "b", "center", "picture", "span", "table", "tr", "td", "details"})
_MAX_TITLE_LENGTH = 200
_MAX_SHORT_TITLE_BYTES = 26
_MAX_TAG_DEPTH = 8


class _Title(NamedTuple):
    """A heading, a lead-in or an enclosing tag, with the marks that the statements below it inherit."""

    text: str
    is_obsolete: bool
    is_example: bool


def parse_statements(file: InstructionFile) -> list[Statement]:
    """Return the statements of `file` in source order.

    Front matter, headings and HTML comments yield none. A code block yields each command as an example.
    """
    return read_statements(Document(file.text), file)


def read_statements(document: Document, file: InstructionFile) -> list[Statement]:
    """Return the statements of `document`, which is the parsed text of `file`."""
    return list(_StatementReader(document, file).read_statements())


class _StatementReader:
    def __init__(self, document: Document, file: InstructionFile) -> None:
        self._document = document
        self._file = file
        self._is_obsolete_file = marks.has_obsolete_status(document.front_matter)
        self._headings: dict[int, _Title] = {}
        self._tags: list[tuple[str, _Title]] = []
        self._lead_ins: dict[ListItem | None, _Title] = {}
        """For each container, the paragraph that introduces the blocks that follow it."""
        self._introduced_block: Block | None = None
        """A paragraph ends the scope of a lead-in, unless it directly follows a title."""
        self._table_header: _Title | None = None
        self._comment = ""
        """The comment that precedes the current block."""

    def read_statements(self) -> Iterator[Statement]:
        blocks = self._document.blocks
        for index, block in enumerate(blocks):
            content = self._document.get_content(block)
            match block.kind:
                case "comment" if content != EMPTY_COMMENT:
                    self._comment = content
                    continue
                case "heading":
                    self._enter_section(block.level, content)
                case "break" | "comment":
                    self._lead_ins.pop(block.item, None)
                case "tag":
                    self._update_tags(content)
                case "header":
                    self._table_header = _build_title(content.strip("| "))
                case "row":
                    yield from self._read_row(block, content)
                case "code":
                    yield from self._read_commands(block)
                case "paragraph":
                    yield from self._read_paragraph(block, blocks[index + 1 : index + 3])
            self._comment = ""

    def _enter_section(self, level: int, content: str) -> None:
        self._headings = {outer: title for outer, title in self._headings.items() if outer < level}
        comments = " ".join([self._comment, *_COMMENT_PATTERN.findall(content)]).strip()
        self._headings[level] = _build_title(_COMMENT_PATTERN.sub("", content), marks.has_obsolete_status(comments))
        self._lead_ins.clear()

    def _update_tags(self, content: str) -> None:
        self._lead_ins.clear()
        for is_closing, name, attributes, is_empty in _TAG_PATTERN.findall(content):
            if is_closing and name in (names := [open_name for open_name, _ in self._tags]):
                del self._tags[len(names) - 1 - names[::-1].index(name) :]
            elif not (is_closing or is_empty or name in _VOID_TAGS) and len(self._tags) < _MAX_TAG_DEPTH:
                label = "" if name in _LAYOUT_TAGS else name.replace("_", " ") + attributes
                self._tags.append((name, _build_title(label)))
        if "<summary" in content and self._tags:
            self._tags[-1] = (self._tags[-1][0], _build_title(_TAG_PATTERN.sub("", content)))

    def _read_row(self, block: Block, content: str) -> Iterator[Statement]:
        if any(character.isalnum() for character in content):
            sentence = Sentence(*block.spans[0], " ".join(content.split()), content.lstrip("| ").startswith("~~"))
            lead_ins = [*self._collect_lead_ins(block.item), *filter(None, [self._table_header])]
            yield self._build_statement(block, sentence, "row", lead_ins, " ".join(_COMMENT_PATTERN.findall(content)))

    def _read_commands(self, block: Block) -> Iterator[Statement]:
        lead_ins = self._collect_lead_ins(block.item)
        for start, end in block.spans if block.language in _COMMAND_LANGUAGES else ():
            if prompt := _COMMAND_PATTERN.match(self._document.text, start, end):
                text = " ".join(self._document.text[prompt.end() : end].split())
                yield self._build_statement(block, Sentence(start, end, text, False), "command", lead_ins, "")
        if block.item is None:
            self._lead_ins.pop(None, None)

    def _read_paragraph(self, block: Block, following_blocks: list[Block]) -> Iterator[Statement]:
        sentences, comments = parse_paragraph(self._document, block)
        if not sentences:
            return
        comments = f"{self._comment} {comments}".strip()
        item = block.item
        inherited = self._lead_ins.pop(item, None)
        lead_ins = self._collect_lead_ins(item)
        if inherited and self._introduced_block is block:
            lead_ins.append(inherited)
        next_block = next((other for other in following_blocks if other.kind != "comment"), None)
        has_children = item is not None and next_block is not None and _is_inside_item(next_block, item)
        form: StatementForm = "paragraph" if item is None else "step" if item.is_ordered else "item"
        labels: list[_Title] = []
        if item and len(sentences) == 2 and marks.is_obsolete_notice(sentences[1].text):
            sentences = [sentence._replace(is_struck=True) for sentence in sentences]
        for index, sentence in enumerate(sentences):
            is_title = _is_title(sentence.text)
            is_lead_in = has_children if item and index == len(sentences) - 1 else is_title
            yield self._build_statement(block, sentence, form, [*lead_ins, *labels], comments, is_lead_in)
            if is_title:
                labels = [_build_title(sentence.text)]
            elif index == 0 and (label := _find_label(sentence)):
                labels = [label]
        last = sentences[-1]
        is_obsolete = last.is_struck or marks.has_obsolete_status(comments) or marks.has_obsolete_mark(last.text)
        introduces_history = item is None and not last.is_struck and marks.is_obsolete_title(last.text)
        if has_children or _is_title(last.text) or introduces_history:
            title = self._lead_ins[item] = _build_title(last.text, is_obsolete)
            is_quotation = next_block is not None and next_block.is_quoted and not block.is_quoted
            if _is_title(last.text) and (is_quotation or title.is_example or _is_short_bold_title(last.text)):
                self._introduced_block = next_block

    def _collect_lead_ins(self, item: ListItem | None) -> list[_Title]:
        containers = [item]
        while item is not None:
            containers.append(item := item.parent)
        tags = [title for _, title in self._tags if title.text]
        return tags + [self._lead_ins[container] for container in reversed(containers) if container in self._lead_ins]

    def _build_statement(
        self,
        block: Block,
        sentence: Sentence,
        form: StatementForm,
        lead_ins: list[_Title],
        comments: str,
        is_lead_in: bool = False,
    ) -> Statement:
        file, line_starts = self._file, self._document.line_starts
        line, end_line = (bisect.bisect_right(line_starts, offset) for offset in (sentence.start, sentence.end - 1))
        titles = [*self._headings.values(), *lead_ins]
        is_marked_obsolete = sentence.is_struck or marks.has_obsolete_mark(sentence.text)
        inherits_obsolete = self._is_obsolete_file or any(title.is_obsolete for title in titles)
        return Statement(
            path=file.path,
            line=line,
            end_line=end_line,
            start=sentence.start,
            end=sentence.end,
            text=sentence.text,
            headings=tuple(title.text for title in self._headings.values() if title.text),
            lead_ins=tuple(title.text for title in lead_ins),
            form=form,
            block_line=block.first_line + 1,
            comment=comments[:_MAX_TITLE_LENGTH],
            is_lead_in=is_lead_in,
            is_obsolete=is_marked_obsolete or inherits_obsolete or marks.has_obsolete_status(comments),
            is_example=form == "command"
            or marks.has_example_mark(sentence.text)
            or any(title.is_example for title in titles),
            is_loaded=not any(first <= end_line and line <= last for first, last in file.unloaded_ranges),
            layer=file.layer,
            runtimes=file.runtimes,
            path_scopes=file.path_scopes,
        )


def normalize_title(text: str) -> str:
    """Return a heading or a lead-in as a statement's context holds it."""
    return " ".join(text.replace("**", "").split()).rstrip(":： ")[:_MAX_TITLE_LENGTH]


def _build_title(text: str, is_obsolete: bool = False) -> _Title:
    title = normalize_title(text)
    return _Title(title, is_obsolete or marks.is_obsolete_title(title), marks.is_example_title(title))


def _is_title(sentence: str) -> bool:
    return sentence.rstrip("*_").endswith((":", "：")) or _BOLD_TITLE_PATTERN.fullmatch(sentence) is not None


def _is_short_bold_title(sentence: str) -> bool:
    """A longer bold line, such as `**Never commit secrets**`, is a rule that says nothing about the next paragraph."""
    return sentence.startswith("**") and sentence.count(" ") <= 1 and len(sentence.encode()) <= _MAX_SHORT_TITLE_BYTES


def _find_label(sentence: Sentence) -> _Title | None:
    """Return the label of a paragraph's first sentence, which also applies to its other sentences."""
    label = LABEL_PATTERN.match(sentence.text)
    return _build_title(label[0]) if label else None


def _is_inside_item(block: Block, item: ListItem) -> bool:
    """Return whether `block` is a nested list, table or code block of `item`."""
    return block.first_line < item.end_line and (block.item is not item or block.kind != "paragraph")
