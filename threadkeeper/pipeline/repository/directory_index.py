"""Finds the Markdown files and hidden entries in a workspace's subdirectories, where nested instructions can be.

A directory is listed again only when its modification time changes, so an unchanged workspace costs one `stat` for
each directory.
"""

import functools
import os
import time
from collections import deque

from msgspec import Struct

from threadkeeper.core.directories import get_home_directory
from threadkeeper.core.git import run_git
from threadkeeper.storage.result_cache import ResultCache

SKIPPED_NAMES = frozenset(
    {"node_modules", "bower_components", "site-packages", "venv", "__pycache__", "Pods"}
    | {"vendor", "vendored", "_vendor", "third_party", "third-party", "thirdparty", "3rdparty"}
    | {"fixtures", "__fixtures__", "testdata", "test-fixtures"}
)
MAX_REPOSITORY_DIRECTORIES = 50_000
MAX_PLAIN_DIRECTORIES = 1_000
"""Outside a repository nothing marks generated directories, so the search is shorter."""
TIMESTAMP_RESOLUTION_NANOSECONDS = 2_000_000_000


class Listing(Struct, frozen=True, array_like=True):
    modified_at_ns: int
    names: tuple[str, ...]
    subdirectories: tuple[str, ...]
    ignored_subdirectories: tuple[str, ...]


def find_directories_by_name(workspace: str, cache: ResultCache) -> dict[str, list[str]]:
    """Map each entry name to the subdirectories that hold it, except ignored ones, vendored ones and submodules."""
    if workspace in (os.path.realpath(get_home_directory()), os.path.dirname(workspace)):
        return {}
    inputs = [_get_modification_time(os.path.join(workspace, name)) for name in (".gitignore", ".git/info/exclude")]
    scanner = _Scanner(workspace)
    listings = cache.update_result(f"directories:{workspace}", inputs, dict[str, Listing], scanner.scan_directories)
    directories: dict[str, list[str]] = {}
    for relative_path, listing in listings.items():
        for name in listing.names if relative_path else ():
            directories.setdefault(name, []).append(os.path.normpath(os.path.join(workspace, relative_path)))
    return directories


class _Scanner:
    """Relative paths end with `/`, as git prints them. The workspace's own is empty."""

    def __init__(self, workspace: str) -> None:
        self.workspace = workspace
        self.is_repository = os.path.exists(os.path.join(workspace, ".git"))

    def scan_directories(self, previous: dict[str, Listing] | None) -> dict[str, Listing]:
        max_count = MAX_REPOSITORY_DIRECTORIES if self.is_repository else MAX_PLAIN_DIRECTORIES
        listings: dict[str, Listing] = {}
        pending = deque([""])
        while pending and len(listings) < max_count:
            relative_path = pending.popleft()
            listing = previous.get(relative_path) if previous else None
            modified_at_ns = _get_modification_time(f"{self.workspace}/{relative_path}")
            if listing is None or listing.modified_at_ns != modified_at_ns:
                listing = self._list_directory(relative_path, modified_at_ns, listing)
            listings[relative_path] = listing
            pending.extend(listing.subdirectories)
        return listings

    def _list_directory(self, relative_path: str, modified_at_ns: int, previous: Listing | None) -> Listing:
        if time.time_ns() - modified_at_ns < TIMESTAMP_RESOLUTION_NANOSECONDS:
            modified_at_ns = -1  # Another change could still get the same timestamp.
        try:
            with os.scandir(f"{self.workspace}/{relative_path}") as entries:
                # A name that is not valid Unicode has surrogates, which cannot be cached.
                kinds = {item.name: item.is_dir(follow_symlinks=False) for item in entries if item.name.isprintable()}
        except OSError:
            kinds = {}
        if relative_path and (".git" in kinds or "pyvenv.cfg" in kinds):
            kinds = {}
        names = sorted(name for name in kinds if name.startswith(".") or name.endswith(".md"))
        paths = sorted(
            f"{relative_path}{name}/"
            for name, is_directory in kinds.items()
            if is_directory and not name.startswith(".") and name not in SKIPPED_NAMES
        )
        if previous and {*previous.subdirectories, *previous.ignored_subdirectories}.issuperset(paths):
            ignored = frozenset(previous.ignored_subdirectories)
        else:
            ignored = self._ignored_paths if paths else frozenset()
        return Listing(
            modified_at_ns,
            tuple(names),
            tuple(path for path in paths if path not in ignored),
            tuple(path for path in paths if path in ignored),
        )

    @functools.cached_property
    def _ignored_paths(self) -> frozenset[str]:
        arguments = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
        output = run_git(self.workspace, *arguments) if self.is_repository else None
        return frozenset((output or "").split("\0"))


def _get_modification_time(path: str) -> int:
    try:
        return os.lstat(path).st_mtime_ns
    except OSError:
        return 0
