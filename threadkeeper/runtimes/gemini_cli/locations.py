"""Where Gemini CLI keeps its files. Hooks import this module, so it uses `os` alone."""

import os
import sys

from threadkeeper.core.directories import get_home_directory


def get_config_directory() -> str:
    return os.path.abspath(os.path.join(os.environ.get("GEMINI_CLI_HOME") or get_home_directory(), ".gemini"))


def get_system_directory() -> str:
    """Return the directory of the settings that an administrator installs."""
    directories = {"darwin": "/Library/Application Support/GeminiCli", "win32": r"C:\ProgramData\gemini-cli"}
    return directories.get(sys.platform, "/etc/gemini-cli")


def get_project_registry_path() -> str:
    """Return the file whose `projects` object maps each launch directory to its slug."""
    return os.path.join(get_config_directory(), "projects.json")


def get_projects_directory() -> str:
    """Return the directory that holds `<slug>/chats` and `<slug>/memory`."""
    return os.path.join(get_config_directory(), "tmp")


def get_prompt_log_path(transcript_path: str) -> str:
    """Return the file in which the interactive interface, and nothing else, logs each prompt with its thread."""
    return os.path.join(os.path.dirname(os.path.dirname(transcript_path)), "logs.json")
