"""Base directories, which follow XDG on every system. Hooks import this module, so it uses `os` alone."""

import os

PRIVATE_DIRECTORY_MODE = 0o700
PRIVATE_FILE_MODE = 0o600


def get_home_directory() -> str:
    return os.path.expanduser("~")


def get_xdg_directory(variable: str, *default_parts: str) -> str:
    """Return the value of `variable`, or `default_parts` under the home directory. XDG ignores a relative value."""
    value = os.environ.get(variable, "")
    return value if os.path.isabs(value) else os.path.join(get_home_directory(), *default_parts)


def get_config_directory() -> str:
    return os.path.join(get_xdg_directory("XDG_CONFIG_HOME", ".config"), "threadkeeper")


def get_data_directory() -> str:
    """Return the directory of the user's data, which cannot be rebuilt."""
    return os.path.join(get_xdg_directory("XDG_DATA_HOME", ".local", "share"), "threadkeeper")


def get_state_directory() -> str:
    """Return the directory of pending work and undelivered notifications, which must outlive a deleted cache."""
    return os.path.join(get_xdg_directory("XDG_STATE_HOME", ".local", "state"), "threadkeeper")


def get_cache_directory() -> str:
    """Return the directory of the data that is rebuilt when it is missing or corrupt."""
    return os.path.join(get_xdg_directory("XDG_CACHE_HOME", ".cache"), "threadkeeper")


def create_private_directory(directory: str | os.PathLike[str]) -> None:
    """Create `directory` and its missing parents, each with mode 0700."""
    if not os.path.isdir(directory):
        create_private_directory(os.path.dirname(os.path.abspath(directory)))
        os.makedirs(directory, PRIVATE_DIRECTORY_MODE, exist_ok=True)
