"""The files that hold Gemini CLI's settings."""

import os

from threadkeeper.runtimes.gemini_cli.locations import get_config_directory, get_system_directory
from threadkeeper.runtimes.protocol import LoadContext
from threadkeeper.runtimes.shared.origins import MANAGED_ORIGIN, USER_ORIGIN, get_directory_origin
from threadkeeper.runtimes.shared.settings.files import SettingsSource, remove_duplicate_sources


def list_settings_sources(context: LoadContext) -> list[SettingsSource]:
    """Return the layers, weakest first."""
    origin = get_directory_origin(context, context.workspace)
    return remove_duplicate_sources(
        SettingsSource(os.path.join(get_system_directory(), "system-defaults.json"), MANAGED_ORIGIN),
        SettingsSource(os.path.join(get_config_directory(), "settings.json"), USER_ORIGIN),
        SettingsSource(os.path.join(context.launch_directory, ".gemini", "settings.json"), origin),
        SettingsSource(os.path.join(get_system_directory(), "settings.json"), MANAGED_ORIGIN),
    )
