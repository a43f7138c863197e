"""Finds the pairs of notes of which one repeats or replaces the other."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from threadkeeper.core.commitments import normalize_text
from threadkeeper.core.notes import Note
from threadkeeper.core.search_terms import extract_search_terms
from threadkeeper.inference.engine import Inference
from threadkeeper.inference.updates import score_distant_updates
from threadkeeper.memory import phrases, thresholds

_BATCH_SIZE = 16


class NotePair(NamedTuple):
    older: Note
    newer: Note
    similarity: float

    @property
    def claims(self) -> tuple[str, str]:
        return phrases.extract_claim(self.older.text), phrases.extract_claim(self.newer.text)

    @property
    def is_identical(self) -> bool:
        older, newer = map(normalize_text, self.claims)
        return older == newer


class NoteComparer:
    """Without `inference`, only notes with the same words are related.

    `edit_times` holds when the user last reworded each note. `report_progress` may raise, to stop the work.
    """

    def __init__(
        self,
        inference: Inference | None,
        edit_times: Mapping[str, float],
        report_progress: Callable[[int, int], None],
    ) -> None:
        self._inference = inference
        self._edit_times = edit_times
        self._report_progress = report_progress

    def get_time(self, note: Note) -> float:
        """Return when the user last said or wrote `note`."""
        return max(note.last_said_at, self._edit_times.get(note.id, 0.0))

    def find_duplicates(self, notes: Sequence[Note]) -> Iterator[tuple[Note, Note]]:
        """Yield (survivor, duplicate) where the survivor says all that the duplicate says."""
        for batch in self._find_batches(
            notes, notes, lambda pair: pair.similarity >= thresholds.MIN_DUPLICATE_SIMILARITY
        ):
            backward = self._score_entailments([pair.claims[::-1] for pair in batch])
            # Most neighbors are neutral, which one direction shows.
            promising = [
                (pair, score)
                for pair, score in zip(batch, backward, strict=True)
                if score >= thresholds.CLOSE_ENTAILMENT or pair.similarity >= thresholds.DUPLICATE_SIMILARITY
            ]
            forward = self._score_entailments([pair.claims for pair, _ in promising])
            for (pair, backward_score), forward_score in zip(promising, forward, strict=True):
                if duplicate := _order_duplicate(pair, forward_score, backward_score):
                    yield duplicate

    def find_replacements(self, notes: Sequence[Note], candidates: Sequence[Note]) -> Iterator[NotePair]:
        """Yield the pairs of one of `notes` and a later one of `candidates` that ends it."""
        if self._inference is None:
            return
        note_ids, candidate_ids = ({note.id for note in group} for group in (notes, candidates))

        def is_eligible(pair: NotePair) -> bool:
            is_later = self.get_time(pair.older) < self.get_time(pair.newer)
            # The model is erratic on unrelated statements, so its score alone never ends a note.
            is_related = pair.similarity >= thresholds.CLOSE_SIMILARITY or phrases.announces_change(pair.newer.text)
            has_roles = pair.older.id in note_ids and pair.newer.id in candidate_ids
            return is_later and is_related and has_roles and not pair.is_identical

        for batch in self._find_batches(candidates, notes, is_eligible):
            scores = _score_replacements([pair[:2] for pair in batch], self._inference)
            yield from (pair for pair, score in zip(batch, scores, strict=True) if score >= _get_min_score(pair))

    def _find_batches(
        self, notes: Sequence[Note], candidates: Sequence[Note], is_eligible: Callable[[NotePair], bool]
    ) -> Iterator[Sequence[NotePair]]:
        """Yield the eligible pairs of each of `notes` with its speaker's nearest `candidates`, most similar first."""
        candidate_groups = _group_by_speaker(candidates)
        for speaker_key, group in _group_by_speaker(notes).items():
            pairs = list(filter(is_eligible, self._find_neighbors(group, candidate_groups[speaker_key])))
            for index, batch in enumerate(itertools.batched(pairs, _BATCH_SIZE, strict=False)):
                self._report_progress(index * _BATCH_SIZE, len(pairs))
                yield batch

    def _find_neighbors(self, notes: list[Note], candidates: list[Note]) -> Iterable[NotePair]:
        originals = {normalize_text(note.text): note for note in reversed(candidates)}
        found = [(note, original, 1.0) for note in notes if (original := originals.get(normalize_text(note.text)))]
        if self._inference:
            claims = ([phrases.extract_claim(note.text) for note in group] for group in (notes, candidates))
            rankings = self._inference.find_neighbors(next(claims), next(claims), thresholds.NEIGHBOR_COUNT + 1)
            found += [
                (note, candidates[index], similarity)
                for note, ranking in zip(notes, rankings, strict=True)
                for index, similarity in ranking
                if similarity >= thresholds.MIN_UPDATE_SIMILARITY
            ]
            found += _find_by_rare_terms(notes, candidates)
        pairs: dict[tuple[str, str], NotePair] = {}
        for first, second, similarity in sorted(found, key=lambda item: -item[2]):
            older, newer = sorted((first, second), key=lambda note: (self.get_time(note), note.id))
            if older.id != newer.id:
                pairs.setdefault((older.id, newer.id), NotePair(older, newer, similarity))
        return pairs.values()

    def _score_entailments(self, pairs: list[tuple[str, str]]) -> list[float]:
        scores = {pair: 1.0 for pair in pairs if normalize_text(pair[0]) == normalize_text(pair[1])}
        if self._inference:
            different = [pair for pair in pairs if pair not in scores]
            scores.update(
                zip(different, (s.entailment for s in self._inference.score_relations(different)), strict=True)
            )
        return [scores.get(pair, 0.0) for pair in pairs]


def find_outdated_ids(notes: Sequence[Note], inference: Inference) -> set[str]:
    """Return the IDs of those of `notes`, which have one topic, that a later one ends.

    A note that the user has reworded or reactivated is never among them.
    """
    pairs = [
        (older, newer)
        for older, newer in itertools.permutations(notes, 2)
        if older.speaker_key == newer.speaker_key
        and older.last_said_at < newer.last_said_at
        and not (older.is_edited or older.reason == "replaced" or older.project != newer.project)
        and (_has_shared_term(older, newer) or phrases.announces_change(newer.text))
    ]
    scores = _score_replacements(pairs, inference)
    return {
        older.id
        for (older, newer), score in zip(pairs, scores, strict=True)
        if score >= (thresholds.RESULT_UPDATE if _has_shared_term(older, newer) else thresholds.UPDATE)
    }


def _has_shared_term(first: Note, second: Note) -> bool:
    first_terms, second_terms = (extract_search_terms(phrases.extract_claim(note.text)) for note in (first, second))
    return not set(first_terms).isdisjoint(second_terms)


def _score_replacements(pairs: Sequence[tuple[Note, Note]], inference: Inference) -> list[float]:
    """The later note keeps its filler, because words such as "from now on" show that a change is permanent."""
    texts = [(phrases.extract_claim(older.text), phrases.remove_frame(newer.text)) for older, newer in pairs]
    return score_distant_updates(inference, texts)


def _get_min_score(pair: NotePair) -> float:
    return thresholds.CLOSE_UPDATE if pair.similarity >= thresholds.CLOSE_SIMILARITY else thresholds.UPDATE


def _order_duplicate(pair: NotePair, forward: float, backward: float) -> tuple[Note, Note] | None:
    """`forward` is the probability that the older note entails the newer. The user's own wording always survives."""
    is_similar = pair.similarity >= thresholds.DUPLICATE_SIMILARITY
    is_mutual = min(forward, backward) >= (
        thresholds.CLOSE_ENTAILMENT if is_similar else thresholds.DUPLICATE_ENTAILMENT
    )
    for note, other, entailment in ((pair.older, pair.newer, forward), (pair.newer, pair.older, backward)):
        is_covering = is_similar and entailment >= thresholds.COVERING_ENTAILMENT
        if (is_mutual or is_covering) and not other.is_edited and _collect_numbers(other) <= _collect_numbers(note):
            return note, other
    return None


def _find_by_rare_terms(notes: list[Note], candidates: list[Note]) -> Iterator[tuple[Note, Note, float]]:
    """An announcement of a change often names the old value, which embeddings can miss. A Han bigram counts half."""
    postings = defaultdict(list)
    for index, candidate in enumerate(candidates):
        for term in extract_search_terms(candidate.text):
            postings[term].append(index)
    for note in notes:
        shared_weights: Counter[int] = Counter()
        for term in extract_search_terms(note.text) if phrases.announces_change(note.text) else ():
            if len(postings[term]) <= thresholds.RARE_TERM_NOTE_COUNT:
                shared_weights.update(dict.fromkeys(postings[term], 2 if term.isascii() else 1))
        for index, weight in shared_weights.most_common(thresholds.NEIGHBOR_COUNT):
            if weight >= 2:
                yield note, candidates[index], thresholds.MIN_UPDATE_SIMILARITY


def _group_by_speaker(notes: Iterable[Note]) -> dict[tuple[str, ...], list[Note]]:
    groups = defaultdict(list)
    for note in notes:
        groups[note.speaker_key].append(note)
    return groups


def _collect_numbers(note: Note) -> set[str]:
    return {term for term in extract_search_terms(note.text) if term.isdigit()}
