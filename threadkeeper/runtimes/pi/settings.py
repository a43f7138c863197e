"""pi's settings."""

import os

from threadkeeper.core.settings import SettingsSet
from threadkeeper.runtimes.pi.locations import get_agent_directory
from threadkeeper.runtimes.protocol import LoadContext
from threadkeeper.runtimes.shared.origins import USER_ORIGIN, get_directory_origin
from threadkeeper.runtimes.shared.settings_files import SettingsSource
from threadkeeper.runtimes.shared.settings_reader import SettingsReader


def list_settings_paths(context: LoadContext) -> list[str]:
    return [source.path for source in _list_sources(context)]


def load_settings(context: LoadContext) -> SettingsSet:
    reader = SettingsReader("pi", context)
    for source in _list_sources(context):
        if document := reader.read_json(source):
            reader.add_values(document)
    return reader.result


def _list_sources(context: LoadContext) -> list[SettingsSource]:
    origin = get_directory_origin(context, context.workspace)
    return [
        SettingsSource(os.path.join(get_agent_directory(), "settings.json"), USER_ORIGIN),
        SettingsSource(os.path.join(context.launch_directory, ".pi", "settings.json"), origin),
    ]
