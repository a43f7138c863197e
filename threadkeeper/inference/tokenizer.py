"""The base model's unigram tokenizer.

Compiling the whole vocabulary of 250,000 pieces takes about 1 s and 215 MB, on every start. Only the pieces that occur
in a text can be its tokens, so each text is encoded with just those, which gives the same IDs in half a millisecond.
"""

import json
import re
import unicodedata
from array import array
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import tokenizers
from tokenizers.models import Unigram
from tokenizers.pre_tokenizers import WhitespaceSplit

from threadkeeper.inference.architecture import MAX_TOKEN_COUNT

_START_ID, _SEPARATOR_ID, _UNKNOWN_ID = 1, 2, 3
_FIRST_TEXT_ID = 260  # Lower IDs are control tokens and bytes, which text must not produce.
_MAX_PIECE_LENGTH = 16
_UNKNOWN_ENTRY = ("unknown piece", -20.0)  # It holds a space, so no word matches it.
_WORD_PATTERN = re.compile(r"[^\s▁\u200b-\u200f\ufeff\ufffd]+")
_CONTROL_PATTERN = re.compile(r"[\x00-\x08\x0b\x0e-\x1f\x7f\ud800-\udfff]")


class Tokenizer:
    """Turns text into at most `MAX_TOKEN_COUNT` token IDs."""

    def __init__(self, pieces: Sequence[str], scores: Sequence[float]) -> None:
        self._ids = dict(zip(pieces[_FIRST_TEXT_ID:], range(_FIRST_TEXT_ID, len(pieces)), strict=True))
        self._scores = array("f", scores)

    @classmethod
    def read_definition(cls, path: Path) -> Self:
        """Return the tokenizer that the base model's `tokenizer.json` at `path` defines."""
        return cls(*read_vocabulary(path))

    def encode_text(self, text: str) -> list[int]:
        """Return the IDs of `text` between the start and separator tokens. Excess text is cut from the end."""
        return [_START_ID, *self._split_text(text)[: MAX_TOKEN_COUNT - 2], _SEPARATOR_ID]

    def encode_pair(self, first: str, second: str) -> list[int]:
        """Return the IDs of both texts as one input. Excess text is cut from the end of the longer one."""
        first_ids, second_ids = self._split_text(first), self._split_text(second)
        budget = MAX_TOKEN_COUNT - 3
        first_ids = first_ids[: max(budget // 2, budget - len(second_ids))]
        return [_START_ID, *first_ids, _SEPARATOR_ID, *second_ids[: budget - len(first_ids)], _SEPARATOR_ID]

    def _split_text(self, text: str) -> list[int]:
        text = _CONTROL_PATTERN.sub("", text.lstrip()[: MAX_TOKEN_COUNT * _MAX_PIECE_LENGTH])
        words = ["▁" + word for word in _WORD_PATTERN.findall(unicodedata.normalize("NFKC", text))]
        substrings = {
            word[start:end]
            for word in set(words)
            for start in range(len(word))
            for end in range(start + 1, min(start + _MAX_PIECE_LENGTH, len(word)) + 1)
        }
        ids_by_piece = {piece: self._ids[piece] for piece in sorted(substrings) if piece in self._ids}
        vocabulary = [_UNKNOWN_ENTRY, *((piece, self._scores[token_id]) for piece, token_id in ids_by_piece.items())]
        tokenizer = tokenizers.Tokenizer(Unigram(vocabulary, unk_id=0, byte_fallback=False))
        tokenizer.pre_tokenizer = WhitespaceSplit()
        token_ids = [_UNKNOWN_ID, *ids_by_piece.values()]
        return [token_ids[index] for index in tokenizer.compile().encode(" ".join(words)).ids]


def read_vocabulary(path: Path) -> tuple[list[str], list[float]]:
    """Return the pieces and their log probabilities from the `tokenizer.json` at `path`."""
    entries = json.loads(path.read_text(encoding="utf-8"))["model"]["vocab"]
    return [piece for piece, _ in entries], [score for _, score in entries]
