"""Split English and Chinese text into sentences, with offsets."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_SENTENCE_END_PATTERN = re.compile(
    r"(?=[。！？.!?\n`])(?:"  # This spares most positions the lookbehinds.
    r"[。！？]+[”’」』）)*]*"
    r"|(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\b[DM]r)(?<!\bMs)(?<!\bMrs)(?<!\bProf)"
    r"(?<!^\d)(?<!^\d\d)(?<!^[ \t]\d)(?<![:：;；][ \t]\d)"
    r"(?<![.!?])(?!(?<=\d)\. [A-Z]\w{2,8} 20\d\d\b)"  # A German date: 15. Juni 2026
    r"(?!(?<=\b(?:Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sep|Oct|Nov|Dec))\. \d|(?<=\bSept)\. \d)[.!?]+[\"'”’)*]*(?=\s)"
    r"|(?<=[\u4e00-\u9fff])[!?]+"
    r"|\n"
    r"|(?P<code>`[^`\n]{1,200}`))",
    re.MULTILINE,
)


class TextSpan(NamedTuple):
    """A part of a source text: `text` equals `source[start:end]`."""

    text: str
    start: int
    end: int


def split_sentences(text: str, start: int = 0, end: int | None = None) -> list[TextSpan]:
    """Return the sentences of `text[start:end]` without surrounding whitespace, with offsets into `text`.

    A line break ends a sentence, so replace soft line breaks with spaces first. Inline code is never split.
    """
    end = len(text) if end is None else end
    boundaries = [match.end() for match in _SENTENCE_END_PATTERN.finditer(text, start, end) if not match["code"]]
    bounds = zip([start, *boundaries], [*boundaries, end], strict=True)
    return [sentence for bound in bounds for sentence in strip_span(text, *bound)]


def strip_span(text: str, start: int, end: int) -> Iterator[TextSpan]:
    """Yield `text[start:end]` without surrounding whitespace, unless it is blank."""
    span = text[start:end]
    if stripped := span.strip():
        start += len(span) - len(span.lstrip())
        yield TextSpan(stripped, start, start + len(stripped))
