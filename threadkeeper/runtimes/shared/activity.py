"""Infers a thread's activity for the runtimes that do not record which process holds it."""

import contextlib
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from threadkeeper.core.principals import LOCAL_PRINCIPAL, UNKNOWN_PRINCIPAL
from threadkeeper.core.rotation import Activity
from threadkeeper.core.threads import Thread

UNFINISHED_TURN_SECONDS = 120
"""Without a visible process, an unfinished turn counts as running for this long after its last write."""
_INTERPRETERS = ("node", "nodejs", "bun")


def infer_activity(thread: Thread, *, has_process: bool, unfinished_turn_time: float | None) -> Activity:
    """`unfinished_turn_time` is the time of the last write if the thread ends inside a turn.

    Any process in the launch directory takes the runtime's own bookmark with its next turn, but not a bridge's.
    """
    if unfinished_turn_time and (has_process or time.time() - unfinished_turn_time < UNFINISHED_TURN_SECONDS):
        return "running"
    return "open" if has_process and thread.principal in (LOCAL_PRINCIPAL, UNKNOWN_PRINCIPAL) else "closed"


def list_runtime_processes(command_name: str, directory: str) -> list[list[str]]:
    """Return the arguments, after the program, of each process of `command_name` that works in `directory`.

    Windows does not expose a process's working directory, so the list is empty there.
    """
    if sys.platform == "win32":
        return []
    list_commands = _list_linux_commands if sys.platform == "linux" else _list_bsd_commands
    commands = map(_remove_interpreter, list_commands(os.path.realpath(directory)))
    pattern = rf"\.?{re.escape(command_name)}(?:-rpc)?(?:\.js|\.exe)?"
    return [list(words[1:]) for words in commands if words and re.fullmatch(pattern, os.path.basename(words[0]))]


def _remove_interpreter(words: Sequence[str]) -> Sequence[str]:
    if not words or os.path.basename(words[0]) not in _INTERPRETERS:
        return words
    return next((words[index:] for index in range(1, len(words)) if not words[index].startswith("-")), [])


def _list_linux_commands(directory: str) -> Iterator[list[str]]:
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            if os.readlink(f"/proc/{name}/cwd") == directory:
                yield os.fsdecode(Path(f"/proc/{name}/cmdline").read_bytes()).rstrip("\0").split("\0")


def _list_bsd_commands(directory: str) -> Iterator[list[str]]:
    process_ids = _read_output("lsof", "-t", "-a", "-d", "cwd", "--", directory).split()
    if process_ids:
        yield from map(str.split, _read_output("ps", "-ww", "-o", "command=", "-p", ",".join(process_ids)).splitlines())


def _read_output(*command: str) -> str:
    try:
        return subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace", timeout=10).stdout
    except OSError, subprocess.TimeoutExpired:
        return ""
