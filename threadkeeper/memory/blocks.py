"""Splits a notes file into keyed blocks, and splices changes into it. Every other byte is preserved."""

import hashlib
import io
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

from threadkeeper.core.text_files import detect_newline

MARKER_PATTERN = re.compile(r"<!--\s+threadkeeper\s+(\{[^<>]*\})\s+-->")
BULLET_PATTERN = re.compile(r"[ \t]*(?:[-*+]|\d{1,9}[.)])[ \t]+")
_ID_PATTERN = re.compile(r'<!--\s+threadkeeper\s+\{"id":"(\w+)"')
_START_PATTERN = re.compile(
    r"\[\^(?P<label>[^\]\s]+)\]:|[ \t]*(?:(?P<fence>```|~~~)|(?P<comment><!--(?!\s+threadkeeper\s))"
    r"|(?P<markup>#{1,6}\s|[-*_= \t]*\r?$))"
    rf"|{BULLET_PATTERN.pattern}"
)
_ID_BYTES = 5


class Block(NamedTuple):
    kind: Literal["item", "footnote", "markup"]
    """An `item` is a bullet or a paragraph. `markup` is a heading, a blank line, a comment or a code block."""
    text: str
    """With its own line endings."""


class BlockChange(Struct, frozen=True):
    """`before` and `after` have LF line endings. None means that the block does not exist."""

    key: str
    before: str | None
    after: str | None
    anchor: str = ""
    """The key of the block that an inserted block follows."""

    def build_inverse(self) -> BlockChange:
        return BlockChange(self.key, self.after, self.before, self.anchor)


def compute_id(prefix: str, *identity: str) -> str:
    return prefix + hashlib.blake2b("\0".join(identity).encode(errors="replace"), digest_size=_ID_BYTES).hexdigest()


def normalize_block(block: Block | None) -> str | None:
    return block and block.text.replace("\r\n", "\n")


def split_blocks(text: str, namespace: str) -> dict[str, Block]:
    """Return the blocks of `text` in order, by key. The last one always has a line ending.

    A key is a note's ID, a footnote's label, or else a hash of `namespace` and the block's words.
    """
    blocks: dict[str, Block] = {}
    counts: Counter[str] = Counter()
    for declared_key, block in _read_blocks(_terminate_text(text)):
        key = declared_key
        if not key or key in blocks:
            words = " ".join(block.text.split())
            counts[words] += 1
            key = compute_id("n", namespace, words, str(counts[words]))
        blocks[key] = block
    return blocks


def splice_blocks(text: str, blocks: dict[str, Block], changes: Sequence[BlockChange]) -> str:
    """Return `text`, which consists of `blocks`, with `changes`. A block whose anchor is gone goes to the end."""
    newline = detect_newline(text)
    texts = {key: block.text for key, block in blocks.items()}
    texts |= {change.key: (change.after or "").replace("\n", newline) for change in changes}
    followers = defaultdict(list)
    inserted_keys = set()
    for change in changes:
        if change.key not in blocks:
            followers[change.anchor if change.anchor in blocks or change.anchor in inserted_keys else ""].append(
                change.key
            )
            inserted_keys.add(change.key)
    parts, stack = [], [*reversed(followers[""]), *reversed(blocks)]
    while stack:
        key = stack.pop()
        parts.append(texts[key])
        stack += reversed(followers.get(key, ()))
    result = "".join(parts)
    return result if text == _terminate_text(text) else result.removesuffix("\n").removesuffix("\r")


def _terminate_text(text: str) -> str:
    return text + detect_newline(text) if text and not text.endswith("\n") else text


def _read_blocks(text: str) -> Iterator[tuple[str, Block]]:
    lines = io.StringIO(text, newline="\n").readlines()
    starts = [_START_PATTERN.match(line) for line in lines]
    index = 0
    while index < len(lines):
        start = starts[index]
        if start and start.lastgroup in ("fence", "comment", "markup"):
            end = _find_markup_end(lines, index, start)
            yield "", Block("markup", "".join(lines[index:end]))
        else:
            end = index + 1
            # After the marker, an unindented line is the user's own paragraph.
            while end < len(lines) and not starts[end] and (lines[end][0] in " \t" or "-->" not in lines[end - 1]):
                end += 1
            content = "".join(lines[index:end])
            if start and start["label"]:
                yield start["label"], Block("footnote", content)
            else:
                yield next(reversed(_ID_PATTERN.findall(content)), ""), Block("item", content)
        index = end


def _find_markup_end(lines: list[str], index: int, start: re.Match[str]) -> int:
    """An unclosed fence or comment ends with its first line, so that it cannot hide the notes below it."""
    if start["fence"]:
        ends = (end for end in range(index + 1, len(lines)) if lines[end].lstrip().startswith(start["fence"]))
    else:
        ends = (end for end in range(index, len(lines) if start["comment"] else index) if "-->" in lines[end])
    return next(ends, index) + 1
