"""Finds a runtime's command and its running processes."""

import os
import shutil
import sys
from pathlib import Path

_PROCESS_QUERY_LIMITED_INFORMATION = 0x1000
_STILL_ACTIVE = 259
_START_TIME_INDEX = 19
"""Among the fields of `/proc/PID/stat` that follow the command name."""


def is_process_running(process_id: int, start_ticks: str | None = None) -> bool:
    """On Linux, `start_ticks` distinguishes the process from a later one with the same ID."""
    if process_id <= 0:
        return False
    if sys.platform == "win32":
        import ctypes

        kernel, exit_code = ctypes.windll.kernel32, ctypes.c_ulong()
        if handle := kernel.OpenProcess(_PROCESS_QUERY_LIMITED_INFORMATION, False, process_id):
            kernel.GetExitCodeProcess(handle, ctypes.byref(exit_code))
            kernel.CloseHandle(handle)
        return exit_code.value == _STILL_ACTIVE
    try:
        if sys.platform == "linux":
            fields = Path(f"/proc/{process_id}/stat").read_bytes().rpartition(b")")[2].decode().split()
            return fields[0] != "Z" and start_ticks in (None, fields[_START_TIME_INDEX])
        os.kill(process_id, 0)
    except OSError, OverflowError:
        return False
    return True


def find_command(name: str, *extra_directories: str) -> str | None:
    """Search PATH, then `extra_directories`, but never the current directory, which can be an untrusted repository."""
    directories = filter(os.path.isabs, (*os.get_exec_path(), *extra_directories))
    return next(filter(None, (shutil.which(os.path.join(directory, name)) for directory in directories)), None)
