"""Finds the statements of instruction files that state or contradict a commitment."""

import functools
import itertools
import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from threadkeeper.core.commitments import Commitment, Occurrence, normalize_text
from threadkeeper.core.instructions import InstructionFile, Statement
from threadkeeper.detectors.commitments import phrases, signals, thresholds
from threadkeeper.detectors.commitments.matching import Group, Match, match_claim, score_groups
from threadkeeper.detectors.rules.phrases import NEGATION_PATTERN
from threadkeeper.detectors.rules.terms import collect_terms, compute_overlap, extract_numbers
from threadkeeper.inference.engine import Inference

_MAX_MARKUP_RATIO = 4


class Support(NamedTuple):
    """The statements that state a commitment, and its claims that none states."""

    statements: tuple[Statement, ...]
    missing_claims: tuple[str, ...]
    similar_rule: Statement | None = None
    """A statement that probably states the missing claims."""


class StatementIndex:
    """The statements that are in effect in a set of files."""

    def __init__(
        self, files: Sequence[InstructionFile], statements: Iterable[Statement], inference: Inference | None
    ) -> None:
        self.files = {file.path: file for file in files}
        self.statements = [
            statement
            for statement in statements
            if statement.path in self.files
            and statement.is_loaded
            and not (statement.is_obsolete or statement.is_example)
        ]
        self.inference = inference

    def find_support(self, commitment: Commitment) -> Support:
        """A commitment is stated if its lesson, its promise or each of its claims is."""
        for occurrence in commitment.occurrences:
            if statement := self.find_verbatim(occurrence.text) or self.find_verbatim(occurrence.quoted_text):
                return Support((statement,), ())
        occurrence = commitment.representative
        written = [statement for item in commitment.occurrences for statement in self._find_written(item)]
        if written and self.inference is None:
            return Support(tuple(written), ())
        count = _get_neighbor_count(commitment)
        matches = {claim: self._match_claim(claim, written, count) for claim in occurrence.claims}
        if any(match.coverage != "missing" for match in matches.values()):
            matches = {
                claim: match for claim, match in matches.items() if match.statements or not _is_explanation(claim)
            }
        if all(match.coverage in ("missing", "similar") for match in matches.values()):
            request = " ".join(occurrence.sentences) if written else ""
            texts = dict.fromkeys(filter(None, (occurrence.rule, occurrence.promise, occurrence.claim_text, request)))
            for match in (self._match_claim(text, written, count) for text in texts if text not in matches):
                if match.coverage == "stated":
                    return Support(match.statements, ())
                if match.coverage == "similar":
                    matches = dict.fromkeys(matches, match)
        return _summarize_matches(matches)

    def find_verbatim(self, text: str) -> Statement | None:
        """Return the statement at which `text` starts in a file, whatever its case, spacing and markup."""
        expected = normalize_text(text)
        for statement, start in zip(self.statements, self._normalized_texts, strict=True):
            if start and expected.startswith(start):
                span = self.files[statement.path].text[
                    statement.start : statement.start + _MAX_MARKUP_RATIO * len(text)
                ]
                if start == expected or normalize_text(span).startswith(expected):
                    return statement
        return None

    def find_contradiction(self, commitment: Commitment, claims: Sequence[str]) -> Statement | None:
        """Return the statement that contradicts one of `claims` most clearly."""
        if self.inference is None:
            return None
        count = _get_neighbor_count(commitment)
        relations = [
            relation
            for claim in claims
            for relation in score_groups(
                claim, [(item,) for item in self._find_neighbors(claim, count)], self.inference
            )
            if relation.contradiction >= thresholds.CONTRADICTION
        ]
        return max(relations, key=lambda relation: relation.contradiction).group[0] if relations else None

    def was_deleted_after_saving(self, occurrence: Occurrence) -> bool:
        """Return whether the agent saved `occurrence` in a loaded file, from which it has since been deleted."""
        for write in occurrence.writes:
            file = self.get_file(write.path)
            if (
                write.is_failed
                or file is None
                or file.modified_at <= occurrence.ended_at + thresholds.WRITE_DELAY_SECONDS
            ):
                continue
            content = normalize_text(file.text)
            deleted = [line for line in write.text.splitlines() if normalize_text(line) not in content]
            if deleted and (self.inference is None or self._entails(" ".join(deleted), occurrence.claim_text)):
                return True
        return False

    def get_file(self, path: str) -> InstructionFile | None:
        return self._files_by_real_path.get(os.path.realpath(path))

    @functools.cached_property
    def _files_by_real_path(self) -> dict[str, InstructionFile]:
        return {os.path.realpath(path): file for path, file in self.files.items()}

    @functools.cached_property
    def _normalized_texts(self) -> list[str]:
        return [normalize_text(statement.text) for statement in self.statements]

    @functools.cached_property
    def _terms(self) -> list[frozenset[str]]:
        return [collect_terms(statement.text) for statement in self.statements]

    def _find_written(self, occurrence: Occurrence) -> list[Statement]:
        """Return the statements of a write of `occurrence` that are in effect now."""
        written = []
        for write in occurrence.writes:
            text, file = normalize_text(write.text), self.get_file(write.path)
            pairs = zip(self.statements, self._normalized_texts, strict=True)
            if not text and file and not write.is_failed and not file.unloaded_ranges:
                # The call does not show its text, so any statement of the file can be the new one.
                written += [statement for statement in self.statements if statement.path == file.path]
            elif text:
                contained = [(statement, part) for statement, part in pairs if part and part in text]
                # An edit repeats the lines around it, so these alone do not show that the new text is there.
                is_applied = file is not None and not write.is_failed and not file.unloaded_ranges
                if is_applied or any(text.endswith(part) for _, part in contained):
                    written += [statement for statement, _ in contained]
        return written

    def _match_claim(self, claim: str, written: list[Statement], neighbor_count: int) -> Match:
        if statement := self.find_verbatim(claim):
            return Match("stated", (statement,))
        if self.inference is None:
            statements = self._find_by_terms(claim)
            return Match("stated" if statements else "missing", statements)
        neighbors = self._find_neighbors(claim, neighbor_count)
        groups: dict[Group, float] = {(statement,): similarity for statement, similarity in neighbors.items()}
        # A rule can span the sentences of one line, and one claim can combine two rules.
        nearest = tuple(neighbors)[:2]
        groups |= {self._get_line_statements(statement): neighbors[statement] for statement in nearest}
        if nearest and phrases.CLAUSE_BOUNDARY_PATTERN.search(claim):
            groups[nearest] = neighbors[nearest[0]]
        for statement in written[-thresholds.NEIGHBOR_COUNT :]:
            groups.setdefault((statement,), 0)
        return match_claim(claim, groups, written, self.inference)

    def _entails(self, premise: str, claim: str) -> bool:
        assert self.inference is not None
        return self.inference.score_relations([(premise, claim)])[0].entailment >= thresholds.PERSISTED_ENTAILMENT

    def _find_by_terms(self, claim: str) -> tuple[Statement, ...]:
        """Return a statement with most of the claim's words, no other word or number, and the same polarity."""
        claim_terms = collect_terms(claim)
        for statement, terms in zip(self.statements, self._terms, strict=True):
            if (
                len(terms) > 1
                and terms <= claim_terms
                and compute_overlap(terms, claim_terms) >= thresholds.PERSISTED_TERM_OVERLAP
                and set(extract_numbers(statement.text)) <= set(extract_numbers(claim))
                and bool(NEGATION_PATTERN.search(claim)) == bool(NEGATION_PATTERN.search(statement.contextual_text))
            ):
                return (statement,)
        return ()

    def _find_neighbors(self, claim: str, count: int) -> dict[Statement, float]:
        """Return the nearest statements with their similarities, best first."""
        assert self.inference is not None
        texts = [statement.contextual_text for statement in self.statements]
        neighbors = self.inference.find_neighbors([claim], texts, count)[0]
        return {self.statements[index]: similarity for index, similarity in neighbors}

    def _get_line_statements(self, statement: Statement) -> tuple[Statement, ...]:
        return tuple(other for other in self.statements if (other.path, other.line) == (statement.path, statement.line))


def _get_neighbor_count(commitment: Commitment) -> int:
    can_warn = commitment.confidence >= thresholds.WARNING_CONFIDENCE
    return thresholds.STATEMENT_NEIGHBOR_COUNT if can_warn else thresholds.HINT_NEIGHBOR_COUNT


def _is_explanation(sentence: str) -> bool:
    return bool(phrases.EXPLANATION_PATTERN.search(sentence)) and not signals.has_marker(sentence)


def _summarize_matches(matches: dict[str, Match]) -> Support:
    unstated = {claim: match for claim, match in matches.items() if match.coverage != "stated"}
    statements = (match.statements for match in matches.values() if match.coverage in ("stated", "partial"))
    is_similar = {match.coverage for match in unstated.values()} == {"similar"}
    return Support(
        tuple(dict.fromkeys(itertools.chain.from_iterable(statements))),
        tuple(unstated),
        next(iter(unstated.values())).statements[0] if is_similar else None,
    )
