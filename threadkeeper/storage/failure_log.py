"""The bounded log of hook and worker failures, which `doctor` reads. Hooks import this module."""

import json
import os
import time

from threadkeeper.core.directories import PRIVATE_FILE_MODE, create_private_directory, get_cache_directory

MAX_LOG_BYTES = 64 * 1024
"""The size at which the log replaces its one predecessor."""
MAX_MESSAGE_LENGTH = 500


def get_failure_log_path() -> str:
    return os.path.join(get_cache_directory(), "failures.log")


def log_failure(source: str, error: BaseException) -> None:
    """Append one JSON line. A log that cannot be written is not an error."""
    from threadkeeper.core.redaction import redact_secrets

    location, frame = "", error.__traceback__
    while frame:
        location, frame = f"{frame.tb_frame.f_globals.get('__name__')}:{frame.tb_lineno}", frame.tb_next
    message = redact_secrets(f"{type(error).__name__}: {error}")[:MAX_MESSAGE_LENGTH]
    line = json.dumps({"time": time.time(), "source": source, "message": message, "location": location})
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
                except ValueError:
                    continue  # A full disk truncated the line.
                if record["time"] > since:
                    failures.append((record["time"], record["source"], record["message"]))
    return failures
