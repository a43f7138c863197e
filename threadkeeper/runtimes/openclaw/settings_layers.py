"""The file that holds OpenClaw's settings, and the agents that it defines."""

import os
from typing import Any

from threadkeeper.core.text_files import FileView
from threadkeeper.runtimes.openclaw.locations import (
    expand_path,
    get_config_path,
    get_default_workspace,
    get_state_directory,
)
from threadkeeper.runtimes.shared.origins import USER_ORIGIN
from threadkeeper.runtimes.shared.settings.files import (
    SettingsSource,
    get_strongest_value,
    parse_json5,
    read_layers,
)


def list_settings_sources() -> list[SettingsSource]:
    return [SettingsSource(get_config_path(), USER_ORIGIN)]


def read_agent_settings(files: FileView) -> dict[str, dict[str, Any]]:
    """Map each agent's resolved workspace directory to its settings, defaults included."""
    layers = read_layers(files, list_settings_sources(), parse_json5)
    defaults = get_strongest_value(layers, ("agents", "defaults"), dict[str, Any]())
    listed = get_strongest_value(layers, ("agents", "list"), list[Any]())
    entries = {str(entry.get("id")): entry for entry in listed if isinstance(entry, dict)}
    entries |= get_strongest_value(layers, ("agents", "entries"), dict[str, Any]())
    root = get_strongest_value([defaults], ("workspace",), "")
    agents = {expand_path(root) if root else get_default_workspace(): defaults}
    for name, entry in entries.items():
        if not isinstance(entry, dict):
            continue
        if configured := get_strongest_value([entry], ("workspace",), ""):
            directory = configured
        elif len(entries) == 1 or (name == "main" and not root):
            directory = root or get_default_workspace()
        else:
            directory = os.path.join(root, name) if root else os.path.join(get_state_directory(), f"workspace-{name}")
        agents[expand_path(directory)] = defaults | entry
    return {os.path.realpath(directory): values for directory, values in agents.items() if directory.isprintable()}
