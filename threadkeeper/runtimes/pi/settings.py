"""pi's settings."""

from threadkeeper.core.settings import SettingsSet
from threadkeeper.runtimes.pi.settings_layers import list_settings_sources
from threadkeeper.runtimes.protocol import LoadContext
from threadkeeper.runtimes.shared.settings.reader import SettingsReader


def list_settings_paths(context: LoadContext) -> list[str]:
    return [source.path for source in list_settings_sources(context)]


def load_settings(context: LoadContext) -> SettingsSet:
    reader = SettingsReader("pi", context)
    for source in list_settings_sources(context):
        if document := reader.read_json(source):
            reader.add_values(document)
    return reader.result
