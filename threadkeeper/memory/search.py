"""Ranks notes by relevance × recency × importance."""

import heapq
import itertools
import sqlite3
import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import msgspec

from threadkeeper.core.notes import Note
from threadkeeper.core.search_terms import extract_search_terms
from threadkeeper.inference.engine import Inference
from threadkeeper.inference.passages import format_query_input
from threadkeeper.memory import thresholds
from threadkeeper.memory.relations import find_outdated_ids
from threadkeeper.storage.note_index import NoteIndex, compute_recency

MAX_QUERY_LENGTH = 2000
_EMBEDDING_BATCH_SIZE = 8


class SearchResult(NamedTuple):
    note: Note
    relevance: float
    score: float


class NoteRanker:
    """Ranks `rows`, which are notes of `scopes`. Without `inference`, relevance is that of full-text search."""

    def __init__(
        self, index: NoteIndex, scopes: Sequence[str], rows: Sequence[sqlite3.Row], inference: Inference | None
    ) -> None:
        self._index = index
        self._scopes = scopes
        self._rows = rows
        self._inference = inference
        self._vectors = index.get_embeddings(inference.version) if inference and rows else {}

    @property
    def has_missing_embeddings(self) -> bool:
        return self._inference is not None and any(row["claim"] not in self._vectors for row in self._rows)

    def embed_notes(self, deadline: float | None, rows: Iterable[sqlite3.Row] | None = None) -> None:
        """Store the missing embeddings in the order of `rows`, until the `time.monotonic` value `deadline`."""
        if self._inference is None:
            return
        claims = dict.fromkeys(row["claim"] for row in rows or self._rows if row["claim"] not in self._vectors)
        for batch in itertools.batched(claims, _EMBEDDING_BATCH_SIZE, strict=False):
            if deadline is not None and time.monotonic() > deadline:
                return
            vectors = [vector.tobytes() for vector in self._inference.embed_texts(batch).astype("<f2")]
            embeddings = zip(batch, vectors, self._inference.embed_tokens(batch), strict=True)
            self._index.store_embeddings(self._inference.version, embeddings)
            self._vectors.update(zip(batch, vectors, strict=True))

    def rank_notes(
        self, query: str, count: int, now: float, embedding_deadline: float | None, *, is_message: bool
    ) -> list[SearchResult]:
        """Return up to `count` relevant notes, best first. A note without an embedding is ranked by its terms.

        With `is_message`, `query` is a chat message and not a question that a note could answer.
        """
        query = query[:MAX_QUERY_LENGTH]
        matches = self._index.match_terms(self._scopes, extract_search_terms(query))
        relevances = [matches.compute_cosine(row) for row in self._rows]
        minimum = 0.0
        if self._inference and self._rows:
            self.embed_notes(embedding_deadline, sorted(self._rows, key=matches.compute_cosine, reverse=True))
            relevances = self._blend_similarities(self._inference, query, relevances)
            if not is_message:
                relevances = self._blend_answer_scores(self._inference, query, relevances)
            minimum = thresholds.MIN_RELEVANCE
            if max(relevances) < thresholds.MIN_BEST_RELEVANCE and not matches.weights:
                return []
        minimum = max(minimum, max(relevances, default=0) * thresholds.MIN_RELATIVE_RELEVANCE)
        scored = sorted(
            (
                (
                    relevance * compute_recency(row["said_at"], now) * row["importance"],
                    relevance,
                    row["id"],
                    row["body"],
                )
                for row, relevance in zip(self._rows, relevances, strict=True)
                if relevance > minimum
            ),
            reverse=True,
        )
        results: dict[str, SearchResult] = {}
        for score, relevance, note_id, body in scored:
            if len(results) < count + thresholds.COMPARED_RESULT_COUNT and note_id not in results:
                results[note_id] = SearchResult(msgspec.json.decode(body, type=Note), relevance, score)
        return [
            result
            for rank, result in enumerate(self._remove_outdated_results(list(results.values()))[:count])
            if rank < thresholds.UNCERTAIN_RESULT_COUNT or result.relevance >= thresholds.CERTAIN_RELEVANCE
        ]

    def _remove_outdated_results(self, results: list[SearchResult]) -> list[SearchResult]:
        """Remove each of the best results that a later one contradicts.

        Two notes that both answer the query have one topic, which the audit cannot know from their similarity alone.
        """
        if self._inference is None:
            return results
        best = results[: thresholds.COMPARED_RESULT_COUNT]
        notes = [result.note for result in best if result.relevance >= thresholds.COMPARED_RELEVANCE]
        outdated_ids = find_outdated_ids(notes, self._inference)
        return [result for result in results if result.note.id not in outdated_ids]

    def _blend_answer_scores(self, inference: Inference, query: str, relevances: list[float]) -> list[float]:
        """Have the model read each of the best notes together with `query`, which embeddings only approximate."""
        indexes = heapq.nlargest(thresholds.RERANKED_NOTE_COUNT, range(len(relevances)), key=relevances.__getitem__)
        pairs = [(self._rows[index]["claim"], format_query_input(query)) for index in indexes]
        weight = thresholds.ANSWER_WEIGHT
        blended = [(1 - weight) * relevance for relevance in relevances]
        for index, scores in zip(indexes, inference.score_relations(pairs), strict=True):
            blended[index] += weight * scores.entailment
        return blended

    def _blend_similarities(self, inference: Inference, query: str, term_cosines: list[float]) -> list[float]:
        import numpy as np

        from threadkeeper.inference.neighbors import align_tokens

        (query_vector,) = inference.embed_texts([query])
        indexes = [index for index, row in enumerate(self._rows) if row["claim"] in self._vectors]
        content = b"".join(self._vectors[self._rows[index]["claim"]] for index in indexes)
        matrix = np.frombuffer(content, "<f2").reshape(len(indexes), len(query_vector)).astype(np.float32)
        relevances, weight = np.array(term_cosines), thresholds.EMBEDDING_WEIGHT
        relevances[indexes] = weight * (matrix @ query_vector) + (1 - weight) * relevances[indexes]
        best_indexes = heapq.nlargest(thresholds.ALIGNED_NOTE_COUNT, indexes, key=relevances.tolist().__getitem__)
        claims = [self._rows[index]["claim"] for index in best_indexes]
        token_vectors = self._index.get_token_embeddings(claims)
        alignments = align_tokens(
            inference.embed_tokens([query])[0], [token_vectors.get(claim, b"") for claim in claims]
        )
        # The notes that were not aligned rank below these, so they get the lowest alignment.
        adjustments = np.full(len(relevances), min(alignments, default=0.0))
        adjustments[best_indexes] = alignments
        share = thresholds.ALIGNMENT_WEIGHT
        term_relevances = (1 - share) * (1 - weight) * np.array(term_cosines)  # The model never hides a matching term.
        blended: list[float] = np.maximum((1 - share) * relevances + share * adjustments, term_relevances).tolist()
        return blended
