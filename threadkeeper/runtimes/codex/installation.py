"""Installs hooks in Codex's `hooks.json`. Approving them stays with the user."""

import contextlib
import os
import re
import shutil
import sys
import tomllib
from typing import Any

from threadkeeper.core.errors import UnreadableFileError
from threadkeeper.core.formatting import Text
from threadkeeper.core.json_document import load_json_document
from threadkeeper.core.text_files import FileEdit, FileView
from threadkeeper.runtimes.codex.locations import get_codex_home
from threadkeeper.runtimes.protocol import Diagnosis
from threadkeeper.runtimes.shared.hooks.command_hooks import (
    HOOK_TIMEOUT_SECONDS,
    Handler,
    build_hook_command,
    diagnose_hook_file,
    find_enabled_plugin,
    list_own_handlers,
    plan_hook_merge,
)
from threadkeeper.runtimes.shared.hooks.payloads import EVENT_KINDS
from threadkeeper.runtimes.shared.origins import USER_ORIGIN
from threadkeeper.runtimes.shared.settings.files import SettingsSource, get_nested_value, read_settings_values

RUNTIME = "codex"
APPROVAL_ADVICE = "Start `codex` in a terminal and approve the hooks when it asks; `codex exec` skips them until then."
INSTALL_NOTICE = Text(
    f"Codex runs new hooks only after your approval. {APPROVAL_ADVICE}",
    "Codex 的新钩子要经你批准才会运行：在终端里启动 `codex`，并在询问时批准；在此之前 `codex exec` 会跳过它们。",
)
MAX_SESSION_END_SECONDS = 3
CONTEXT_EVENTS = ("SessionStart", "UserPromptSubmit")


def is_present() -> bool:
    return os.path.isdir(get_codex_home()) or shutil.which("codex") is not None


def plan_install(hook_executable: str) -> list[FileEdit]:
    return plan_hook_merge(_get_hooks_path(), {event: _build_handler(hook_executable, event) for event in EVENT_KINDS})


def plan_uninstall() -> list[FileEdit]:
    return plan_hook_merge(_get_hooks_path(), {})


def diagnose_hooks() -> list[Diagnosis]:
    config_path = os.path.join(get_codex_home(), "config.toml")
    config = read_settings_values(FileView(), SettingsSource(config_path, USER_ORIGIN), tomllib.loads)
    plugin = find_enabled_plugin(config.get("plugins"))
    diagnoses = diagnose_hook_file(RUNTIME, _get_hooks_path(), tuple(EVENT_KINDS), plugin=plugin)
    if get_nested_value(config, "features", "hooks") is False:
        diagnoses.append(Diagnosis(f"{RUNTIME} hooks", "disabled", f"Remove `features.hooks` from {config_path}."))
    with contextlib.suppress(UnreadableFileError):  # `diagnose_hook_file` has reported it.
        diagnoses += _diagnose_approval(get_nested_value(config, "hooks", "state") or {}, plugin)
    return diagnoses


def _build_handler(hook_executable: str, event: str) -> Handler:
    handler: Handler = {
        "type": "command",
        "command": build_hook_command(hook_executable, RUNTIME),
        "timeout": MAX_SESSION_END_SECONDS if event == "SessionEnd" else HOOK_TIMEOUT_SECONDS,
    }
    if event in CONTEXT_EVENTS:
        handler["additionalContextLimit"] = 0  # The default cap would cut the middle out of a handoff.
    if sys.platform == "win32":
        handler["commandWindows"] = f'cmd /d /c call "{hook_executable}" {RUNTIME}'
    return handler


def _diagnose_approval(states: dict[str, Any], plugin: str | None) -> list[Diagnosis]:
    """Codex keys an approval by the handler's position. Whether its hash still matches shows only in the hook calls."""
    approved_keys = [
        key
        for key in states
        if get_nested_value(states, key, "trusted_hash") and get_nested_value(states, key, "enabled") is not False
    ]
    expected_keys = [
        f"{_get_hooks_path()}:{_to_snake_case(item.event)}:{item.group_index}:{item.handler_index}"
        for item in list_own_handlers(load_json_document(_get_hooks_path()))
    ]
    if not (expected_keys or plugin):
        return []
    is_approved = (expected_keys and set(expected_keys) <= set(approved_keys)) or (
        plugin and any(key.startswith(f"{plugin}:") for key in approved_keys)
    )
    subject = f"{RUNTIME} approval"
    return [Diagnosis(subject, "approved") if is_approved else Diagnosis(subject, "not approved", APPROVAL_ADVICE)]


def _to_snake_case(name: str) -> str:
    return re.sub("(?<=.)(?=[A-Z])", "_", name).lower()


def _get_hooks_path() -> str:
    return os.path.join(get_codex_home(), "hooks.json")
