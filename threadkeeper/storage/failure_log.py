"""The bounded log of the failures of hooks, the worker and commands, which `doctor` reads. Hooks import this module."""

import json
import os
import time

from threadkeeper.core.directories import PRIVATE_FILE_MODE, create_private_directory, get_state_directory

MAX_LOG_BYTES = 64 * 1024
"""The size at which the log replaces its one predecessor."""
MAX_MESSAGE_LENGTH = 500
MAX_FRAME_COUNT = 30


def get_failure_log_path() -> str:
    return os.path.join(get_state_directory(), "failures.log")


def format_failure(error: BaseException) -> str:
    from threadkeeper.core.redaction import redact_secrets

    return redact_secrets(f"{type(error).__name__}: {error}")[:MAX_MESSAGE_LENGTH]


def log_failure(source: str, error: BaseException) -> None:
    """Append one JSON line, with the traceback but no variable's value. A log that cannot be written is no error."""
    frames, frame = [], error.__traceback__
    while frame:
        frames.append(f"{frame.tb_frame.f_globals.get('__name__')}:{frame.tb_lineno} {frame.tb_frame.f_code.co_name}")
        frame = frame.tb_next
    record = {"time": time.time(), "source": source, "message": format_failure(error)}
    line = json.dumps(record | {"traceback": frames[-MAX_FRAME_COUNT:]})
    path = get_failure_log_path()
    try:
        create_private_directory(os.path.dirname(path))
        if os.path.exists(path) and os.path.getsize(path) > MAX_LOG_BYTES:
            os.replace(path, f"{path}.1")
        with open(path, "ab", opener=lambda name, flags: os.open(name, flags, PRIVATE_FILE_MODE)) as stream:
            stream.write(f"{line}\n".encode())
    except OSError:
        pass


def read_failures(since: float = 0.0) -> list[tuple[float, str, str]]:
    """Return the time, source and message of each failure after `since`, oldest first."""
    failures = []
    for path in filter(os.path.exists, (f"{get_failure_log_path()}.1", get_failure_log_path())):
        with open(path, "rb") as stream:
            for line in stream:
                try:
                    record = json.loads(line)
                    if record["time"] > since:
                        failures.append((record["time"], str(record["source"]), str(record["message"])))
                except ValueError, LookupError, TypeError:
                    continue  # A full disk truncated the line, or it is damaged.
    return failures
