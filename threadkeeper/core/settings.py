"""A runtime's settings, in the form that the detectors compare. Lines are 1-based."""

from typing import Literal

from msgspec import Struct

from threadkeeper.core.formatting import Text
from threadkeeper.core.instructions import Layer

type Decision = Literal["allow", "ask", "deny"]


class SettingValue(Struct, frozen=True, kw_only=True):
    """A value that a later one with the same `key` replaces. Values that a runtime merges are not listed."""

    path: str
    line: int
    layer: Layer
    key: str
    value: str
    """As JSON, for comparison only: it can be a secret."""
    quote: str
    """The key and its value, or a placeholder if the value can be a secret."""


class PermissionRule(Struct, frozen=True, kw_only=True):
    path: str
    line: int
    layer: Layer
    decision: Decision
    text: str
    """The rule as the user wrote it."""


class PermissionOverride(Struct, frozen=True):
    """`winner` decides every call that `rule` matches, and decides it differently."""

    rule: PermissionRule
    winner: PermissionRule


class HookCommand(Struct, frozen=True, kw_only=True):
    path: str
    line: int
    text: str
    """A shell command in the workspace's own settings."""
    command: str
    """`text`, with each expression for the workspace's path replaced by `.`."""


class IgnoredSettings(Struct, frozen=True, kw_only=True):
    """A file or a key that the runtime does not apply."""

    path: str
    lines: tuple[int, ...]
    quote: str
    """Text on each of `lines` that holds no value. Empty if there is none."""
    key: str = ""
    """The key, or empty for the whole file."""
    reason: Text
    advice: Text


class SettingsSet(Struct, kw_only=True):
    title: str
    """The runtime's name as users write it."""
    values: list[SettingValue] = []
    """Weakest first."""
    overrides: list[PermissionOverride] = []
    commands: list[HookCommand] = []
    ignored: list[IgnoredSettings] = []
