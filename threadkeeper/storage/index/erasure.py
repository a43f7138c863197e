"""Removes stored text from the index. Transcripts are never altered."""

import hashlib
from collections.abc import Collection, Iterable

import msgspec

from threadkeeper.storage.database import Connection


def compute_event_key(value: bytes) -> str:
    """Return the identity of an encoded event, which is the same in every fork and after a rebuild."""
    fields = msgspec.msgpack.decode(value)
    content = [item for name, item in fields.items() if name != "line"]
    return fields.get("id") or hashlib.blake2b(msgspec.msgpack.encode(content), digest_size=16).hexdigest()


def find_events(
    connection: Connection, source_keys: Iterable[str], message_ids: Collection[str], texts: Collection[str]
) -> dict[int, str]:
    """Return by row ID the keys of the events that contain one of `texts` or belong to the exchanges `message_ids`."""
    needles = [text.encode() for text in texts]
    query = (
        "SELECT events.id, message_id, value FROM events LEFT JOIN exchanges ON exchanges.id = exchange_id"
        " WHERE events.source_id = (SELECT id FROM sources WHERE source_key = ?)"
    )
    return {
        row_id: compute_event_key(value)
        for source_key in source_keys
        for row_id, message_id, value in connection.execute(query, (source_key,))
        if message_id in message_ids or any(needle in value for needle in needles)
    }


def find_old_events(connection: Connection, source_keys: Iterable[str], cutoff_time: float) -> dict[int, str]:
    """Return by row ID the kinds of the events that precede each source's first exchange since `cutoff_time`."""
    query = (
        "SELECT events.id, kind FROM events JOIN sources ON sources.id = source_id WHERE source_key = ?1 AND line <"
        " (SELECT coalesce(min(line), 1e18) FROM exchanges WHERE source_id = sources.id AND timestamp >= ?2)"
    )
    return {row_id: kind for key in source_keys for row_id, kind in connection.execute(query, (key, cutoff_time))}


def delete_events(connection: Connection, row_ids: Iterable[int]) -> None:
    """An exchange without its user message is no longer read."""
    with connection:
        connection.executemany("DELETE FROM events WHERE id = ?", zip(row_ids))
    connection.truncate_log()
