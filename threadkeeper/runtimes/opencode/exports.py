"""Builds documents in the format of `opencode export`, which `opencode import` accepts."""

import json
import secrets
import string
from collections.abc import Iterator
from typing import Any

from threadkeeper.core.errors import ThreadkeeperError
from threadkeeper.runtimes.opencode.database import SessionDatabase

_ID_TIME_MASK = 2**48 - 1


def generate_id(prefix: str, time_ms: int) -> str:
    """OpenCode sorts by ID: sessions newest first, and everything else oldest first."""
    value = ~(time_ms << 12) if prefix == "ses" else time_ms << 12
    suffix = "".join(secrets.choice(string.ascii_letters + string.digits) for _ in range(14))
    return f"{prefix}_{value & _ID_TIME_MASK:012x}{suffix}"


def read_session_info(database: SessionDatabase, session_id: str) -> dict[str, Any]:
    cursor = database.select_rows("SELECT * FROM session WHERE id = ?", session_id)
    if (values := cursor.fetchone()) is None:
        raise ThreadkeeperError(f"OpenCode has deleted thread {session_id}; `threadkeeper status` lists the others")
    row = dict(zip((column[0] for column in cursor.description), values, strict=True))
    info = {
        **{name: row.get(name) for name in ("id", "slug", "directory", "title", "version", "agent", "cost")},
        **{name: json.loads(row.get(name) or "null") for name in ("model", "permission", "revert", "metadata")},
        "parentID": row["parent_id"],
        "time": {"created": row["time_created"], "updated": row["time_updated"]},
    }
    return {name: value for name, value in info.items() if value is not None}


def stream_export(path: str, session_id: str) -> Iterator[bytes]:
    """Yield the rows of one session and of no other table, one per line, with the bytes that the database holds."""
    with SessionDatabase(path) as database:
        info = json.dumps(read_session_info(database, session_id), ensure_ascii=False)
        yield f'{{"info":{info},"messages":['.encode()
        query = "SELECT id, CAST(data AS BLOB) FROM message WHERE session_id = ? ORDER BY time_created, id"
        for index, (message_id, data) in enumerate(database.select_rows(query, session_id)):
            yield b"," * bool(index) + b'\n{"info":' + _add_fields(data, id=message_id, sessionID=session_id)
            yield b',"parts":['
            parts = database.select_rows(
                "SELECT id, CAST(data AS BLOB) FROM part WHERE message_id = ? ORDER BY id", message_id
            )
            for part_index, (part_id, part) in enumerate(parts):
                fields = {"id": part_id, "sessionID": session_id, "messageID": message_id}
                yield b"," * bool(part_index) + b"\n" + _add_fields(part, **fields)
            yield b"]}"
        yield b"]}\n"


def _add_fields(json_object: bytes, **fields: str) -> bytes:
    return json.dumps(fields, separators=(",", ":")).encode()[:-1] + b"," + json_object.lstrip()[1:]
