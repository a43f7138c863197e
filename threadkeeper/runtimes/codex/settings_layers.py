"""The files that hold Codex's settings."""

import os
import tomllib
from typing import Any

from threadkeeper.runtimes.codex.locations import SYSTEM_CONFIG_PATH, get_codex_home
from threadkeeper.runtimes.protocol import LoadContext
from threadkeeper.runtimes.shared.origins import MANAGED_ORIGIN, USER_ORIGIN, get_directory_origin, list_ancestors
from threadkeeper.runtimes.shared.settings.files import (
    SettingsSource,
    get_nested_value,
    read_settings_values,
    remove_duplicate_sources,
)


def list_config_sources(context: LoadContext) -> list[SettingsSource]:
    """Return the layers, weakest first. Those of the project apply only if it is trusted."""
    origin = get_directory_origin(context, context.workspace)
    directories = list_ancestors(context.launch_directory, context.workspace)
    return remove_duplicate_sources(
        SettingsSource(SYSTEM_CONFIG_PATH, MANAGED_ORIGIN),
        _get_user_source(),
        *(SettingsSource(os.path.join(directory, ".codex", "config.toml"), origin) for directory in directories),
    )


def get_trust_level(context: LoadContext) -> str | None:
    """Return `trusted`, `untrusted`, or None if the user has not decided."""
    values = read_settings_values(context.files, _get_user_source(), tomllib.loads)
    projects = values.get("projects")
    levels = {
        os.path.normcase(os.path.normpath(path)): get_nested_value(entry, "trust_level")
        for path, entry in (projects.items() if isinstance(projects, dict) else ())
    }
    directories = (context.launch_directory, context.workspace, context.project)
    return next(filter(None, (levels.get(os.path.normcase(directory)) for directory in directories)), None)


def read_active_layers(context: LoadContext, trust_level: str | None) -> list[dict[str, Any]]:
    return [
        read_settings_values(context.files, source, tomllib.loads)
        for source in list_config_sources(context)
        if trust_level == "trusted" or source.origin.layer != "project"
    ]


def _get_user_source() -> SettingsSource:
    return SettingsSource(os.path.join(get_codex_home(), "config.toml"), USER_ORIGIN)
