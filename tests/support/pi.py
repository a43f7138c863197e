"""A builder of pi threads in the scratch home directory."""

import re
import uuid
from pathlib import Path

from tests.support.transcripts import DEFAULT_AGE_SECONDS, TranscriptBuilder
from threadkeeper.storage.thread_records import ThreadRecords


class PiThread(TranscriptBuilder):
    runtime = "pi"

    def __init__(self, workspace, *, thread_id=None, age_seconds=DEFAULT_AGE_SECONDS, is_interactive=False, path=None):
        super().__init__(workspace, thread_id, age_seconds, path)
        self.leaf_id = None
        header = {"type": "session", "version": 3, "id": self.id, "timestamp": self.advance_clock()}
        self.append_line(header | {"cwd": str(self.workspace)})
        if is_interactive:
            ThreadRecords().record_client_principal(self.id, "local")

    def get_default_path(self):
        directory_name = re.sub(r"[/\\:]", "-", str(self.workspace).lstrip("/"))
        return Path.home() / ".pi" / "agent" / "sessions" / f"--{directory_name}--" / f"2027_{self.id}.jsonl"

    def add_entry(self, entry_type, **fields):
        entry = {"type": entry_type, "id": uuid.uuid4().hex[:8], "parentId": self.leaf_id}
        self.leaf_id = entry["id"]
        return self.append_line(entry | {"timestamp": self.advance_clock(), **fields})

    def add_user_message(self, text):
        return self.add_entry("message", message={"role": "user", "content": [{"type": "text", "text": text}]})

    def add_reply(self, text, context_tokens=15_000):
        return self._add_assistant_block({"type": "text", "text": text}, context_tokens, "stop")

    def add_tool_call(self, name, arguments, output="OK", *, is_failed=False):
        call = {"type": "toolCall", "id": uuid.uuid4().hex, "name": name, "arguments": arguments}
        line = self._add_assistant_block(call, 15_000, "toolUse")
        result = {"role": "toolResult", "toolCallId": call["id"], "content": [{"type": "text", "text": output}]}
        self.add_entry("message", message=result | {"isError": is_failed})
        return line

    def add_file_write(self, path, text, *, is_failed=False):
        return self.add_tool_call("write", {"path": path, "content": text}, is_failed=is_failed)

    def add_shell_command(self, command, output="", *, is_failed=False):
        return self.add_tool_call("bash", {"command": command}, output, is_failed=is_failed)

    def add_compaction(self, summary="Summary of the work."):
        return self.add_entry("compaction", summary=summary, firstKeptEntryId=self.leaf_id, tokensBefore=180_000)

    def _add_assistant_block(self, block, context_tokens, stop_reason):
        usage = {"input": 3, "output": 40, "cacheRead": context_tokens - 43, "totalTokens": context_tokens}
        message = {"role": "assistant", "content": [block], "model": "m", "usage": usage, "stopReason": stop_reason}
        return self.add_entry("message", message=message)
