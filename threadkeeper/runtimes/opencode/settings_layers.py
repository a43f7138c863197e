"""The files that hold OpenCode's settings."""

import os
from typing import Any

from threadkeeper.core.text_files import FileView
from threadkeeper.core.workspace import find_project_root, find_workspace_root
from threadkeeper.runtimes.opencode.locations import get_config_directory
from threadkeeper.runtimes.protocol import LoadContext
from threadkeeper.runtimes.shared.origins import USER_ORIGIN, get_directory_origin, list_ancestors
from threadkeeper.runtimes.shared.settings.files import (
    SettingsSource,
    parse_json5,
    read_layers,
    remove_duplicate_sources,
)

FILE_NAMES = ("opencode.json", "opencode.jsonc")


def list_settings_sources(context: LoadContext) -> list[SettingsSource]:
    """Return the layers, weakest first."""
    user_paths = [os.path.join(get_config_directory(), name) for name in FILE_NAMES]
    user_paths += filter(None, [os.environ.get("OPENCODE_CONFIG")])
    directories = list_ancestors(context.launch_directory, context.workspace)
    directories += [os.path.join(directory, ".opencode") for directory in directories]
    origin = get_directory_origin(context, context.workspace)
    return remove_duplicate_sources(
        *(SettingsSource(os.path.abspath(path), USER_ORIGIN) for path in user_paths),
        *(SettingsSource(os.path.join(directory, name), origin) for directory in directories for name in FILE_NAMES),
    )


def read_settings_layers(launch_directory: str) -> list[dict[str, Any]]:
    """Return the values of each layer, weakest first."""
    workspace = find_workspace_root(launch_directory)
    context = LoadContext(workspace, find_project_root(workspace), launch_directory, FileView())
    return read_layers(context.files, list_settings_sources(context), parse_json5)
