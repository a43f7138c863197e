"""Interprets Claude Code's tool calls: file writes, task lists and replies to a chat channel."""

import re
from collections.abc import Iterator

import msgspec
from msgspec import Struct

from threadkeeper.core.redaction import redact_secrets
from threadkeeper.core.threads import FileWrite, TaskList
from threadkeeper.runtimes.claude_code.records import ContentBlock
from threadkeeper.runtimes.shared.transcripts.file_writes import PendingWrites, build_file_write
from threadkeeper.runtimes.shared.transcripts.jsonl import decode_record
from threadkeeper.runtimes.shared.transcripts.shell_writes import find_shell_writes

MAX_TASK_COUNT = 100
_FILE_TOOLS = frozenset({"Write", "Edit", "MultiEdit", "NotebookEdit"})
_SHELL_TOOLS = frozenset({"Bash", "PowerShell"})
_TASK_TOOLS = frozenset({"TodoWrite", "TaskCreate", "TaskUpdate"})


class _Edit(Struct):
    new_string: str = ""


class _Task(Struct):
    content: str = ""
    status: str = "pending"


class _ToolInput(Struct):
    file_path: str = ""
    notebook_path: str = ""
    content: str = ""
    new_string: str = ""
    edits: list[_Edit] = []
    command: str = ""
    text: str = ""
    todos: list[_Task] = []
    subject: str = ""
    status: str = ""
    task_id: str | int = msgspec.field(default="", name="taskId")


_INPUT_DECODER = msgspec.json.Decoder(_ToolInput)


class ToolTracker(Struct):
    pending_writes: PendingWrites = msgspec.field(default_factory=PendingWrites)
    tasks: dict[str, _Task] = {}
    """A new task is stored under its call's ID until the result gives its number."""

    def add_call(self, block: ContentBlock, directory: str, line: int) -> Iterator[TaskList]:
        if block.name not in _FILE_TOOLS and block.name not in _SHELL_TOOLS and block.name not in _TASK_TOOLS:
            return
        tool_input, call_id = decode_record(_INPUT_DECODER, block.input) or _ToolInput(), block.id or ""
        if block.name in _SHELL_TOOLS:
            self.pending_writes.add_call(call_id, find_shell_writes(tool_input.command, directory, line))
        elif block.name in _TASK_TOOLS:
            self._update_tasks(block.name, call_id, tool_input)
            done = tuple(task.content for task in self.tasks.values() if task.status == "completed")
            remaining = tuple(task.content for task in self.tasks.values() if task.status in ("pending", "in_progress"))
            yield TaskList(line, done, remaining)
        elif path := tool_input.file_path or tool_input.notebook_path:
            text = (
                tool_input.content or tool_input.new_string or "\n".join(edit.new_string for edit in tool_input.edits)
            )
            self.pending_writes.add_call(call_id, [build_file_write(line, path, text, directory)])

    def add_result(self, block: ContentBlock) -> Iterator[FileWrite]:
        call_id = block.tool_use_id or ""
        if (task := self.tasks.pop(call_id, None)) and (number := re.search(rb"#(\d+)", bytes(block.content))):
            self.tasks[number[1].decode()] = task
        return self.pending_writes.complete_call(call_id, is_failed=bool(block.is_error))

    def _update_tasks(self, name: str, call_id: str, tool_input: _ToolInput) -> None:
        if name == "TodoWrite":
            todos = enumerate(tool_input.todos, 1)
            self.tasks = {str(number): _Task(redact_secrets(todo.content), todo.status) for number, todo in todos}
        elif name == "TaskCreate":
            self.tasks[call_id] = _Task(redact_secrets(tool_input.subject))
        elif task := self.tasks.get(str(tool_input.task_id)):
            task.content = redact_secrets(tool_input.subject) or task.content
            task.status = tool_input.status or task.status
        self.tasks = dict(list(self.tasks.items())[-MAX_TASK_COUNT:])


def get_channel_reply(block: ContentBlock) -> str:
    """Return the text that a call of a channel plugin's `reply` tool sent to the chat, else an empty string."""
    if not (block.name and block.name.startswith("mcp__") and block.name.endswith("__reply")):
        return ""
    return (decode_record(_INPUT_DECODER, block.input) or _ToolInput()).text
