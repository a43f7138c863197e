"""Calls hooks as a runtime does, and publishes findings for them."""

import json
import os
import subprocess
import sys
import time
import uuid
from pathlib import Path
from typing import NamedTuple

from threadkeeper.core.findings import Evidence, Finding, PersistLesson
from threadkeeper.core.formatting import Text
from threadkeeper.hook.handler import handle_event
from threadkeeper.pipeline.context import Context
from threadkeeper.pipeline.instructions import build_snapshot
from threadkeeper.pipeline.notifications import publish_findings
from threadkeeper.runtimes.registry import load_hook_protocol_module

HOOK_EXECUTABLE = str(Path(sys.executable).with_name("threadkeeper-hook"))


class Response(NamedTuple):
    agent_text: str
    user_text: str


SILENCE = Response("", "")


class HookClient:
    """Sends the events of one Claude Code thread to the hook's handler, in the test's process."""

    def __init__(self, workspace, thread_id=None, transcript_path=None, entrypoint="cli"):
        self.workspace = workspace
        self.id = thread_id or str(uuid.uuid4())
        self.transcript_path = Path(transcript_path or Path.home() / f"{self.id}.jsonl")
        self.entrypoint = entrypoint

    def build_payload(self, event_name, **fields):
        paths = {"transcript_path": str(self.transcript_path), "cwd": str(self.workspace)}
        return {"session_id": self.id, "hook_event_name": event_name, **paths, **fields}

    def send_event(self, event_name, *, is_plugin=False, **fields):
        os.environ["CLAUDE_CODE_ENTRYPOINT"] = self.entrypoint
        try:
            event = load_hook_protocol_module("claude-code").parse_event(self.build_payload(event_name, **fields))
        finally:
            del os.environ["CLAUDE_CODE_ENTRYPOINT"]
        return Response(*handle_event("claude-code", event, is_plugin=is_plugin))

    def start_session(self, source="startup", **options):
        return self.send_event("SessionStart", source=source, **options)

    def submit_prompt(self, prompt="next", **options):
        return self.send_event("UserPromptSubmit", prompt=prompt, **options)

    def run_turn(self, prompt="next"):
        response = self.submit_prompt(prompt)
        self.send_event("Stop")
        return response

    def compact_thread(self):
        self.send_event("PreCompact")
        return self.start_session("compact")

    def set_size(self, size_bytes):
        with self.transcript_path.open("ab") as stream:
            stream.truncate(size_bytes)


def run_hook_process(stdin, arguments=("claude-code",), command=(HOOK_EXECUTABLE,), **options):
    """Return the stdout of a hook process, which must exit with 0 and write no traceback."""
    content = stdin if isinstance(stdin, bytes) else json.dumps(stdin).encode()
    environment = os.environ | {"CLAUDE_CODE_ENTRYPOINT": "cli"}
    result = subprocess.run(
        [*command, *arguments], input=content, capture_output=True, env=environment, timeout=120, **options
    )
    assert result.returncode == 0 and b"Traceback" not in result.stderr, result.stderr
    return result.stdout.decode()


def build_lesson(workspace, finding_id="k3f9x", text="Use pnpm.", *, thread_id="earlier", **fields):
    defaults = {
        "id": finding_id,
        "kind": "unpersisted-commitment",
        "severity": "warning",
        "workspace": str(workspace),
        "message": Text(text, text),
        "evidence": (Evidence(str(Path.home() / "thread.jsonl"), 1, text),),
        "fix": PersistLesson(commitment_ids=(finding_id,), text=text, runtimes=("claude-code",)),
        "principal": "local",
        "thread_ids": (thread_id,),
        "occurred_at": time.time(),
        "details": {"lesson": text},
    }
    return Finding(**(defaults | fields))


def publish_test_findings(workspace, *findings, threads=()):
    context = Context()
    publish_findings(context, build_snapshot(context, str(workspace), list(threads)), findings)
