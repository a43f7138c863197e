"""OpenClaw's settings: one JSON5 file."""

from threadkeeper.core.settings import SettingsSet
from threadkeeper.runtimes.openclaw.settings_layers import list_settings_sources
from threadkeeper.runtimes.protocol import LoadContext
from threadkeeper.runtimes.shared.settings.reader import SettingsReader


def list_settings_paths(context: LoadContext) -> list[str]:
    return [source.path for source in list_settings_sources()]


def load_settings(context: LoadContext) -> SettingsSet:
    reader = SettingsReader("OpenClaw", context)
    for source in list_settings_sources():
        if document := reader.read_json(source, allow_json5=True):
            reader.add_values(document)
    return reader.result
