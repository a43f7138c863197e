"""Follows rewinds in a transcript whose records name their parents, where abandoned records stay in the file.

A turn is a prompt with the records that descend from it, and is identified by the prompt's line. A prompt that does not
continue the latest turn abandons every turn that is not its ancestor.
"""

from collections.abc import Iterator

import msgspec

from threadkeeper.core.threads import BranchChange

MAX_TURN_COUNT = 500
MAX_RECENT_RECORD_COUNT = 500
_ROOT_TURN = 0


class BranchTracker(msgspec.Struct):
    parents_by_turn: dict[int, int] = {}
    turns_by_recent_record: dict[str, int] = {}
    turns_by_branch_point: dict[str, int] = {}
    """The prompts and their parent records, to which a rewind can return long afterwards."""
    latest_turn: int = _ROOT_TURN
    is_chained: bool = False
    """Records name their parents, so a prompt without one starts the conversation again."""

    def add_record(self, record_id: str, parent_id: str | None) -> None:
        self.is_chained |= parent_id is not None
        self.turns_by_recent_record[record_id] = self._find_turn(parent_id)
        _remove_oldest(self.turns_by_recent_record, MAX_RECENT_RECORD_COUNT)

    def add_prompt(self, record_id: str, parent_id: str | None, line: int) -> Iterator[BranchChange]:
        parent_turn = _ROOT_TURN if parent_id is None and self.is_chained else self._find_turn(parent_id)
        if parent_turn != self.latest_turn:
            yield from self._switch_branch(parent_turn, line)
        if parent_id:
            self.turns_by_branch_point.setdefault(parent_id, parent_turn)
        self.parents_by_turn[line] = parent_turn
        self.turns_by_branch_point[record_id] = self.latest_turn = line
        _remove_oldest(self.parents_by_turn, MAX_TURN_COUNT)
        _remove_oldest(self.turns_by_branch_point, 2 * MAX_TURN_COUNT)

    def _find_turn(self, record_id: str | None) -> int:
        """An unknown record, such as the parent of a compaction boundary, belongs to the latest turn."""
        default = self.turns_by_branch_point.get(record_id or "", self.latest_turn)
        return self.turns_by_recent_record.get(record_id or "", default)

    def _switch_branch(self, new_turn: int, line: int) -> Iterator[BranchChange]:
        previous_branch, branch = self._list_ancestors(self.latest_turn), self._list_ancestors(new_turn)
        turns = list(self.parents_by_turn)
        for turn, next_turn in zip(turns, [*turns[1:], line], strict=True):
            if (turn in previous_branch) != (turn in branch):
                yield BranchChange(turn, next_turn - 1, is_abandoned=turn in previous_branch)

    def _list_ancestors(self, turn: int) -> set[int]:
        ancestors = set()
        while turn in self.parents_by_turn:
            ancestors.add(turn)
            turn = self.parents_by_turn[turn]
        return ancestors


def _remove_oldest[Key](mapping: dict[Key, int], max_count: int) -> None:
    while len(mapping) > max_count:
        del mapping[next(iter(mapping))]
