"""Reads the layers of a runtime's settings."""

import os
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from threadkeeper.core.errors import UnreadableFileError
from threadkeeper.core.json_syntax import parse_json_nodes
from threadkeeper.core.text_files import FileView
from threadkeeper.runtimes.shared.origins import Origin

type Parser = Callable[[str], Any]
"""Raises ValueError if the text is invalid."""


class SettingsSource(NamedTuple):
    path: str
    origin: Origin

    def read_text(self, files: FileView) -> str | None:
        """Return None if the file does not exist or leads outside its workspace."""
        is_readable = not self.origin.is_remote(self.path) and files.is_file(self.path)
        return files.read_text(self.path) if is_readable and self.origin.allows_path(self.path) else None


def parse_json5(text: str) -> Any:
    return parse_json_nodes(text, allow_json5=True).value


def read_settings_values(files: FileView, source: SettingsSource, parse: Parser) -> dict[str, Any]:
    """Return the content of `source`, or no values if it is missing or invalid."""
    try:
        text = source.read_text(files)
        values = parse(text) if text else None
    except UnreadableFileError, ValueError, RecursionError:
        return {}
    return values if isinstance(values, dict) else {}


def read_layers(files: FileView, sources: Iterable[SettingsSource], parse: Parser) -> list[dict[str, Any]]:
    return [read_settings_values(files, source, parse) for source in sources]


def get_nested_value(values: Any, *keys: str) -> Any:
    """Return `values[keys[0]][keys[1]]...`, or None if a level is missing or is not a mapping."""
    for key in keys:
        values = values.get(key) if isinstance(values, dict) else None
    return values


def get_strongest_value[T](layers: Iterable[dict[str, Any]], keys: tuple[str, ...], default: T) -> T:
    """Return the last value at `keys` that has the type of `default`. `layers` are ordered weakest first."""
    values = [get_nested_value(layer, *keys) for layer in layers]
    return next((value for value in reversed(values) if type(value) is type(default)), default)


def list_strings(value: Any) -> list[str]:
    """Return the strings of a setting that holds one string or a list of them."""
    items = value if isinstance(value, list) else [value]
    return [item for item in items if isinstance(item, str) and item and item.isprintable()]


def remove_duplicate_sources(*sources: SettingsSource) -> list[SettingsSource]:
    """Keep the first source of each path. In the home directory, the project's file is the user's."""
    unique: dict[str, SettingsSource] = {}
    for source in sources:
        unique.setdefault(
            source.path if source.origin.is_remote(source.path) else os.path.realpath(source.path), source
        )
    return list(unique.values())
