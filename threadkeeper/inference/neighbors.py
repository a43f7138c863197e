"""Rank texts by a blend of embedding cosine and TF-IDF cosine."""

import itertools
import re
from collections.abc import Iterator, Sequence

import numpy as np

from threadkeeper.inference.architecture import HIDDEN_SIZE
from threadkeeper.inference.tensors import FloatArray

_EMBEDDING_WEIGHT = 0.7
_QUERY_BLOCK_SIZE = 256
# Few candidates give no reliable average, so it includes this many unrelated ones.
_PRIOR_COUNT = 4
_UNRELATED_ALIGNMENT = 0.2
# One token often carries the topic of a short query.
_BEST_TOKEN_WEIGHT = 0.25
_HAN = r"\u3040-\u30ff\u3400-\u9fff"
_WORD_PATTERN = re.compile(rf"[^\W_{_HAN}]+")
_HAN_TERM_PATTERN = re.compile(rf"(?=([{_HAN}]{{2}}|(?<![{_HAN}])[{_HAN}]))")


def extract_terms(text: str) -> set[str]:
    """Return the case-folded words of `text`, and its overlapping pairs of Han or kana characters."""
    words = set(_WORD_PATTERN.findall(text.casefold()))
    return words if text.isascii() else words.union(_HAN_TERM_PATTERN.findall(text))


class _TermIndex:
    """An inverted index of binary TF-IDF vectors."""

    def __init__(self, documents: Sequence[str]) -> None:
        self._document_count = len(documents)
        self._postings: dict[str, list[int]] = {}
        for index, document in enumerate(documents):
            for term in extract_terms(document):
                self._postings.setdefault(term, []).append(index)
        self._norms = np.sqrt(self._sum_weights(list(self._postings.values()))).clip(min=1)

    def compute_cosines(self, query: str) -> FloatArray:
        postings = [self._postings.get(term, []) for term in extract_terms(query)]
        query_norm = max(1.0, float(self._compute_weights(postings).sum()) ** 0.5)
        cosines: FloatArray = self._sum_weights(postings) / self._norms / query_norm
        return cosines

    def _compute_weights(self, postings: list[list[int]]) -> FloatArray:
        """Return each term's squared inverse document frequency."""
        counts = np.fromiter(map(len, postings), np.float32)
        return (1 + np.log((1 + self._document_count) / (1 + counts))) ** 2

    def _sum_weights(self, postings: list[list[int]]) -> FloatArray:
        indexes = np.fromiter(itertools.chain.from_iterable(postings), np.intp)
        weights = np.repeat(self._compute_weights(postings), np.fromiter(map(len, postings), np.intp))
        return np.bincount(indexes, weights, self._document_count).astype(np.float32)


def rank_candidates(
    queries: Sequence[str],
    query_embeddings: FloatArray,
    candidates: Sequence[str],
    candidate_embeddings: FloatArray,
    count: int,
) -> Iterator[list[tuple[int, float]]]:
    """Yield the `count` best (candidate index, similarity) for each query. Equal similarities keep their order."""
    term_index = _TermIndex(candidates)
    for start in range(0, len(queries), _QUERY_BLOCK_SIZE):
        block = slice(start, start + _QUERY_BLOCK_SIZE)
        for query, cosines in zip(queries[block], query_embeddings[block] @ candidate_embeddings.T, strict=True):
            similarities = _EMBEDDING_WEIGHT * cosines + (1 - _EMBEDDING_WEIGHT) * term_index.compute_cosines(query)
            rank = min(count, len(candidates))
            indexes = np.flatnonzero(similarities >= np.partition(similarities, -rank)[-rank])
            indexes = indexes[np.argsort(-similarities[indexes], kind="stable")[:count]]
            yield list(zip(indexes.tolist(), similarities[indexes].tolist(), strict=True))


def align_tokens(query: bytes, candidates: Sequence[bytes]) -> list[float]:
    """Return how much better than the average candidate each one matches the query's tokens.

    The arguments are results of `Inference.embed_tokens`. Matching each token on its own finds a short query's topic
    in a longer text, where the similarity of whole-text embeddings is low.
    """
    if not (query and candidates):
        return [0.0] * len(candidates)
    query_signs = _unpack_signs(query)
    products = (np.einsum("ij,kj->ik", query_signs, _unpack_signs(candidate)) for candidate in candidates)
    scores = np.array([product.max(1, initial=0) for product in products]) / HIDDEN_SIZE
    scores -= (scores.sum(0) + _PRIOR_COUNT * _UNRELATED_ALIGNMENT) / (len(scores) + _PRIOR_COUNT)
    centered: list[float] = ((1 - _BEST_TOKEN_WEIGHT) * scores.mean(1) + _BEST_TOKEN_WEIGHT * scores.max(1)).tolist()
    return centered


def _unpack_signs(content: bytes) -> FloatArray:
    return np.unpackbits(np.frombuffer(content, np.uint8)).reshape(-1, HIDDEN_SIZE).astype(np.float32) * 2 - 1
