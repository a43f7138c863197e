"""The files that hold Claude Code's settings."""

import json
import os
from collections.abc import Callable
from typing import Any

from threadkeeper.runtimes.claude_code.locations import get_config_directory, get_managed_directory
from threadkeeper.runtimes.protocol import LoadContext
from threadkeeper.runtimes.shared.origins import MANAGED_ORIGIN, USER_ORIGIN, get_directory_origin
from threadkeeper.runtimes.shared.settings.files import SettingsSource, get_nested_value, remove_duplicate_sources

PERMISSION_MODES = ("default", "manual", "acceptEdits", "plan", "auto", "dontAsk", "bypassPermissions")


def _require_type(expected_type: type) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, expected_type)


_CONSTRAINTS: dict[tuple[str, ...], tuple[str, Callable[[Any], bool]]] = {
    **{(name,): ("an object", _require_type(dict)) for name in ("permissions", "env", "statusLine")},
    **{("permissions", name): ("an array", _require_type(list)) for name in ("allow", "ask", "deny")},
    **{(name,): ("true or false", _require_type(bool)) for name in ("autoMemoryEnabled", "includeCoAuthoredBy")},
    ("permissions", "defaultMode"): (f"one of {', '.join(PERMISSION_MODES)}", PERMISSION_MODES.__contains__),
    ("cleanupPeriodDays",): ("a positive integer", lambda value: isinstance(value, int) and value > 0),
}


def list_settings_sources(context: LoadContext) -> list[SettingsSource]:
    """Return the layers, weakest first. The main worktree's local file applies in all worktrees and subdirectories."""
    origin = get_directory_origin(context, context.workspace)
    return remove_duplicate_sources(
        SettingsSource(os.path.join(get_config_directory(), "settings.json"), USER_ORIGIN),
        SettingsSource(os.path.join(context.launch_directory, ".claude", "settings.json"), origin),
        *(
            SettingsSource(os.path.join(directory, ".claude", "settings.local.json"), origin.make_private())
            for directory in (context.launch_directory, context.project)
        ),
        SettingsSource(os.path.join(get_managed_directory(), "managed-settings.json"), MANAGED_ORIGIN),
    )


def find_invalid_value(values: Any) -> tuple[tuple[str, ...], str] | None:
    """Return the keys of a value for which Claude Code discards the whole file, and what that value must be."""
    for keys, (expected, is_valid) in _CONSTRAINTS.items():
        if (value := get_nested_value(values, *keys)) is not None and not is_valid(value):
            return keys, expected
    return None


def parse_settings(text: str) -> Any:
    values = json.loads(text)
    return {} if find_invalid_value(values) else values
