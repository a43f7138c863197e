"""Finds the pairs of notes that are about the same thing, and how they relate."""

import itertools
import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from threadkeeper.core.commitments import normalize_text
from threadkeeper.core.notes import Note
from threadkeeper.core.search_terms import extract_search_terms
from threadkeeper.inference.engine import Inference, RelationScores
from threadkeeper.memory import phrases, thresholds

_BATCH_SIZE = 16
_IDENTICAL = RelationScores(entailment=1.0, contradiction=0.0)
_NEUTRAL = RelationScores(entailment=0.0, contradiction=0.0)


class NotePair(NamedTuple):
    older: Note
    newer: Note
    similarity: float
    forward: RelationScores
    """With `older` as the premise."""
    backward: RelationScores

    @property
    def is_replacement(self) -> bool:
        """The model also finds unrelated statements contradictory, so less similarity needs more certainty."""
        contradictions = (self.forward.contradiction, self.backward.contradiction)
        is_similar = self.similarity >= thresholds.CLOSE_SIMILARITY
        if not phrases.announces_change(self.newer.text):
            has_shared_topic = is_similar or _has_shared_term(self.older.text, self.newer.text)
            return has_shared_topic and statistics.fmean(contradictions) >= thresholds.CONTRADICTION
        minimum = thresholds.CLOSE_CONTRADICTION if is_similar else thresholds.CONTRADICTION
        if phrases.reports_change(self.newer.text) and not phrases.is_task(self.newer.text):
            if _changes_weekday(self.older.text, self.newer.text, self.similarity):
                return True
            if self.similarity >= thresholds.MIN_SIMILARITY:
                if _changes_number(self.older, self.newer):
                    return True
                minimum = thresholds.CLOSE_REPORTED_CONTRADICTION if is_similar else thresholds.REPORTED_CONTRADICTION
        return statistics.fmean(contradictions) >= minimum

    def select_survivor(self) -> Note | None:
        """Return the note that says all that the other says, if one does. The user's own wording always survives."""
        is_similar = self.similarity >= thresholds.DUPLICATE_SIMILARITY
        is_mutual = min(self.forward.entailment, self.backward.entailment) >= (
            thresholds.CLOSE_ENTAILMENT if is_similar else thresholds.DUPLICATE_ENTAILMENT
        )
        for note, other, scores in ((self.older, self.newer, self.forward), (self.newer, self.older, self.backward)):
            is_covering = is_similar and scores.entailment >= thresholds.COVERING_ENTAILMENT
            if (is_mutual or is_covering) and not other.is_edited and _collect_numbers(other) <= _collect_numbers(note):
                return note
        return None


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

    def find_pairs(self, notes: Iterable[Note], candidates: Iterable[Note] | None = None) -> Iterator[NotePair]:
        """Yield the related pairs of one speaker, among `notes` or between `notes` and `candidates`."""
        groups = _group_by_speaker(notes)
        candidate_groups = groups if candidates is None else _group_by_speaker(candidates)
        for speaker_key, group in groups.items():
            neighbors = self._find_neighbors(group, candidate_groups[speaker_key])
            for index, batch in enumerate(itertools.batched(neighbors, _BATCH_SIZE, strict=False)):
                self._report_progress(index * _BATCH_SIZE, len(neighbors))
                yield from self._score_pairs(batch)

    def _find_neighbors(self, notes: list[Note], candidates: list[Note]) -> list[tuple[Note, Note, float]]:
        originals = {normalize_text(note.text): note for note in reversed(candidates)}
        found = [(note, original, 1.0) for note in notes if (original := originals.get(normalize_text(note.text)))]
        if self._inference:
            claims = ([phrases.extract_claim(note.text) for note in group] for group in (notes, candidates))
            rankings = self._inference.find_neighbors(next(claims), next(claims), thresholds.NEIGHBOR_COUNT + 1)
            found += [
                (note, candidates[index], similarity)
                for note, ranking in zip(notes, rankings, strict=True)
                for index, similarity in ranking
                if similarity >= thresholds.SHARED_TERM_SIMILARITY
            ]
            found += _find_by_rare_terms(notes, candidates)
        pairs: dict[tuple[str, str], tuple[Note, Note, float]] = {}
        for first, second, similarity in sorted(found, key=lambda item: -item[2]):
            older, newer = sorted((first, second), key=lambda note: (self.get_time(note), note.id))
            if older.id != newer.id and _is_related(older, newer, similarity):
                pairs.setdefault((older.id, newer.id), (older, newer, similarity))
        return list(pairs.values())

    def _score_pairs(self, neighbors: Sequence[tuple[Note, Note, float]]) -> Iterator[NotePair]:
        claims = [
            (phrases.extract_claim(older.text), phrases.extract_claim(newer.text)) for older, newer, _ in neighbors
        ]
        backward_scores = self._score_claims([(second, first) for first, second in claims])
        # Most neighbors are neutral, which one direction shows. Only a note that covers a later one needs the other.
        is_needed = [
            max(scores) >= thresholds.MIN_RELATION_SCORE
            or similarity >= thresholds.CLOSE_SIMILARITY
            or phrases.announces_change(newer.text)
            for scores, (_, newer, similarity) in zip(backward_scores, neighbors, strict=True)
        ]
        forward_scores = self._score_claims(list(itertools.compress(claims, is_needed)))
        needed = itertools.compress(zip(neighbors, backward_scores, strict=True), is_needed)
        for (neighbor, backward), forward in zip(needed, forward_scores, strict=True):
            yield NotePair(*neighbor, forward, backward)

    def _score_claims(self, pairs: list[tuple[str, str]]) -> list[RelationScores]:
        different = [pair for pair in pairs if normalize_text(pair[0]) != normalize_text(pair[1])]
        scores = self._inference.score_relations(different) if self._inference else [_NEUTRAL] * len(different)
        scores_by_pair = dict(zip(different, scores, strict=True))
        return [scores_by_pair.get(pair, _IDENTICAL) for pair in pairs]


def find_outdated_ids(notes: Sequence[Note], inference: Inference) -> set[str]:
    """Return the IDs of those of `notes`, which have one topic, that a later one contradicts.

    A note that the user has reworded or reactivated is never among them.
    """
    outdated_ids = set()
    for older, newer in itertools.permutations(notes, 2):
        is_later = older.speaker_key == newer.speaker_key and older.last_said_at < newer.last_said_at
        is_protected = older.is_edited or older.reason == "replaced" or older.project != newer.project
        if is_later and not is_protected:
            claims = (phrases.extract_claim(older.text), phrases.extract_claim(newer.text))
            is_announced = phrases.announces_change(newer.text)
            minimum = thresholds.CLOSE_REPORTED_CONTRADICTION if is_announced else thresholds.REPORTED_CONTRADICTION
            scores = inference.score_relations([claims, claims[::-1]])
            if statistics.fmean(score.contradiction for score in scores) >= minimum:
                outdated_ids.add(older.id)
    return outdated_ids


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
                yield note, candidates[index], thresholds.SHARED_TERM_SIMILARITY


def _changes_weekday(older: str, newer: str, similarity: float) -> bool:
    """The model often finds two weekdays compatible, above all if the reason for the change names the old one."""
    old_days, new_days = phrases.collect_weekdays(older), phrases.collect_weekdays(newer)
    if not (old_days and new_days - old_days and (old_days & new_days or similarity >= thresholds.CLOSE_SIMILARITY)):
        return False
    return _has_shared_term(phrases.remove_weekdays(older), phrases.remove_weekdays(newer))


def _changes_number(older: Note, newer: Note) -> bool:
    """A report that names the old number beside the new one entails the old text, as the model reads it."""
    old_numbers, new_numbers = _collect_numbers(older), _collect_numbers(newer)
    old_terms, new_terms = (set(extract_search_terms(note.text)) for note in (older, newer))
    return set() < old_numbers < new_numbers and bool(old_terms & new_terms - old_numbers)


def _has_shared_term(first: str, second: str) -> bool:
    return not set(extract_search_terms(first)).isdisjoint(extract_search_terms(second))


def _is_related(older: Note, newer: Note, similarity: float) -> bool:
    """A changed fact is less similar to the old one than a repetition is, because it names another value."""
    minimum = thresholds.REPORTED_SIMILARITY if phrases.reports_change(newer.text) else thresholds.MIN_SIMILARITY
    return similarity >= minimum or (phrases.announces_change(newer.text) and _has_shared_term(older.text, newer.text))


def _group_by_speaker(notes: Iterable[Note]) -> dict[tuple[str, ...], list[Note]]:
    groups = defaultdict(list)
    for note in notes:
        groups[note.speaker_key].append(note)
    return groups


def _collect_numbers(note: Note) -> set[str]:
    return {term for term in extract_search_terms(note.text) if term.isdigit()}
