"""Locations of threadkeeper's own files, and operations on path strings."""

import os
from pathlib import Path

from threadkeeper.core.defaults import USER_CONFIG_NAME
from threadkeeper.core.directories import (
    get_cache_directory,
    get_config_directory,
    get_data_directory,
    get_home_directory,
)


def get_user_config_path() -> Path:
    return Path(get_config_directory(), USER_CONFIG_NAME)


def get_data_path(*parts: str) -> Path:
    return Path(get_data_directory(), *parts)


def get_cache_path(*parts: str) -> Path:
    return Path(get_cache_directory(), *parts)


def get_report_path() -> Path:
    return get_cache_path("report.html")


def get_model_directory() -> Path:
    configured = os.environ.get("THREADKEEPER_MODEL_DIR")
    return Path(configured).expanduser().absolute() if configured else get_cache_path("models")


def get_hook_resource_path(*parts: str) -> Path:
    """Return a path in `hooks/`, which is inside the package in a wheel and beside it in a checkout."""
    package_directory = Path(__file__).parents[1]
    packaged = package_directory / "hooks"
    return (packaged if packaged.is_dir() else package_directory.parent / "hooks").joinpath(*parts)


def has_invalid_name(path: str) -> bool:
    """Return whether `path` has bytes that are not UTF-8. Such a path can be neither stored nor printed as JSON."""
    return not path.isascii() and any("\ud800" <= character <= "\udfff" for character in path)


def is_within(path: str, directory: str) -> bool:
    """Return whether `path` is `directory` or below it. Both are absolute; symlinks are not resolved."""
    inner, outer = (os.path.join(os.path.normcase(os.path.normpath(item)), "") for item in (path, directory))
    return inner.startswith(outer)


def shorten_path(path: str, workspace: str) -> str:
    """Return `path` relative to `workspace` or to `~`, with forward slashes, for display and for finding IDs."""
    for base, prefix in ((workspace, ""), (get_home_directory(), "~/")):
        if path != base and is_within(path, base):
            return prefix + Path(path).relative_to(base).as_posix()
    return path
