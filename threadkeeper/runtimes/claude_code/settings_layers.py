"""The files that hold Claude Code's settings."""

import os

from threadkeeper.runtimes.claude_code.locations import get_config_directory, get_managed_directory
from threadkeeper.runtimes.protocol import LoadContext
from threadkeeper.runtimes.shared.origins import MANAGED_ORIGIN, USER_ORIGIN, get_directory_origin
from threadkeeper.runtimes.shared.settings_files import SettingsSource, remove_duplicate_sources


def list_settings_sources(context: LoadContext) -> list[SettingsSource]:
    """Return the layers, weakest first."""
    origin = get_directory_origin(context, context.workspace)
    directory = os.path.join(context.launch_directory, ".claude")
    return remove_duplicate_sources(
        SettingsSource(os.path.join(get_config_directory(), "settings.json"), USER_ORIGIN),
        SettingsSource(os.path.join(directory, "settings.json"), origin),
        SettingsSource(os.path.join(directory, "settings.local.json"), origin.make_private()),
        SettingsSource(os.path.join(get_managed_directory(), "managed-settings.json"), MANAGED_ORIGIN),
    )
