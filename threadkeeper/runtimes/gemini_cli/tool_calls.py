"""Interprets Gemini CLI's finished tool calls: file writes and to-do lists."""

import os
import re
from collections.abc import Iterator

import msgspec
from msgspec import Struct

from threadkeeper.core.threads import FileWrite, TaskList
from threadkeeper.runtimes.gemini_cli.records import ToolCall
from threadkeeper.runtimes.shared.transcripts.file_writes import build_file_write
from threadkeeper.runtimes.shared.transcripts.jsonl import decode_record
from threadkeeper.runtimes.shared.transcripts.shell_writes import find_shell_writes

FINAL_STATUSES = ("success", "error", "cancelled")
_FAILURE_EXIT_CODE = rb"\\nExit Code: [1-9]"
"""A command that ran has the status `success`, whatever its exit code."""


class _Todo(Struct):
    description: str = ""
    status: str = ""


class _Arguments(Struct):
    file_path: str = ""
    content: str = ""
    new_string: str = ""
    command: str = ""
    dir_path: str | None = None
    todos: list[_Todo] = []


_ARGUMENTS_DECODER = msgspec.json.Decoder(_Arguments)


def parse_tool_call(call: ToolCall, directory: str, line: int) -> Iterator[FileWrite | TaskList]:
    if call.name not in ("write_file", "replace", "run_shell_command", "write_todos"):
        return
    arguments, is_failed = decode_record(_ARGUMENTS_DECODER, call.args) or _Arguments(), call.status != "success"
    if call.name == "run_shell_command":
        for write in find_shell_writes(arguments.command, os.path.join(directory, arguments.dir_path or ""), line):
            has_failed = is_failed or re.search(_FAILURE_EXIT_CODE, bytes(call.result)) is not None
            yield msgspec.structs.replace(write, is_failed=has_failed)
    elif arguments.file_path:
        write = build_file_write(line, arguments.file_path, arguments.content or arguments.new_string, directory)
        yield msgspec.structs.replace(write, is_failed=is_failed)
    elif call.name == "write_todos" and not is_failed:
        done = tuple(todo.description for todo in arguments.todos if todo.status == "completed")
        remaining = tuple(todo.description for todo in arguments.todos if todo.status not in ("completed", "cancelled"))
        yield TaskList(line, done, remaining)
