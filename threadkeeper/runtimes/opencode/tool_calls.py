"""Interprets OpenCode's tool parts: file writes and to-do lists."""

import os
from collections.abc import Iterable, Iterator

import msgspec
from msgspec import Struct

from threadkeeper.core.threads import FileWrite, TaskList
from threadkeeper.runtimes.opencode.rows import ToolState
from threadkeeper.runtimes.shared.transcripts.file_writes import build_file_write
from threadkeeper.runtimes.shared.transcripts.jsonl import decode_record
from threadkeeper.runtimes.shared.transcripts.shell_writes import find_patch_writes, find_shell_writes

_TOOLS = frozenset({"write", "edit", "apply_patch", "bash", "todowrite"})


class _Todo(Struct):
    content: str = ""
    status: str = ""


class _Input(Struct, rename="camel"):
    file_path: str = ""
    content: str = ""
    new_string: str = ""
    patch_text: str = ""
    command: str = ""
    workdir: str | None = None
    todos: list[_Todo] = []


class _Metadata(Struct):
    exit: int | None = None


_INPUT_DECODER = msgspec.json.Decoder(_Input)
_METADATA_DECODER = msgspec.json.Decoder(_Metadata)


def parse_tool_call(tool: str, state: ToolState, directory: str, line: int) -> Iterator[FileWrite | TaskList]:
    if tool not in _TOOLS:
        return
    arguments, is_failed = decode_record(_INPUT_DECODER, state.input) or _Input(), state.status != "completed"
    if tool == "todowrite" and not is_failed:
        done = tuple(todo.content for todo in arguments.todos if todo.status == "completed")
        remaining = tuple(todo.content for todo in arguments.todos if todo.status not in ("completed", "cancelled"))
        yield TaskList(line, done, remaining)
    for write in _find_writes(arguments, directory, line):
        exit_code = (decode_record(_METADATA_DECODER, state.metadata) or _Metadata()).exit
        yield msgspec.structs.replace(write, is_failed=is_failed or bool(exit_code))


def _find_writes(arguments: _Input, directory: str, line: int) -> Iterable[FileWrite]:
    if arguments.file_path:
        return [build_file_write(line, arguments.file_path, arguments.content or arguments.new_string, directory)]
    if arguments.patch_text:
        return find_patch_writes(arguments.patch_text, directory, line)
    return find_shell_writes(arguments.command, os.path.join(directory, arguments.workdir or ""), line)
