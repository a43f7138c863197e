"""Finds the runs of Markdown blocks that one file repeats, starting from its pairs of identical rules."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from threadkeeper.core.instructions import InstructionFile, LineRange, Statement
from threadkeeper.core.markdown.blocks import Document
from threadkeeper.core.markdown.statements import read_statements
from threadkeeper.detectors.rules.pairs import RulePair

MIN_PAIR_COUNT = 2
_LAST_BLOCK_KINDS = ("paragraph", "row", "code", "break")


class PastedBlock(NamedTuple):
    original: LineRange
    copy: LineRange
    pairs: list[RulePair]
    """The identical rules in the two ranges, in source order."""


def find_pasted_blocks(file: InstructionFile, pairs: Sequence[RulePair]) -> list[PastedBlock]:
    """Return the copies in `file`, in source order. No copy overlaps another copy or an original."""
    own_pairs = [
        pair
        for pair in pairs
        if pair.basis == "identical" and pair.first.statement.path == pair.second.statement.path == file.path
    ]
    return _CopyFinder(file).find_copies(own_pairs) if len(own_pairs) >= MIN_PAIR_COUNT else []


class _CopyFinder:
    def __init__(self, file: InstructionFile) -> None:
        self._document = Document(file.text)
        self._blocks = self._document.blocks
        self._indexes = {block.first_line + 1: index for index, block in enumerate(self._blocks)}
        self._statements: dict[int, list[Statement]] = defaultdict(list)
        for statement in read_statements(self._document, file):
            self._statements[self._indexes[statement.block_line]].append(statement)
        self._copied_indexes: set[int] = set()

    def find_copies(self, pairs: Sequence[RulePair]) -> list[PastedBlock]:
        located = []
        by_offset: dict[int, list[tuple[int, RulePair]]] = defaultdict(list)
        for pair in sorted(pairs, key=lambda pair: (pair.second.index, pair.first.index)):
            first, second = (self._indexes[rule.statement.block_line] for rule in (pair.first, pair.second))
            by_offset[second - first].append((second, pair))
            if pair.severity == "warning":
                located.append((second, second - first))
        copies = []
        for index, offset in located:
            if not self._copied_indexes.isdisjoint((index, index - offset)):
                continue
            warned = [other for other, pair in by_offset[offset] if pair.severity == "warning"]
            run = self._extend_run(index, offset, {self._get_contexts(other, offset) for other in warned})
            run_pairs = [pair for other, pair in by_offset[offset] if other in run]
            if len(run_pairs) >= MIN_PAIR_COUNT:
                self._copied_indexes.update(run)
                copies.append(PastedBlock(self._get_lines(run, offset), self._get_lines(run, 0), run_pairs))
        return copies

    def _extend_run(self, index: int, offset: int, shared_contexts: set[Hashable]) -> range:
        """Return the indexes around `index` of the blocks that repeat the ones `offset` blocks earlier."""
        start = end = index
        while end - start < offset and self._is_repeated(end, offset, shared_contexts):
            end += 1
        # A title at the end introduces what follows the run.
        while end > start and (self._blocks[end - 1].kind not in _LAST_BLOCK_KINDS or self._is_lead_in(end - 1)):
            end -= 1
        while 0 < end - start < offset and self._is_repeated(start - 1, offset, shared_contexts):
            start -= 1
        # Code, a tag or a comment at the start belongs to what precedes the run.
        while start < end and not (self._statements[start] or self._blocks[start].kind in ("heading", "header")):
            start += 1
        return range(start, end)

    def _is_repeated(self, index: int, offset: int, shared_contexts: set[Hashable]) -> bool:
        """`shared_contexts` are the pairs of different contexts that the rule detectors took for one scope."""
        if not offset <= index < len(self._blocks) or not self._copied_indexes.isdisjoint((index, index - offset)):
            return False
        contexts = self._get_contexts(index, offset)
        is_same_scope = contexts[0] == contexts[1] or contexts in shared_contexts
        return is_same_scope and self._get_content(index) == self._get_content(index - offset)

    def _get_content(self, index: int) -> Hashable:
        block = self._blocks[index]
        return block.kind, block.level, block.language, self._document.get_content(block)

    def _get_contexts(self, index: int, offset: int) -> tuple[Hashable, ...]:
        return tuple(
            frozenset(
                (item.headings, item.lead_ins, item.is_obsolete, item.is_example, item.is_loaded)
                for item in self._statements[block_index][:1]
            )
            for block_index in (index - offset, index)
        )

    def _is_lead_in(self, index: int) -> bool:
        return any(statement.is_lead_in for statement in self._statements[index][-1:])

    def _get_lines(self, run: range, offset: int) -> LineRange:
        return self._blocks[run[0] - offset].first_line + 1, self._blocks[run[-1] - offset].end_line
