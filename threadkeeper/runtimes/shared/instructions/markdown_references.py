"""Finds imports and links in Markdown without a Markdown parser, whose import would dominate a cached check."""

import itertools
import re
from collections.abc import Iterator

MAX_REFERENCES = 2_000

_FENCE = r"^[ \t>]*(?P<fence>`{3,}+(?![^\n]*`)|~{3,}+).*?(?:^[ \t>]*(?P=fence)|\Z)"
_CODE_OR_COMMENT = re.compile(rf"{_FENCE}|<!--.*?(?:-->|\Z)|``[^\n]*?``|`[^`\n]*`", re.DOTALL | re.MULTILINE)
_IMPORT = re.compile(r"(?<![^\s*\[>])@((?:\\ |[^\s\\*\]#]){1,500})")
_LINK = re.compile(r"\]\(<?([^()<>#:\n]+\.md)(?:#[^()\n]*)?>?\)")


def find_imports(text: str) -> Iterator[tuple[int, str]]:
    """Yield the line and the target of each `@path` outside code and comments."""
    if "@" in text:
        yield from (
            (line, target.replace("\\ ", " ").rstrip(".,;:)!?")) for line, target in _find_matches(_IMPORT, text)
        )


def find_markdown_links(text: str) -> Iterator[tuple[int, str]]:
    """Yield the line and the target of each link to a local Markdown file."""
    return ((line, target.replace("%20", " ")) for line, target in _find_matches(_LINK, text))


def _find_matches(pattern: re.Pattern[str], text: str) -> Iterator[tuple[int, str]]:
    prose = _CODE_OR_COMMENT.sub(lambda match: " " + "\n" * match[0].count("\n"), text)
    line, offset = 1, 0
    for match in itertools.islice(pattern.finditer(prose), MAX_REFERENCES):
        line += prose.count("\n", offset, match.start())
        offset = match.start()
        yield line, match[1]
