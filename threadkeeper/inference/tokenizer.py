"""The base model's unigram tokenizer.

The `tokenizers` library needs about 1 s and 215 MB to compile this vocabulary of 250,000 pieces, on every start.
Inputs are short, so a Viterbi search over a dictionary is far cheaper.
"""

import json
import math
import re
import unicodedata
from array import array
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from threadkeeper.inference.architecture import MAX_TOKEN_COUNT

_START_ID, _SEPARATOR_ID, _UNKNOWN_ID = 1, 2, 3
_FIRST_TEXT_ID = 260  # Lower IDs are control tokens and bytes, which text must not produce.
_MAX_PIECE_LENGTH = 16
_UNKNOWN_SCORE = -30.0
_WORD_PATTERN = re.compile(r"[^\s▁\u200b-\u200f\ufeff\ufffd]+")
_CONTROL_PATTERN = re.compile(r"[\x00-\x08\x0b\x0e-\x1f\x7f]")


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
        words = _WORD_PATTERN.findall(unicodedata.normalize("NFKC", text))
        return [token_id for word in words for token_id in self._split_word("▁" + word)]

    def _split_word(self, word: str) -> list[int]:
        # For each prefix length: the best score, and the start and the ID of the last piece on that path.
        paths = [(0.0, 0, 0)]
        for end in range(1, len(word) + 1):
            best = (-math.inf, 0, 0)
            for start in range(max(0, end - _MAX_PIECE_LENGTH), end):
                token_id = self._ids.get(word[start:end])
                if token_id is not None and (score := paths[start][0] + self._scores[token_id]) > best[0]:
                    best = (score, start, token_id)
            if word[end - 1] not in self._ids and (score := paths[-1][0] + _UNKNOWN_SCORE) > best[0]:
                best = (score, end - 1, _UNKNOWN_ID)
            paths.append(best)
        token_ids: list[int] = []
        end = len(word)
        while end:
            _, end, token_id = paths[end]
            if token_id != _UNKNOWN_ID or token_ids[-1:] != [_UNKNOWN_ID]:
                token_ids.append(token_id)
        return token_ids[::-1]


def read_vocabulary(path: Path) -> tuple[list[str], list[float]]:
    """Return the pieces and their log probabilities from the `tokenizer.json` at `path`."""
    entries = json.loads(path.read_text(encoding="utf-8"))["model"]["vocab"]
    return [piece for piece, _ in entries], [score for _, score in entries]
