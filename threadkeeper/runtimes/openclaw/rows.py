"""Reads one session's rows from an agent's database. Hooks import this module.

A row's `seq` starts at 0 with the header. `session_transcript_active_events` lists the rows of the live branch.
"""

from threadkeeper.runtimes.shared.databases import RuntimeDatabase

TYPE_CHECKING = False  # Importing `typing` would slow every hook.
if TYPE_CHECKING:
    from collections.abc import Iterator

type RowRange = tuple[int, int]
"""The first and the last `seq`."""

_REQUIRED_COLUMNS = {
    "transcript_events": ("session_id", "seq", "event_json", "created_at"),
    "session_transcript_active_events": ("session_id", "active_position", "event_seq"),
    "session_nodes": ("session_key", "current_session_id", "entry_json", "status"),
    "session_windows": ("session_id", "session_key", "created_at"),
}
_FIRST_TRANSCRIPT_SCHEMA_VERSION = 4
_TYPE_PREFIX_BYTES = 600
"""A record's type is this close to the start of its JSON, and of the index data that a compressed row has instead."""
_MAX_CONTROL_RECORD_BYTES = 400
"""A `reset` or `leaf` record holds a few IDs and a time."""
_IN_RANGE = "FROM transcript_events WHERE session_id = ? AND seq BETWEEN ? AND ?"


def has_transcripts(database: RuntimeDatabase) -> bool:
    """Releases that keep transcripts in files have a database too. Raise UnreadableFileError for an unknown schema."""
    is_early = database.get_schema_version() < _FIRST_TRANSCRIPT_SCHEMA_VERSION
    if is_early and not database.get_column_names("transcript_events"):
        return False
    database.require_columns(_REQUIRED_COLUMNS)
    return True


class SessionRows:
    def __init__(self, database: RuntimeDatabase, session_id: str) -> None:
        self.database = database
        self.session_id = session_id
        # The first releases with this table had no compression.
        if "event_zstd" in database.get_column_names("transcript_events"):
            self._size = "coalesce(event_utf8_bytes, length(CAST(event_json AS BLOB)))"
            self._plain_text, self._compressed = "coalesce(event_json, navigation_json)", "event_zstd"
        else:
            self._size, self._plain_text, self._compressed = "length(CAST(event_json AS BLOB))", "event_json", "NULL"

    def get_last_seq(self) -> int:
        """Return -1 if the session has no rows."""
        query = "SELECT coalesce(max(seq), -1) FROM transcript_events WHERE session_id = ?"
        return int(self.database.select_row(query, self.session_id)[0])

    def get_branch_tip(self, max_position: int = 2**62) -> tuple[int, int]:
        """Return the position on the live branch and the `seq` of its last row, both -1 if it is empty."""
        query = (
            "SELECT active_position, event_seq FROM session_transcript_active_events"
            " WHERE session_id = ? AND active_position <= ? ORDER BY active_position DESC LIMIT 1"
        )
        tip: tuple[int, int] = self.database.select_row(query, self.session_id, max_position) or (-1, -1)
        return tip

    def list_live_ranges(self, first_seq: int, first_position: int = 0) -> list[RowRange]:
        """Return the live rows from `first_seq` on. The live branch has none of them before `first_position`."""
        selection = (
            "FROM session_transcript_active_events WHERE session_id = ? AND active_position >= ? AND event_seq >= ?"
        )
        parameters, (tip_position, tip_seq) = (self.session_id, first_position, first_seq), self.get_branch_tip()
        query = f"SELECT active_position, event_seq {selection} ORDER BY active_position LIMIT 1"
        first = self.database.select_row(query, *parameters)
        if first and tip_position - first[0] == tip_seq - first[1]:  # The usual branch has no gap.
            ranges = [(first[1], tip_seq)]
        else:
            query = f"SELECT min(event_seq), max(event_seq) {selection} GROUP BY event_seq - active_position ORDER BY 1"
            ranges = self.database.select_rows(query, *parameters).fetchall()
        # OpenClaw can update the branch after it appends. Those rows are live, unless a `leaf` moved the tip again.
        start, end = max(first_seq, tip_seq + 1), self.get_last_seq()
        start = max([start, *(seq + 1 for seq in self.scan_range((start, end), "leaf")[1]["leaf"])])
        return [*ranges, (start, end)] if start <= end else ranges

    def scan_range(self, rows: RowRange, *record_types: str) -> tuple[int, dict[str, list[int]]]:
        """Return the uncompressed size of `rows`, and the `seq` of those with each of `record_types`."""
        condition = " OR ".join(map(self._build_type_filter, record_types)) or "0"
        query = f"SELECT total({self._size}), group_concat(seq) FILTER (WHERE {condition}) {_IN_RANGE}"
        size_bytes, candidates = self.database.select_row(query, self.session_id, *rows)
        found: dict[str, list[int]] = {name: [] for name in record_types}
        for seq in sorted(map(int, candidates.split(",") if candidates else ())):
            found.get(self._get_record_type(seq), []).append(seq)
        return int(size_bytes), found

    def scan_since_reset(self, ranges: list[RowRange], *record_types: str) -> tuple[int, dict[str, list[int]], int]:
        """Return `scan_range` for the rows of `ranges` after their last `reset` record, and its `seq` or -1."""
        size_bytes = 0
        found: dict[str, list[int]] = {name: [] for name in record_types}
        for first_seq, last_seq in reversed(ranges):
            range_bytes, range_found = self.scan_range((first_seq, last_seq), "reset", *record_types)
            reset_seq = max(range_found["reset"], default=-1)
            size_bytes += range_bytes if reset_seq < 0 else self.scan_range((reset_seq + 1, last_seq))[0]
            for name in record_types:
                found[name][:0] = [seq for seq in range_found[name] if seq > reset_seq]
            if reset_seq >= 0:
                return size_bytes, found, reset_seq
        return size_bytes, found, -1

    def read_records(self, rows: RowRange, *, is_reversed: bool = False) -> Iterator[tuple[int, bytes]]:
        """Yield the `seq` and the JSON of each row. The JSON of a damaged compressed row is `?`."""
        order = "DESC" if is_reversed else "ASC"
        query = f"SELECT seq, CAST(event_json AS BLOB), {self._compressed} {_IN_RANGE} ORDER BY seq {order}"
        for seq, content, compressed in self.database.select_rows(query, self.session_id, *rows):
            yield seq, content if content is not None else _decompress_record(compressed)

    def read_record(self, seq: int) -> bytes:
        """Return empty bytes if there is no such row."""
        return next((content for _, content in self.read_records((seq, seq))), b"")

    def _build_type_filter(self, record_type: str) -> str:
        """Return a fast SQL condition that every row with `record_type` satisfies, and few others."""
        prefix = f"substr(CAST({self._plain_text} AS BLOB), 1, {_TYPE_PREFIX_BYTES})"
        is_small = f"{self._size} < {_MAX_CONTROL_RECORD_BYTES}" if record_type in ("reset", "leaf") else "1"
        return f"({is_small} AND instr({prefix}, CAST('{record_type}\"' AS BLOB)))"

    def _get_record_type(self, seq: int) -> str:
        query = (
            f"SELECT iif(json_valid(text), coalesce(json_extract(text, '$.type'), json_extract(text, ?)), '')"
            f" FROM (SELECT {self._plain_text} AS text {_IN_RANGE})"
        )
        return str(self.database.select_row(query, "$.navigation.type", self.session_id, seq, seq)[0])


def _decompress_record(compressed: bytes | None) -> bytes:
    from compression import zstd

    try:
        return zstd.decompress(compressed or b"") or b"?"
    except zstd.ZstdError:
        return b"?"
