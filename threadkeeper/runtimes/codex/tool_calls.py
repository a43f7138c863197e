"""Interprets Codex's tool calls: file writes and plans.

Newer versions report each applied patch and finished command as an event. A patch that does not apply, and every
write in older versions, shows only in the call and its output.
"""

import os
import re
from collections.abc import Iterator
from urllib.parse import unquote

import msgspec
from msgspec import Struct

from threadkeeper.core.threads import FileWrite, TaskList
from threadkeeper.runtimes.codex.records import Payload
from threadkeeper.runtimes.shared.transcripts.file_writes import PendingWrites, build_file_write
from threadkeeper.runtimes.shared.transcripts.jsonl import decode_record
from threadkeeper.runtimes.shared.transcripts.shell_writes import PATCH_START, find_patch_writes, find_shell_writes

_COMMAND_TOOLS = frozenset({"shell", "shell_command", "exec_command", "container.exec", "apply_patch", "update_plan"})
_OUTPUT_EDGE_BYTES = 600
_EXIT_CODE = re.compile(rb'(?:exit_code\\*"\s*:|[Ee]xited with code|Exit code:)\s*(-?\d+)')
_FAILURE_TEXT = re.compile(rb"verification failed|Script failed|rejected|aborted by user|failed in sandbox|Failed to")


class _PlanStep(Struct):
    step: str = ""
    status: str = ""


class _Arguments(Struct):
    command: list[str] | str | None = None
    cmd: list[str] | str | None = None
    workdir: str | None = None
    input: str | None = None
    plan: list[_PlanStep] | None = None


_ARGUMENTS_DECODER = msgspec.json.Decoder(_Arguments)
_STRING_DECODER = msgspec.json.Decoder(str)


class ToolTracker(Struct):
    directory: str = ""
    pending_writes: PendingWrites = msgspec.field(default_factory=PendingWrites)

    def add_call(self, call: Payload, line: int) -> Iterator[TaskList]:
        call_id = call.call_id or ""
        if call.input is not None:
            if PATCH_START in call.input:
                patch = call.input if call.name == "apply_patch" else _extract_script_patches(call.input)
                self.pending_writes.add_call(call_id, find_patch_writes(patch, self.directory, line))
            return
        if call.name not in _COMMAND_TOOLS and call.type != "local_shell_call":
            return
        encoded = decode_record(_STRING_DECODER, call.arguments) if call.arguments else None
        arguments = decode_record(_ARGUMENTS_DECODER, encoded or call.action) or _Arguments()
        if arguments.plan is not None:
            done = tuple(item.step for item in arguments.plan if item.status == "completed")
            yield TaskList(line, done, tuple(item.step for item in arguments.plan if item.status != "completed"))
        command = ["apply_patch", arguments.input] if arguments.input else arguments.command or arguments.cmd or ""
        self.pending_writes.add_call(
            call_id, find_shell_writes(command, self._resolve_directory(arguments.workdir), line)
        )

    def add_output(self, output: Payload) -> Iterator[FileWrite]:
        if (call_id := output.call_id or "") in self.pending_writes.writes_by_call:
            yield from self.pending_writes.complete_call(call_id, is_failed=_is_failed_output(bytes(output.output)))

    def add_result_event(self, event: Payload, line: int) -> Iterator[FileWrite]:
        """Yield the writes of a `FileChange`, `CommandExecution` or `patch_apply_end` event."""
        is_failed = event.status in ("failed", "declined") or event.success is False or bool(event.exit_code)
        writes = list(find_shell_writes(event.command or "", self._resolve_directory(event.cwd), line))
        for path, change in (event.changes or {}).items():
            if change.type != "delete":
                text = change.content or "\n".join(re.findall(r"(?m)^\+(?!\+\+ )(.*)", change.unified_diff or ""))
                writes.append(build_file_write(line, change.move_path or path, text, self.directory))
        for write in writes:
            self.pending_writes.discard_path(write.path)
            yield msgspec.structs.replace(write, is_failed=is_failed)

    def _resolve_directory(self, directory: str | None) -> str:
        if directory and directory.startswith("file://"):
            return re.sub(r"^/(?=[A-Za-z]:)", "", unquote(directory.removeprefix("file://")))
        return os.path.join(self.directory, directory or "")


def _extract_script_patches(script: str) -> str:
    """Return the patches in the string literals of a JavaScript tool call."""
    patches = re.findall(rf"(?s){re.escape(PATCH_START)}.*?(?:\*\*\* End Patch|\Z)", script)
    return "\n".join(decode_record(_STRING_DECODER, f'"{patch}"') or patch.replace("\\n", "\n") for patch in patches)


def _is_failed_output(output: bytes) -> bool:
    """The status precedes the command's own output, except in the oldest JSON form, where it follows."""
    head, tail = output[:_OUTPUT_EDGE_BYTES], output[-_OUTPUT_EDGE_BYTES:]
    if exit_code := _EXIT_CODE.search(head) or _EXIT_CODE.search(tail):
        return exit_code[1] != b"0" or b"Script failed" in head
    return _FAILURE_TEXT.search(head) is not None
