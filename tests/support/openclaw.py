"""Builders of OpenClaw threads in both storage generations, and the payloads of its plugin."""

import json
import sqlite3
import uuid
from compression import zstd
from pathlib import Path

from tests.support.hooks import Response
from tests.support.transcripts import DEFAULT_AGE_SECONDS, TranscriptBuilder
from threadkeeper.hook.handler import handle_event
from threadkeeper.runtimes.openclaw.hook_protocol import parse_event

DIRECT_KEY = "agent:main:main"
GROUP_KEY = "agent:main:telegram:group:-1001"
MIN_COMPRESSED_BYTES = 1024
SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = OFF;
PRAGMA user_version = 23;
CREATE TABLE IF NOT EXISTS session_nodes (session_key TEXT PRIMARY KEY, current_session_id, entry_json, status);
CREATE TABLE IF NOT EXISTS session_windows (session_id TEXT PRIMARY KEY, session_key TEXT, created_at);
CREATE TABLE IF NOT EXISTS transcript_events (
    session_id TEXT, seq INTEGER, event_json, created_at, event_zstd, event_utf8_bytes, navigation_json,
    PRIMARY KEY (session_id, seq)
);
CREATE TABLE IF NOT EXISTS session_transcript_active_events (
    session_id TEXT, active_position INTEGER, event_seq INTEGER, PRIMARY KEY (session_id, active_position)
);
"""


def get_database_path(home, agent="main"):
    return home / ".openclaw" / "agents" / agent / "agent" / "openclaw-agent.sqlite"


def load_database_dump(home, agent, dump_path):
    path = get_database_path(home, agent)
    path.parent.mkdir(parents=True)
    connection = sqlite3.connect(path)
    connection.executescript(f"BEGIN; {dump_path.read_text(encoding='utf-8')} COMMIT;")
    connection.close()
    return path


class OpenClawFileThread(TranscriptBuilder):
    """A Telegram chat in the file generation."""

    runtime = "openclaw"

    def __init__(self, workspace, *, key=DIRECT_KEY, sender_id="4242", age_seconds=DEFAULT_AGE_SECONDS, path=None):
        super().__init__(workspace, None, age_seconds, path)
        self.key = key
        self.sender_id = sender_id
        self.leaf_id = None
        self.start_session()

    def get_default_path(self):
        return Path.home() / ".openclaw" / "agents" / "main" / "sessions" / f"{self.id}.jsonl"

    def start_session(self):
        self.set_status("done")
        self.append_line(
            {"type": "session", "id": self.id, "timestamp": self.advance_clock(), "cwd": str(self.workspace)}
        )

    def build_session_entry(self):
        origin = {"provider": "telegram", "from": f"telegram:{self.sender_id}"}
        chat_type = "group" if ":group:" in self.key else "direct"
        return {"sessionId": self.id, "chatType": chat_type, "origin": origin, "contextTokens": 200_000}

    def set_status(self, status):
        path = self.path.with_name("sessions.json")
        entries = json.loads(path.read_bytes()) if path.exists() else {}
        entries[self.key] = self.build_session_entry() | {"sessionFile": str(self.path), "status": status}
        path.write_text(json.dumps(entries, indent=2), encoding="utf-8")

    def add_record(self, record_type, **fields):
        parent_id, self.leaf_id = self.leaf_id, uuid.uuid4().hex[:8]
        header = {"type": record_type, "id": self.leaf_id, "parentId": parent_id, "timestamp": self.advance_clock()}
        return self.append_line(header | fields)

    def add_user_message(self, text, **fields):
        return self.add_record("message", message={"role": "user", "content": text, **fields})

    def add_reply(self, text, context_tokens=15_000):
        return self._add_assistant_block({"type": "text", "text": text}, context_tokens)

    def add_tool_call(self, name, arguments, output="OK", **result_fields):
        call = {"type": "toolCall", "id": f"call_{uuid.uuid4().hex}", "name": name, "arguments": arguments}
        line = self._add_assistant_block(call, 15_000)
        result = {"role": "toolResult", "toolCallId": call["id"], "content": [{"type": "text", "text": output}]}
        self.add_record("message", message=result | result_fields)
        return line

    def add_file_write(self, path, text, *, is_failed=False):
        return self.add_tool_call("write", {"path": path, "content": text}, isError=is_failed)

    def add_shell_command(self, command, output="", *, is_failed=False):
        return self.add_tool_call("exec", {"command": command}, output, details={"exitCode": int(is_failed)})

    def add_compaction(self, summary="Summary of the work.", tokens_before=180_000):
        return self.add_record("compaction", summary=summary, tokensBefore=tokens_before, tokensAfter=3000)

    def build_payload(self, hook, prompt=None, **context):
        defaults = {"agentId": "main", "sessionKey": self.key, "sessionId": self.id, "trigger": "user"}
        chat = {"workspaceDir": str(self.workspace), "messageProvider": "telegram", "senderId": self.sender_id}
        return {"hook": hook, "event": {"prompt": prompt}, "ctx": defaults | chat | context}

    def call_hook(self, prompt="next", hook="before_prompt_build", **context):
        """Call the hook's handler in the test's process."""
        event = parse_event(self.build_payload(hook, prompt, **context))
        return Response(*handle_event(self.runtime, event)) if event else Response("", "")

    def _add_assistant_block(self, block, context_tokens):
        usage = {"input": 60, "output": 40, "cacheRead": context_tokens - 100, "totalTokens": context_tokens}
        message = {"role": "assistant", "content": [block], "model": "claude-opus-5-6", "usage": usage}
        return self.add_record("message", message=message)


class OpenClawThread(OpenClawFileThread):
    """A Telegram chat in the SQLite generation. `size_bytes` is the size of all records that were added."""

    size_bytes = 0

    def get_default_path(self):
        return get_database_path(Path.home())

    def start_session(self):
        self.connection = sqlite3.connect(self.path, autocommit=True)
        self.connection.executescript(SCHEMA)
        self.connection.execute("INSERT INTO session_windows VALUES (?, ?, ?)", (self.id, self.key, self.clock * 1000))
        self.line_count, self.live_seqs = 0, []
        super().start_session()

    def set_status(self, status):
        row = (self.key, self.id, json.dumps(self.build_session_entry()), status)
        self.connection.execute("INSERT OR REPLACE INTO session_nodes VALUES (?, ?, ?, ?)", row)

    def append_line(self, record):
        text = json.dumps(record, ensure_ascii=False, separators=(",", ":"))
        content, seq = text.encode(), self.line_count
        columns = (text, None, None)
        if len(content) >= MIN_COMPRESSED_BYTES:
            columns = (None, zstd.compress(content), json.dumps({"navigation": {"type": record["type"]}}))
        row = (self.id, seq, columns[0], int(self.clock * 1000), columns[1], len(content), columns[2])
        self.connection.execute("INSERT INTO transcript_events VALUES (?, ?, ?, ?, ?, ?, ?)", row)
        if record["type"] not in ("session", "leaf"):
            self._add_live_row(seq)
        self.size_bytes += len(content)
        self.line_count += 1
        return self.line_count

    def add_user_message(self, text, sender_id=None, **fields):
        metadata = {
            "senderIsOwner": False,
            "senderId": sender_id or self.sender_id,
            "transport": {"channel": "telegram"},
        }
        return super().add_user_message(text, **({"__openclaw": metadata} | fields))

    def add_reset(self):
        return self.add_record("reset", reason="new")

    def rewind_to(self, line):
        """As `sessions.rewind` does, continue in a copy whose live branch ends before the user message on `line`."""
        self.switch_branch(self.read_records()[line - 1]["parentId"])

    def switch_branch(self, target_id):
        records = self.read_records()[1:]
        self.id = str(uuid.uuid4())
        self.advance_clock()
        self.start_session()
        for record in records:
            self.append_line(record)
        self.add_record("leaf", targetId=target_id)
        self.leaf_id, branch = target_id, []
        for seq, record in reversed(list(enumerate(records, 1))):
            if record["id"] == target_id:
                branch.append(seq)
                target_id = record["parentId"]
        self.connection.execute("DELETE FROM session_transcript_active_events WHERE session_id = ?", (self.id,))
        self.live_seqs = []
        for seq in reversed(branch):
            self._add_live_row(seq)

    def read_records(self):
        query = "SELECT event_json, event_zstd FROM transcript_events WHERE session_id = ? ORDER BY seq"
        rows = self.connection.execute(query, (self.id,))
        return [json.loads(text or zstd.decompress(compressed)) for text, compressed in rows]

    def _add_live_row(self, seq):
        row = (self.id, len(self.live_seqs), seq)
        self.connection.execute("INSERT INTO session_transcript_active_events VALUES (?, ?, ?)", row)
        self.live_seqs.append(seq)
