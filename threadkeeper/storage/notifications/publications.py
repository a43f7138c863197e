"""The findings that the last check of each workspace published. Hooks import this module."""

import sqlite3
import time

from threadkeeper.storage.notifications.tables import Table

TYPE_CHECKING = False  # Importing `typing` would slow every hook.
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping


class Publications(Table):
    def get_publication(self, workspace: str) -> sqlite3.Row | None:
        return self._select_row("SELECT * FROM publications WHERE workspace = ?", workspace)

    def get_newest_publication(self, project: str) -> sqlite3.Row | None:
        return self._select_row("SELECT * FROM publications WHERE project = ? ORDER BY checked_at DESC", project)

    def replace_publication(self, publication: Mapping[str, object], findings: Iterable[Mapping[str, object]]) -> None:
        """Store one row of `publications`, and make `findings` the rows of its workspace."""
        with self.connection:
            self.connection.execute("DELETE FROM findings WHERE workspace = :workspace", publication)
            self._replace_row("publications", publication)
            for finding in findings:
                self._replace_row("findings", finding)

    def list_findings(self, workspace: str, thread_id: str | None = None) -> list[sqlite3.Row]:
        """Return the published findings with `is_withdrawn`. With `thread_id`, other threads' hints are left out."""
        return self._select_rows(
            "SELECT findings.*, coalesce(withdrawn_at >= findings.checked_at, 0) AS is_withdrawn"
            " FROM findings JOIN publications USING (workspace)"
            " LEFT JOIN withdrawals ON withdrawals.project = publications.project AND finding_id = id"
            " WHERE workspace = ? AND (is_warning OR coalesce(instr(thread_ids, ?), 1)) ORDER BY rank",
            workspace,
            thread_id,
        )

    def set_fix_target(self, workspace: str, finding_id: str, fix_target: str) -> None:
        query = "UPDATE findings SET fix_target = ? WHERE workspace = ? AND id = ?"
        self.connection.execute(query, (fix_target, workspace, finding_id))

    def set_withdrawn(self, project: str, finding_id: str, is_withdrawn: bool) -> None:
        """Hold back a finding that was fixed or dismissed, until a check that starts later publishes it again."""
        row = {"project": project, "finding_id": finding_id, "withdrawn_at": time.time() if is_withdrawn else 0}
        self._replace_row("withdrawals", row)

    def erase_findings(self, finding_ids: Iterable[str], texts: Iterable[str]) -> None:
        """Delete the findings with `finding_ids`, and those that contain one of `texts`."""
        self.connection.executemany("DELETE FROM findings WHERE id = ?", zip(finding_ids))
        self.connection.executemany("DELETE FROM findings WHERE instr(lesson || text_en || text_zh, ?)", zip(texts))
