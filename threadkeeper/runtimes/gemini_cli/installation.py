"""Installs hooks in Gemini CLI's user settings."""

import contextlib
import os
import shutil
import sys

from threadkeeper.core.errors import UnreadableFileError
from threadkeeper.core.formatting import Text
from threadkeeper.core.json_document import load_json_document
from threadkeeper.core.text_files import FileEdit
from threadkeeper.runtimes.gemini_cli.hook_protocol import EVENT_KINDS
from threadkeeper.runtimes.gemini_cli.locations import get_config_directory, get_projects_directory
from threadkeeper.runtimes.protocol import Diagnosis
from threadkeeper.runtimes.shared.hooks.command_hooks import (
    HOOK_TIMEOUT_SECONDS,
    PLUGIN_NAME,
    build_hook_command,
    diagnose_hook_file,
    plan_hook_merge,
)
from threadkeeper.runtimes.shared.settings.files import list_strings

RUNTIME = "gemini-cli"
INSTALL_NOTICE = Text(
    "Gemini CLI: restart open sessions to load the hooks.", "Gemini CLI：重启已打开的会话以加载钩子。"
)


def is_present() -> bool:
    """Other Google tools keep files in the config directory too."""
    return any(map(os.path.exists, (_get_settings_path(), get_projects_directory()))) or bool(shutil.which("gemini"))


def plan_install(hook_executable: str) -> list[FileEdit]:
    command, timeout_milliseconds = _build_command(hook_executable), HOOK_TIMEOUT_SECONDS * 1000
    handler = {"type": "command", "name": PLUGIN_NAME, "command": command, "timeout": timeout_milliseconds}
    return plan_hook_merge(_get_settings_path(), dict.fromkeys(EVENT_KINDS, handler), allow_json5=True)


def plan_uninstall() -> list[FileEdit]:
    return plan_hook_merge(_get_settings_path(), {}, allow_json5=True)


def diagnose_hooks() -> list[Diagnosis]:
    path, subject = _get_settings_path(), f"{RUNTIME} hooks"
    diagnoses = diagnose_hook_file(RUNTIME, path, tuple(EVENT_KINDS), allow_json5=True)
    with contextlib.suppress(UnreadableFileError):  # `diagnose_hook_file` has reported it.
        settings = load_json_document(path, allow_json5=True)
        if settings.get_value(["hooksConfig", "enabled"]) is False:
            diagnoses.append(Diagnosis(subject, "disabled", f"Remove `hooksConfig.enabled` from {path}."))
        if PLUGIN_NAME in list_strings(settings.get_value(["hooksConfig", "disabled"])):
            diagnoses.append(Diagnosis(subject, "disabled", f"Type `/hooks enable {PLUGIN_NAME}` in Gemini CLI."))
    return diagnoses


def _build_command(hook_executable: str) -> str:
    """Any exit code above 1 blocks the turn. On Windows, Gemini CLI runs the command in PowerShell."""
    if sys.platform != "win32":
        return build_hook_command(hook_executable, RUNTIME)
    quoted = hook_executable.replace("'", "''")
    return f"try {{ & '{quoted}' {RUNTIME} 2>$null }} catch {{ }}; exit 0"


def _get_settings_path() -> str:
    return os.path.join(get_config_directory(), "settings.json")
