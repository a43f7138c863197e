"""A builder of Gemini CLI threads in the scratch home directory."""

import json
import uuid
from datetime import UTC, datetime
from pathlib import Path

from tests.support.transcripts import DEFAULT_AGE_SECONDS, TranscriptBuilder

ACKNOWLEDGEMENT = "Got it."


def create_project_directory(launch_directory):
    directory = Path.home() / ".gemini" / "tmp" / Path(launch_directory).name
    (directory / "chats").mkdir(parents=True, exist_ok=True)
    (directory / ".project_root").write_text(str(launch_directory), encoding="utf-8")
    return directory


class GeminiThread(TranscriptBuilder):
    runtime = "gemini-cli"

    def __init__(self, workspace, *, thread_id=None, age_seconds=DEFAULT_AGE_SECONDS, is_interactive=True, path=None):
        super().__init__(workspace, thread_id, age_seconds, path)
        self.last_message_id = None
        now = self.advance_clock()
        self.append_line({"sessionId": self.id, "projectHash": "0" * 64, "startTime": now, "lastUpdated": now})
        self.add_message("user", [{"text": "<session_context>\nThe directory is empty.\n</session_context>"}])
        if is_interactive:
            self.log_prompt()

    def get_default_path(self):
        name = f"session-{datetime.fromtimestamp(self.clock, UTC):%Y-%m-%dT%H-%M}-{self.id[:8]}.jsonl"
        return create_project_directory(self.workspace) / "chats" / name

    def log_prompt(self):
        path = self.path.parents[1] / "logs.json"
        entries = json.loads(path.read_bytes()) if path.exists() else []
        entry = {"sessionId": self.id, "type": "user", "message": "A prompt.", "timestamp": self.advance_clock()}
        path.write_text(json.dumps([*entries, entry], indent=2), encoding="utf-8")

    def append_message(self, message_type, content, **fields):
        record = {"id": str(uuid.uuid4()), "timestamp": self.advance_clock(), "type": message_type, "content": content}
        self.last_message_id = fields.get("id", record["id"])
        return self.append_line(record | fields)

    def add_message(self, message_type, content, **fields):
        line = self.append_message(message_type, content, **fields)
        self.append_line({"$set": {"lastUpdated": self.advance_clock()}})
        return line

    def add_user_message(self, text, **fields):
        return self.add_message("user", [{"text": text}], **fields)

    def add_reply(self, text, context_tokens=15_000):
        return self.add_message("gemini", text, **self._build_usage(context_tokens))

    def add_tool_call(self, name, arguments, output="OK", *, status="success", text=""):
        self.add_reply(text)
        call, fields = {"id": uuid.uuid4().hex, "name": name, "args": arguments}, {"id": self.last_message_id}
        result = [{"functionResponse": {"id": call["id"], "name": name, "response": {"output": output}}}]
        for state in ({"status": "scheduled"}, {"status": status, "result": result}):
            line = self.append_message("gemini", text, toolCalls=[call | state], **fields, **self._build_usage(15_000))
        self.add_message("user", result)
        return line

    def add_file_write(self, path, text, *, is_failed=False):
        status = "error" if is_failed else "success"
        return self.add_tool_call("write_file", {"file_path": path, "content": text}, status=status)

    def add_shell_command(self, command, output="", *, is_failed=False):
        result = f"Output: {output}" + "\nExit Code: 1" * is_failed
        return self.add_tool_call("run_shell_command", {"command": command}, result)

    def resume_thread(self):
        self.append_line({"$set": {"sessionId": self.id}})

    def add_compaction(self, summary="Summary of the work.", kept_prompts=()):
        """Return the new IDs of `kept_prompts`."""
        self.resume_thread()
        self.append_message("user", [{"text": f"<state_snapshot>{summary}</state_snapshot>"}])
        self.append_message("gemini", [{"text": ACKNOWLEDGEMENT}])
        kept_ids = []
        for text in kept_prompts:
            self.append_message("user", [{"text": text}])
            kept_ids.append(self.last_message_id)
            self.append_message("gemini", [{"text": "A copied reply."}])
        self.append_line({"$patch": {"removeIds": []}})
        self.append_line({"$set": {"lastUpdated": self.advance_clock()}})
        return kept_ids

    def _build_usage(self, context_tokens):
        tokens = {"input": context_tokens - 40, "output": 40, "cached": 100, "total": context_tokens}
        return {"thoughts": [], "tokens": tokens, "model": "gemini-2.5-pro"}
