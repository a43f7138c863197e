"""A parsed settings file that knows the line of each key."""

import bisect
import re
import tomllib
from collections.abc import Iterator
from typing import Any, NamedTuple

from threadkeeper.core.formatting import escape_control_characters
from threadkeeper.core.json_syntax import JsonNode, parse_json_nodes
from threadkeeper.core.settings import Decision, PermissionRule
from threadkeeper.runtimes.shared.settings.files import SettingsSource

type Keys = tuple[str | int, ...]

_TOML_KEY = r"""(?:[\w-]+|"(?:[^"\\]|\\.)*+"|'[^']*')"""
_TOML_DOTTED_KEY = rf"{_TOML_KEY}(?:\s*\.\s*{_TOML_KEY})*"
_TOML_LINE = rf"\s*(?:\[\[?\s*(?P<table>{_TOML_DOTTED_KEY})\s*\]\]?\s*(?:#.*)?$|(?P<key>{_TOML_DOTTED_KEY})\s*=)"


class SettingsDocument(NamedTuple):
    source: SettingsSource
    values: dict[str, Any]
    lines: dict[Keys, int]
    assignment_format: str
    """Formats a key and its value as the file does."""
    duplicates: tuple[tuple[Keys, int, int], ...] = ()
    """Each key that a later one replaces with another value, its line, and the later line."""

    def get_line(self, keys: Keys) -> int:
        """Return the line of `keys`, or of its nearest parent that has one."""
        return next((self.lines[keys[:end]] for end in range(len(keys), 0, -1) if keys[:end] in self.lines), 1)

    def build_rule(self, keys: Keys, decision: Decision, text: str) -> PermissionRule:
        return PermissionRule(
            path=self.source.path,
            line=self.get_line(keys),
            layer=self.source.origin.layer,
            decision=decision,
            text=escape_control_characters(text),
        )


def parse_json_settings(source: SettingsSource, text: str, allow_json5: bool) -> SettingsDocument:
    """Raise `json.JSONDecodeError` if `text` is invalid. A top level that is not an object has no values."""
    root = parse_json_nodes(text, allow_json5=allow_json5)
    line_starts = [0, *(match.end() for match in re.finditer("\n", text))]
    lines: dict[Keys, int] = {}
    duplicates = []
    for keys, node in _walk_nodes(root, ()):
        winners = {member.key: member for member in node.members}
        for member in node.members:
            line, winner = bisect.bisect(line_starts, member.start), winners[member.key]
            lines[*keys, member.key] = line
            if member.node.value != winner.node.value and member is not winner:
                duplicates.append(((*keys, member.key), line, bisect.bisect(line_starts, winner.start)))
    values = root.value if isinstance(root.value, dict) else {}
    return SettingsDocument(source, values, lines, '"{}": {}', tuple(duplicates))


def parse_toml_settings(source: SettingsSource, text: str) -> SettingsDocument:
    """Raise `tomllib.TOMLDecodeError` if `text` is invalid."""
    values = tomllib.loads(text)
    without_strings = re.sub(r"(?s)(\"{3}|'{3}).*?\1", lambda match: "\n" * match[0].count("\n"), text)
    lines: dict[Keys, int] = {}
    table: Keys = ()
    for number, line in enumerate(without_strings.split("\n"), 1):
        if match := re.match(_TOML_LINE, line):
            parts = tuple(part.strip("\"'") for part in re.findall(_TOML_KEY, match["table"] or match["key"]))
            table, keys = (parts, parts) if match["table"] else (table, (*table, *parts))
            for end in range(len(keys)):
                lines.setdefault(keys[: end + 1], number)
    return SettingsDocument(source, values, lines, "{} = {}")


def walk_scalars(value: Any, keys: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    """Yield each value that is not a container, with its keys and array indices."""
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from walk_scalars(item, (*keys, key))
    else:
        yield keys, value


def _walk_nodes(node: JsonNode, keys: Keys) -> Iterator[tuple[Keys, JsonNode]]:
    yield keys, node
    for member in {member.key: member for member in node.members}.values():
        yield from _walk_nodes(member.node, (*keys, member.key))
