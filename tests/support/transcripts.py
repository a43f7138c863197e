"""Builders of Claude Code and Codex threads in the scratch home directory.

    thread = ClaudeCodeThread(workspace)
    line = thread.add_exchange("Use pnpm from now on.", "I will.")

Each `add_*` method appends to the file at once, sets its modification time to the record's time, and returns the
1-based line of the record that evidence would cite.
"""

import json
import os
import re
import time
import uuid
from datetime import UTC, datetime
from pathlib import Path

DEFAULT_AGE_SECONDS = 3 * 3600


class TranscriptBuilder:
    """Appends JSON Lines. `clock` is the time of the last record; tests may advance it."""

    runtime = ""

    def __init__(self, workspace, thread_id, age_seconds, path):
        self.workspace = Path(workspace)
        self.id = thread_id or str(uuid.uuid4())
        self.clock = time.time() - age_seconds
        self.line_count = 0
        self.path = Path(path or self.get_default_path())
        self.path.parent.mkdir(parents=True, exist_ok=True)

    def add_exchange(self, request, reply="Done.", **reply_options):
        line = self.add_user_message(request)
        self.add_reply(reply, **reply_options)
        return line

    def append_line(self, record):
        with self.path.open("a", encoding="utf-8", newline="") as stream:
            stream.write(json.dumps(record, ensure_ascii=False, separators=(",", ":")) + "\n")
        os.utime(self.path, (self.clock, self.clock))
        self.line_count += 1
        return self.line_count

    def advance_clock(self, seconds=0.02):
        self.clock += seconds
        return datetime.fromtimestamp(self.clock, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class ClaudeCodeThread(TranscriptBuilder):
    runtime = "claude-code"

    def __init__(
        self,
        workspace,
        *,
        thread_id=None,
        age_seconds=DEFAULT_AGE_SECONDS,
        is_interactive=True,
        model="claude-opus-5-6",
        path=None,
    ):
        super().__init__(workspace, thread_id, age_seconds, path)
        self.is_interactive = is_interactive
        self.model = model
        self.leaf_uuid = None
        self._parents_by_line = {}

    def get_default_path(self):
        directory_name = re.sub(r"[^A-Za-z0-9]", "-", str(self.workspace))
        return Path.home() / ".claude" / "projects" / directory_name / f"{self.id}.jsonl"

    def add_record(self, record_type, **fields):
        record = {
            "parentUuid": self.leaf_uuid,
            "isSidechain": False,
            "type": record_type,
            "uuid": str(uuid.uuid4()),
            "timestamp": self.advance_clock(),
            "entrypoint": "cli" if self.is_interactive else "sdk-cli",
            "cwd": str(self.workspace),
            "sessionId": self.id,
            **fields,
        }
        self._parents_by_line[self.line_count + 1] = record["parentUuid"]
        self.leaf_uuid = record["uuid"]
        return self.append_line(record)

    def add_user_message(self, content, **fields):
        """`content` is a string or a list of blocks."""
        source = {"origin": {"kind": "human"}, "promptSource": "typed"} if self.is_interactive else {}
        return self.add_record("user", message={"role": "user", "content": content}, **(source | fields))

    def add_channel_message(self, text, user_id="4242", source="telegram"):
        server = f"plugin:{source}:{source}"
        content = f'<channel source="{server}" chat_id="{user_id}" user="name" user_id="{user_id}">\n{text}\n</channel>'
        return self.add_user_message(content, isMeta=True, origin={"kind": "channel", "server": server})

    def add_reply(self, text, context_tokens=15_000):
        return self._add_assistant_block({"type": "text", "text": text}, context_tokens, "end_turn")

    def add_tool_call(self, name, tool_input, result="OK", *, is_failed=False):
        call_id = f"toolu_{uuid.uuid4().hex}"
        block = {"type": "tool_use", "id": call_id, "name": name, "input": tool_input}
        line = self._add_assistant_block(block, 15_000, "tool_use")
        content = [{"tool_use_id": call_id, "type": "tool_result", "content": result, "is_error": is_failed}]
        self.add_record("user", message={"role": "user", "content": content})
        return line

    def add_file_write(self, path, text, *, is_failed=False):
        tool_input = {"file_path": str(self.workspace / path), "content": text}
        return self.add_tool_call("Write", tool_input, is_failed=is_failed)

    def add_shell_command(self, command, output="", *, is_failed=False):
        return self.add_tool_call("Bash", {"command": command}, output, is_failed=is_failed)

    def add_compaction(self, summary="Summary of the work.", tokens_before=367_000, duration_seconds=90):
        self.advance_clock(duration_seconds)
        metadata = {
            "trigger": "auto",
            "preTokens": tokens_before,
            "postTokens": 3000,
            "durationMs": duration_seconds * 1000,
        }
        line = self.add_record(
            "system",
            subtype="compact_boundary",
            compactMetadata=metadata,
            parentUuid=None,
            logicalParentUuid=self.leaf_uuid,
        )
        self.add_record("user", message={"role": "user", "content": summary}, isCompactSummary=True)
        return line

    def add_failed_compaction(self):
        content = "<local-command-stderr>Error: Error during compaction: Conversation too long.</local-command-stderr>"
        return self.add_record("system", subtype="local_command", content=content)

    def rewind_to(self, line):
        """Make the next message replace the user message on `line`."""
        self.leaf_uuid = self._parents_by_line[line]

    def _add_assistant_block(self, block, context_tokens, stop_reason):
        usage = {
            "input_tokens": 3,
            "cache_creation_input_tokens": 0,
            "cache_read_input_tokens": context_tokens - 43,
            "output_tokens": 40,
        }
        message = {
            "id": f"msg_{uuid.uuid4().hex}",
            "role": "assistant",
            "model": self.model,
            "content": [block],
            "stop_reason": stop_reason,
            "usage": usage,
        }
        return self.add_record("assistant", message=message)


class CodexThread(TranscriptBuilder):
    """`metadata` adds fields to the `session_meta` record."""

    runtime = "codex"

    def __init__(
        self,
        workspace,
        *,
        thread_id=None,
        age_seconds=DEFAULT_AGE_SECONDS,
        is_interactive=True,
        model="gpt-5.5",
        path=None,
        **metadata,
    ):
        super().__init__(workspace, thread_id, age_seconds, path)
        self.model = model
        header = {
            "id": self.id,
            "timestamp": self.advance_clock(),
            "cwd": str(self.workspace),
            "originator": "codex-tui" if is_interactive else "codex_exec",
            "source": "vscode" if is_interactive else "exec",
            "history_mode": "paginated",
        }
        self.add_record("session_meta", header | metadata)
        self.add_record("turn_context", {"cwd": str(self.workspace), "model": model})

    def get_default_path(self):
        name = f"{datetime.fromtimestamp(self.clock, UTC):%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S}-{self.id}.jsonl"
        return Path.home() / ".codex" / "sessions" / name

    def add_record(self, record_type, payload):
        return self.append_line(
            {"timestamp": self.advance_clock(), "ordinal": self.line_count, "type": record_type, "payload": payload}
        )

    def add_item(self, item_type, duration_seconds=0, **fields):
        completed_at_ms = int(self.clock * 1000)
        payload = {
            "type": "item_completed",
            "item": {"type": item_type, "id": str(uuid.uuid4()), **fields},
            "started_at_ms": completed_at_ms - int(duration_seconds * 1000),
            "completed_at_ms": completed_at_ms,
        }
        return self.add_record("event_msg", payload)

    def add_user_message(self, text):
        content = [{"type": "input_text", "text": text}]
        self.add_record("response_item", {"type": "message", "role": "user", "content": content})
        return self.add_item("UserMessage", content=[{"type": "text", "text": text}])

    def add_reply(self, text, context_tokens=15_000):
        line = self.add_item("AgentMessage", content=[{"type": "Text", "text": text}], phase="final_answer")
        self._add_token_count(context_tokens - 40, 40, context_tokens)
        self.add_record("event_msg", {"type": "task_complete", "last_agent_message": text})
        return line

    def add_file_write(self, path, text, *, is_failed=False):
        target = str(self.workspace / path)
        if not is_failed:
            return self.add_item("FileChange", status="completed", changes={target: {"type": "add", "content": text}})
        added_lines = "".join(f"+{line}\n" for line in text.splitlines())
        patch = f"*** Begin Patch\n*** Update File: {target}\n@@\n{added_lines}*** End Patch"
        return self._add_tool_call("apply_patch", patch, "apply_patch verification failed: no such line")

    def add_shell_command(self, command, output="", *, is_failed=False):
        return self.add_item(
            "CommandExecution",
            command=["/bin/bash", "-lc", command],
            cwd=self.workspace.as_uri(),
            status="failed" if is_failed else "completed",
            exit_code=int(is_failed),
            aggregated_output=output,
        )

    def add_compaction(self, summary="Summary of the work.", tokens_before=245_000, duration_seconds=90):
        self.advance_clock(duration_seconds)
        usage = {"input_tokens": tokens_before, "cached_input_tokens": tokens_before - 5000, "output_tokens": 2000}
        payload = {"message": summary, "latest_token_usage_record": {"model": self.model, "usage": usage}}
        line = self.add_record("compacted", payload)
        self._add_token_count(0, 0, 7000)
        self.add_item("ContextCompaction", duration_seconds)
        return line

    def add_failed_compaction(self):
        error = {"message": "Error running remote compact task: stream disconnected"}
        return self.add_record("event_msg", {"type": "task_complete", "error": error, "duration_ms": 60_000})

    def _add_tool_call(self, name, tool_input, output):
        call_id = f"call_{uuid.uuid4().hex}"
        call = {"type": "custom_tool_call", "call_id": call_id, "name": name, "input": tool_input}
        line = self.add_record("response_item", call)
        self.add_record("response_item", {"type": "custom_tool_call_output", "call_id": call_id, "output": output})
        return line

    def _add_token_count(self, input_tokens, output_tokens, total_tokens):
        usage = {"input_tokens": input_tokens, "output_tokens": output_tokens, "total_tokens": total_tokens}
        info = {"last_token_usage": usage, "model_context_window": 258_400}
        self.add_record("event_msg", {"type": "token_count", "info": info})


THREAD_BUILDERS = (ClaudeCodeThread, CodexThread)
