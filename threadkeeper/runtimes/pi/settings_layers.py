"""The files that hold pi's settings."""

import os

from threadkeeper.runtimes.pi.locations import get_agent_directory
from threadkeeper.runtimes.protocol import LoadContext
from threadkeeper.runtimes.shared.origins import USER_ORIGIN, get_directory_origin
from threadkeeper.runtimes.shared.settings.files import SettingsSource


def list_settings_sources(context: LoadContext) -> list[SettingsSource]:
    """Return the layers, weakest first."""
    origin = get_directory_origin(context, context.workspace)
    return [
        SettingsSource(os.path.join(get_agent_directory(), "settings.json"), USER_ORIGIN),
        SettingsSource(os.path.join(context.launch_directory, ".pi", "settings.json"), origin),
    ]
