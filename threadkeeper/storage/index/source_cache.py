"""Caches each source's header and statistics, which is all that `status` needs."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import msgspec

from threadkeeper.core.threads import ThreadHeader, ThreadSource, ThreadStatistics
from threadkeeper.storage.database import Connection

_HEADER_DECODER = msgspec.msgpack.Decoder(ThreadHeader | None)
_STATISTICS_DECODER = msgspec.msgpack.Decoder(ThreadStatistics)


class CachedHeader(NamedTuple):
    runtime: str
    path: str
    signature: str
    header: ThreadHeader | None


class SourceCache:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def get_headers(self) -> dict[str, CachedHeader]:
        """Return the header of every known source, by its key."""
        rows = self._connection.execute("SELECT source_key, runtime, path, signature, header FROM headers")
        return {row[0]: CachedHeader(row[1], row[2], row[3], _HEADER_DECODER.decode(row[4])) for row in rows}

    def store_headers(self, headers: Iterable[tuple[ThreadSource, ThreadHeader | None]]) -> None:
        rows = [
            (source.key, source.runtime, source.path, source.signature, msgspec.msgpack.encode(header))
            for source, header in headers
        ]
        self._write_rows("INSERT OR REPLACE INTO headers VALUES (?, ?, ?, ?, ?)", rows)

    def get_statistics(self, source: ThreadSource) -> tuple[ThreadStatistics | None, bool]:
        """Return the stored statistics and whether they are current. Only outdated ones carry their cursor."""
        row = self._connection.execute(
            "SELECT statistics, signature = :signature, iif(signature = :signature, x'', cursor)"
            " FROM statistics WHERE source_key = :key",
            {"signature": source.signature, "key": source.key},
        ).fetchone()
        if row is None:
            return None, False
        statistics = _STATISTICS_DECODER.decode(row[0])
        statistics.cursor = row[2]
        return statistics, bool(row[1])

    def store_statistics(self, results: Iterable[tuple[ThreadSource, ThreadStatistics]]) -> None:
        rows = [
            (
                source.key,
                source.signature,
                msgspec.msgpack.encode(msgspec.structs.replace(item, cursor=b"")),
                item.cursor,
            )
            for source, item in results
        ]
        self._write_rows("INSERT OR REPLACE INTO statistics VALUES (?, ?, ?, ?)", rows)

    def _write_rows(self, statement: str, rows: Sequence[tuple[object, ...]]) -> None:
        if rows:
            with self._connection:
                self._connection.executemany(statement, rows)
