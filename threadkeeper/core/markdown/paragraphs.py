"""Splits a Markdown paragraph into sentences, with offsets into the document."""

import bisect
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from threadkeeper.core.markdown.blocks import Block, Document
from threadkeeper.core.sentences import split_sentences, strip_span

CODE_SPAN = r"(?<![`\\])(?P<ticks>`{1,3})(?!`).{1,500}?(?<!`)(?P=ticks)(?!`)"
LABEL_PATTERN = re.compile(r"\*\*[^*\r\n]{1,60}(?:[:：]\*\*|\*\*[ \t]?[:：])[ \t]*")
"""A bold label that starts a paragraph, such as `**Backend**: `."""

_INLINE_PATTERN = re.compile(
    rf"(?=[`<~])(?:(?P<code>{CODE_SPAN})|(?P<comment><!--(?:(?!<!--).){{0,2000}}?-->)"
    r"|(?P<struck>~~(?=[^\s~]).{1,2000}?~~|<(?:del|s|strike)>[^<]{1,2000}</(?:del|s|strike)>))",
    re.DOTALL,
)
_CHECKBOX_PATTERN = re.compile(r"\[[ xX]\][ \t]+")
_LINK_DEFINITION_PATTERN = re.compile(r"\[[^\]]{1,200}\]:\s*\S+(?:\s+[\"'(].*)?$")
_WORD_CHARACTER_PATTERN = re.compile(r"[^\W_]")
_LINE_START_PATTERN = re.compile(
    r"\*\*[^*]{1,60}(?:[:：]\*\*|\*\*\s?[:：])|[@•·▪●\u2600-\u27bf\U0001f300-\U0001faff]|\d+[、.)）]|[A-Z][\w ]{0,24}: "
)
_OPEN_LINE_END_PATTERN = re.compile(
    r"(?:[,，、(（—–/+&-]|\b(?:a|an|the|and|or|but|of|to|in|on|at|by|for|with|from|as|is|are|be|use|not|than|via|that))$"
)
_WRAPPED_LINE_WIDTH = 60
_CJK_PATTERN = re.compile(r"[\u3000-\u9fff\uff00-\uffef]")


class Sentence(NamedTuple):
    start: int
    end: int
    text: str
    """On one line, without comments and without a struck-through part of a sentence that is otherwise current."""
    is_struck: bool


class Paragraph(NamedTuple):
    sentences: list[Sentence]
    comments: str


def parse_paragraph(document: Document, block: Block) -> Paragraph:
    if not block.spans or _LINK_DEFINITION_PATTERN.match(document.text, *block.spans[0]):
        return Paragraph([], "")
    offset = block.spans[0][0]
    source = _join_lines(document.text, block.spans)
    if block.item and (checkbox := _CHECKBOX_PATTERN.match(source)):
        offset, source = offset + checkbox.end(), source[checkbox.end() :]
    matches = list(_INLINE_PATTERN.finditer(source))
    visible = _INLINE_PATTERN.sub(lambda match: " " * len(match[0]) if match["comment"] else match[0], source)
    masked = _INLINE_PATTERN.sub(_mask_inline_element, source)
    struck_spans = [match.span() for match in matches if match["struck"]]
    sentences = [
        sentence._replace(start=sentence.start + offset, end=sentence.end + offset)
        for span in split_sentences(masked)
        for sentence in _separate_struck_text(visible, span.start, span.end, struck_spans)
        if _WORD_CHARACTER_PATTERN.search(sentence.text)
    ]
    return Paragraph(sentences, " ".join(match[0] for match in matches if match["comment"]))


def _join_lines(text: str, spans: list[tuple[int, int]]) -> str:
    """Return the text of `spans` at unchanged relative offsets. Only a line break that ends a sentence remains."""
    parts = [text[slice(*spans[0])]]
    for (start, end), (next_start, next_end) in itertools.pairwise(spans):
        line, next_line = text[start:end], text[next_start:next_end]
        separator = " " if _is_wrapped_line(line, next_line) else "\n"
        parts += [separator.ljust(next_start - end), next_line]
    return "".join(parts)


def _is_wrapped_line(line: str, next_line: str) -> bool:
    """Return whether a sentence continues on `next_line`. Many authors write one unpunctuated rule per line."""
    if _OPEN_LINE_END_PATTERN.search(line[-8:]):
        return True
    if _LINE_START_PATTERN.match(next_line) or line.endswith(("\\", "<br>")):
        return False
    is_bold_line = line.startswith("**") and line.rstrip(":：").endswith("**")
    if next_line[0].islower() and line.isascii():
        return not line[0].islower() or len(line) >= _WRAPPED_LINE_WIDTH // 2 or next_line.endswith(".")
    return not is_bold_line and len(line) + len(_CJK_PATTERN.findall(line)) >= _WRAPPED_LINE_WIDTH


def _mask_inline_element(match: re.Match[str]) -> str:
    """Return filler of the same length, in which the sentence splitter finds no boundary."""
    if match["struck"] and match[0].endswith((".~~", "。~~")):
        return "x" * (len(match[0]) - 1) + "。"
    return (" " if match["comment"] else "x") * len(match[0])


def _separate_struck_text(text: str, start: int, end: int, struck_spans: list[tuple[int, int]]) -> Iterator[Sentence]:
    """Yield struck text that starts the sentence as a sentence of its own, and then the remainder."""
    spans = struck_spans[bisect.bisect_left(struck_spans, (start,)) : bisect.bisect_left(struck_spans, (end,))]
    kept_parts: list[str] = []
    position = start
    for struck_start, struck_end in spans:
        prefix = text[position:struck_start]
        if not kept_parts and not _WORD_CHARACTER_PATTERN.search(prefix):
            yield from _build_sentences(text, start, struck_end, text[start:struck_end], is_struck=True)
            start = struck_end
        else:
            kept_parts.append(prefix)
        position = struck_end
    remainder = "".join([*kept_parts, text[position:end]])
    if kept_parts and LABEL_PATTERN.fullmatch(remainder.rstrip(".。 ")):
        yield from _build_sentences(text, start, end, text[start:end], is_struck=True)
    else:
        yield from _build_sentences(text, start, end, remainder, is_struck=False)


def _build_sentences(text: str, start: int, end: int, content: str, *, is_struck: bool) -> Iterator[Sentence]:
    for span in strip_span(text, start, end):
        yield Sentence(span.start, span.end, " ".join(content.split()), is_struck)
