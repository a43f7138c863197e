"""Installs hooks, and on request a status line, in Claude Code's user settings."""

import contextlib
import os
import shutil

from threadkeeper.core.errors import UnreadableFileError
from threadkeeper.core.formatting import Text
from threadkeeper.core.json_document import JsonDocument, load_json_document, plan_json_edit
from threadkeeper.core.text_files import FileEdit
from threadkeeper.runtimes.claude_code.locations import get_config_directory
from threadkeeper.runtimes.protocol import Diagnosis
from threadkeeper.runtimes.shared.hooks.command_hooks import (
    HOOK_TIMEOUT_SECONDS,
    build_hook_command,
    diagnose_hook_file,
    find_enabled_plugin,
    is_own_handler,
    merge_hooks,
)
from threadkeeper.runtimes.shared.hooks.payloads import EVENT_KINDS

RUNTIME = "claude-code"
INSTALL_NOTICE = Text(
    "Claude Code: restart open sessions to load the hooks.", "Claude Code：重启已打开的会话以加载钩子。"
)


def is_present() -> bool:
    return os.path.isdir(get_config_directory()) or shutil.which("claude") is not None


def plan_install(hook_executable: str) -> list[FileEdit]:
    command = build_hook_command(hook_executable, RUNTIME)
    handler = {"type": "command", "command": command, "timeout": HOOK_TIMEOUT_SECONDS}

    def add_hooks(document: JsonDocument) -> None:
        merge_hooks(document, dict.fromkeys(EVENT_KINDS, handler))
        if is_own_handler(document.get_value(["statusLine"])):
            _set_status_line(document, hook_executable)

    return plan_json_edit(_get_settings_path(), add_hooks)


def plan_status_line(hook_executable: str) -> list[FileEdit]:
    """Return no edits if there is a status line, whether it is threadkeeper's or the user's own."""
    if load_json_document(_get_settings_path()).get_value(["statusLine"]) is not None:
        return []
    return plan_json_edit(_get_settings_path(), lambda document: _set_status_line(document, hook_executable))


def plan_uninstall() -> list[FileEdit]:
    def remove_hooks(document: JsonDocument) -> None:
        if is_own_handler(document.get_value(["statusLine"])):
            document.remove_value(["statusLine"], prune=True)
        merge_hooks(document, {})

    return plan_json_edit(_get_settings_path(), remove_hooks)


def diagnose_hooks() -> list[Diagnosis]:
    path, settings = _get_settings_path(), JsonDocument("", "")
    with contextlib.suppress(UnreadableFileError):  # `diagnose_hook_file` reports it.
        settings = load_json_document(path)
    plugin = find_enabled_plugin(settings.get_value(["enabledPlugins"]))
    diagnoses = diagnose_hook_file(RUNTIME, path, tuple(EVENT_KINDS), plugin=plugin)
    if settings.get_value(["disableAllHooks"]):
        diagnoses.append(Diagnosis(f"{RUNTIME} hooks", "disabled", f"Remove `disableAllHooks` from {path}."))
    return diagnoses


def _set_status_line(document: JsonDocument, hook_executable: str) -> None:
    command = build_hook_command(hook_executable, RUNTIME, "--status-line")
    if document.get_value(["statusLine"]):
        document.set_value(["statusLine", "command"], command)
    else:
        document.set_value(["statusLine"], {"type": "command", "command": command})


def _get_settings_path() -> str:
    return os.path.join(get_config_directory(), "settings.json")
