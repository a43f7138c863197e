"""A builder of OpenCode sessions in the scratch home directory, in the schema that the real program wrote."""

import json
import sqlite3
import time
import uuid
import weakref
from pathlib import Path

from tests.support.transcripts import DEFAULT_AGE_SECONDS

SAMPLE_PATH = Path(__file__).parents[1] / "runtimes" / "samples" / "opencode" / "opencode.sql"
HEADLESS_PERMISSION = [{"permission": name, "pattern": "*", "action": "deny"} for name in ("question", "plan_exit")]
MODEL = {"providerID": "mock", "modelID": "m"}


def get_default_database_path():
    return Path.home() / ".local" / "share" / "opencode" / "opencode.db"


def open_database(path, *, with_samples=False):
    is_new = not path.exists()
    path.parent.mkdir(parents=True, exist_ok=True)
    connection = sqlite3.connect(path, autocommit=True)
    connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF")
    if is_new:
        lines = SAMPLE_PATH.read_text(encoding="utf-8").splitlines()
        connection.executescript("\n".join(line for line in lines if with_samples or not line.startswith("INSERT")))
    return connection


class OpenCodeThread:
    """Each `add_*` method returns the position of its message."""

    runtime = "opencode"

    def __init__(self, workspace, *, age_seconds=DEFAULT_AGE_SECONDS, is_interactive=True, parent_id=None, path=None):
        self.workspace = Path(workspace)
        self.id = f"ses_{uuid.uuid4().hex[:26]}"
        self.path = Path(path or get_default_database_path())
        self.clock_ms = int((time.time() - age_seconds) * 1000)
        self.message_ids = []
        self.connection = open_database(self.path)
        weakref.finalize(self, self.connection.close)
        permission = None if is_interactive else json.dumps(HEADLESS_PERMISSION)
        self.connection.execute(
            "INSERT INTO session (id, project_id, parent_id, slug, directory, title, version, permission, time_created,"
            " time_updated) VALUES (?, 'global', ?, 'slug', ?, 'Title', '1.19.5', ?, ?, ?)",
            (self.id, parent_id, str(self.workspace), permission, self.clock_ms, self.clock_ms),
        )

    def update_session(self, **columns):
        self.clock_ms += 20
        values = {"time_updated": self.clock_ms, **columns}
        assignments = ", ".join(f"{name} = :{name}" for name in values)
        self.connection.execute(f"UPDATE session SET {assignments} WHERE id = :id", values | {"id": self.id})

    def add_message(self, data, *parts):
        self.update_session()
        self.message_ids.append(self._insert_row("message", "msg", data))
        for part in parts:
            self.add_part(part)
        return len(self.message_ids)

    def add_part(self, data):
        self._insert_row("part", "prt", data, message_id=self.message_ids[-1])

    def add_user_message(self, text, *extra_parts):
        data = {"role": "user", "agent": "build", "model": MODEL, "summary": {"diffs": []}}
        return self.add_message(data, {"type": "text", "text": text}, *extra_parts)

    def add_reply(self, text, context_tokens=15_000, **fields):
        return self.add_message(self.build_reply(context_tokens) | fields, {"type": "text", "text": text})

    def add_exchange(self, request, reply="Done.", **reply_options):
        line = self.add_user_message(request)
        self.add_reply(reply, **reply_options)
        return line

    def add_tool_call(self, tool, tool_input, output="OK", *, is_failed=False, metadata=None):
        state = {"status": "error" if is_failed else "completed", "input": tool_input, "output": output}
        part = {"type": "tool", "tool": tool, "state": state | {"metadata": metadata or {}}}
        step_end = {"type": "step-finish", "reason": "tool-calls"}
        return self.add_message(self.build_reply() | {"finish": "tool-calls"}, {"type": "step-start"}, part, step_end)

    def add_file_write(self, path, text, *, is_failed=False):
        return self.add_tool_call("write", {"filePath": path, "content": text}, is_failed=is_failed)

    def add_shell_command(self, command, output="", *, is_failed=False):
        return self.add_tool_call("bash", {"command": command}, output, metadata={"exit": int(is_failed)})

    def add_compaction(self, summary="Summary of the work.", **fields):
        self.add_message({"role": "user", "model": MODEL}, {"type": "compaction", "auto": True})
        data = self.build_reply() | {"summary": True, "mode": "compaction", "parentID": self.message_ids[-1]}
        return self.add_message(data | fields, {"type": "text", "text": summary})

    def build_reply(self, context_tokens=15_000):
        cache = {"read": context_tokens - 43, "write": 0}
        tokens = {"total": context_tokens, "input": 3, "output": 40, "cache": cache}
        times = {"created": self.clock_ms, "completed": self.clock_ms + 30}
        return {"role": "assistant", **MODEL, "cost": 0.01, "tokens": tokens, "time": times, "finish": "stop"}

    def update_last_message(self, data):
        self.clock_ms += 20
        query = "UPDATE message SET data = ?, time_updated = ? WHERE id = ?"
        self.connection.execute(query, (json.dumps(data), self.clock_ms, self.message_ids[-1]))

    def hide_messages(self, first_line):
        """Act as `/undo`, or as `/redo` for None."""
        self.update_session(revert=first_line and json.dumps({"messageID": self.message_ids[first_line - 1]}))

    def delete_messages(self, first_line, last_line=None):
        for message_id in self.message_ids[first_line - 1 : last_line]:
            self.connection.execute("DELETE FROM part WHERE message_id = ?", (message_id,))
            self.connection.execute("DELETE FROM message WHERE id = ?", (message_id,))
            self.message_ids.remove(message_id)
        self.update_session(revert=None)

    def _insert_row(self, table, prefix, data, **columns):
        self.clock_ms += 1
        row = {"id": f"{prefix}_{self.clock_ms:012x}{uuid.uuid4().hex[:14]}", "session_id": self.id, **columns}
        row |= {"time_created": self.clock_ms, "time_updated": self.clock_ms}
        row["data"] = json.dumps(data, ensure_ascii=False, separators=(",", ":"))
        self.connection.execute(f"INSERT INTO {table} ({', '.join(row)}) VALUES (:{', :'.join(row)})", row)
        return row["id"]
