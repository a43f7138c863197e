"""Where Claude Code keeps its files. Hooks import this module, so it uses `os` alone."""

import os
import sys

from threadkeeper.core.directories import get_home_directory

MAX_DIRECTORY_NAME_LENGTH = 200


def get_config_directory() -> str:
    return os.path.abspath(os.environ.get("CLAUDE_CONFIG_DIR") or os.path.join(get_home_directory(), ".claude"))


def get_managed_directory() -> str:
    """Return the directory of the settings and instructions that an administrator installs."""
    directories = {"darwin": "/Library/Application Support/ClaudeCode", "win32": r"C:\Program Files\ClaudeCode"}
    return directories.get(sys.platform, "/etc/claude-code")


def get_projects_directory() -> str:
    return os.path.join(get_config_directory(), "projects")


def get_project_directory(launch_directory: str) -> str:
    """Return the directory of the threads that start in `launch_directory`, whose symlinks are resolved."""
    override = os.environ.get("CLAUDE_CONFIG_DIR") and os.environ.get("CLAUDE_CODE_PROJECT_DIR_NAME")
    return os.path.join(get_projects_directory(), override or encode_directory_name(launch_directory))


def encode_directory_name(path: str) -> str:
    """Replace each UTF-16 code unit that is not alphanumeric. A long name is truncated and gets a hash of `path`."""
    encoded = path.encode("utf-16-le", "surrogatepass")
    units = [int.from_bytes(encoded[index : index + 2], "little") for index in range(0, len(encoded), 2)]
    name = "".join(chr(unit) if unit < 128 and chr(unit).isalnum() else "-" for unit in units)
    if len(name) <= MAX_DIRECTORY_NAME_LENGTH:
        return name
    checksum = 0
    for unit in units:
        checksum = (checksum * 31 + unit) % 2**32
    checksum, suffix = min(checksum, 2**32 - checksum), ""
    while checksum or not suffix:
        checksum, digit = divmod(checksum, 36)
        suffix = "0123456789abcdefghijklmnopqrstuvwxyz"[digit] + suffix
    return f"{name[:MAX_DIRECTORY_NAME_LENGTH]}-{suffix}"
