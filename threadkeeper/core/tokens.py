"""Token counts for budgets, offline. The vocabulary is cl100k_base, so counts approximate other tokenizers."""

import base64
import functools
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import tiktoken

VOCABULARY_PATH = Path(__file__).with_name("data") / "cl100k_base.tiktoken"
_SPLIT_PATTERN = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+"
    r"|\s++$|\s*[\r\n]|\s+(?!\S)|\s"
)
_MAX_CHARACTERS_PER_TOKEN = 16


def count_tokens(text: str) -> int:
    """The first call loads the vocabulary, which takes about 0.2 s and 55 MB."""
    return len(_load_encoding().encode_ordinary(text))


def truncate_to_tokens(text: str, max_tokens: int) -> str:
    """Return `text`, or its start and an ellipsis, in at most `max_tokens` tokens."""
    if len(text.encode(errors="replace")) <= max_tokens:
        return text
    head = text[: max(max_tokens, 0) * _MAX_CHARACTERS_PER_TOKEN]
    tokens = _load_encoding().encode_ordinary(head)
    if head == text and len(tokens) <= max_tokens:
        return text
    return _load_encoding().decode(tokens[: max_tokens - 1], errors="ignore") + "…" if max_tokens > 1 else ""


@functools.cache
def _load_encoding() -> tiktoken.Encoding:
    import tiktoken

    entries = map(bytes.split, VOCABULARY_PATH.read_bytes().splitlines())
    ranks = {base64.b64decode(token): int(rank) for token, rank in entries}
    return tiktoken.Encoding("cl100k_base", pat_str=_SPLIT_PATTERN, mergeable_ranks=ranks, special_tokens={})
