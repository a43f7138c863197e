"""Detects changed files with `stat` alone. Hooks import this module."""

import os


def get_file_signature(path: str) -> str:
    """Return a string that changes whenever the file does. It is empty if the file does not exist."""
    try:
        status = os.stat(path)
    except FileNotFoundError, NotADirectoryError:
        return ""
    except OSError as error:
        return f"errno {error.errno}"
    return f"{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_size}:{status.st_ino}"


def are_files_unchanged(signatures_by_path: dict[str, str]) -> bool:
    return all(get_file_signature(path) == signature for path, signature in signatures_by_path.items())
