"""Where OpenCode keeps its files. Hooks import this module, so it uses `os` alone."""

import os

from threadkeeper.core.directories import get_xdg_directory


def get_config_directory() -> str:
    return os.path.join(get_xdg_directory("XDG_CONFIG_HOME", ".config"), "opencode")


def get_data_directory() -> str:
    return os.path.join(get_xdg_directory("XDG_DATA_HOME", ".local", "share"), "opencode")


def get_database_path() -> str:
    """Return the database of all projects. `OPENCODE_DB` is absolute or relative to the data directory."""
    return os.path.normpath(os.path.join(get_data_directory(), os.environ.get("OPENCODE_DB") or "opencode.db"))


def get_model_catalog_path() -> str:
    return os.path.join(get_xdg_directory("XDG_CACHE_HOME", ".cache"), "opencode", "models.json")
