"""The list of adapters, and lazy access to their modules. Hooks import this module."""

import sys

TYPE_CHECKING = False  # Importing `typing` would slow every hook.
if TYPE_CHECKING:
    from typing import Any

    from threadkeeper.runtimes import protocol

RUNTIME_NAMES: tuple[str, ...] = (
    "claude-code",
    "codex",
    "openclaw",
    "gemini-cli",
    "opencode",
    "pi",
)
FILE_OWNER_ORDER: tuple[str, ...] = tuple(dict.fromkeys(("openclaw", "codex", *RUNTIME_NAMES)))
"""An instruction file that no runtime in use loads is attributed to the first of these that does."""
EDITOR_NAMES: tuple[str, ...] = ("cursor", "copilot", "windsurf", "cline")
"""Editors whose rule files are checked. They have no threads."""


def load_threads_module(runtime: str) -> protocol.ThreadsModule:
    module: protocol.ThreadsModule = _import_adapter_module(runtime, "threads")
    return module


def load_instructions_module(runtime: str) -> protocol.InstructionsModule:
    module: protocol.InstructionsModule = _import_adapter_module(runtime, "instructions")
    return module


def load_rule_source_module(name: str) -> protocol.RuleSourceModule:
    """`name` is a runtime or an editor."""
    parts = ("editors", name) if name in EDITOR_NAMES else (name, "instructions")
    module: protocol.RuleSourceModule = _import_adapter_module(*parts)
    return module


def load_settings_module(runtime: str) -> protocol.SettingsModule:
    module: protocol.SettingsModule = _import_adapter_module(runtime, "settings")
    return module


def load_hook_protocol_module(runtime: str) -> protocol.HookProtocolModule:
    module: protocol.HookProtocolModule = _import_adapter_module(runtime, "hook_protocol")
    return module


def load_installation_module(runtime: str) -> protocol.InstallationModule:
    module: protocol.InstallationModule = _import_adapter_module(runtime, "installation")
    return module


def load_bookmark_module(runtime: str) -> protocol.BookmarkModule:
    module: protocol.BookmarkModule = _import_adapter_module(runtime, "bookmark")
    return module


def _import_adapter_module(runtime: str, module_name: str) -> Any:
    """mypy verifies the type of each module in `conformance.py`."""
    name = f"threadkeeper.runtimes.{runtime.replace('-', '_')}.{module_name}"
    __import__(name)
    return sys.modules[name]
