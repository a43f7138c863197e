"""Where a runtime finds a file, which decides its layer, its scope and what it may refer to."""

import os
from typing import NamedTuple

from threadkeeper.core.directories import get_home_directory
from threadkeeper.core.instructions import Layer
from threadkeeper.core.network_paths import is_remote_path
from threadkeeper.core.paths import is_within, shorten_path
from threadkeeper.core.workspace import find_workspace_root
from threadkeeper.runtimes.protocol import LoadContext


class Origin(NamedTuple):
    layer: Layer
    path_scopes: tuple[str, ...] = ()
    roots: tuple[str, ...] = ()
    """The directories that a repository's files, imports and symlinks must stay in. Empty for the user's own files."""
    is_on_demand: bool = False
    is_owner_only: bool = False

    def is_remote(self, path: str) -> bool:
        return bool(self.roots) and is_remote_path(path, self.roots)

    def allows_path(self, path: str) -> bool:
        if not self.roots:
            return True
        if self.is_remote(path):
            return False
        resolved = os.path.realpath(path)
        return any(is_within(resolved, root) for root in self.roots)

    def make_private(self) -> Origin:
        return self._replace(layer="local") if self.layer == "project" else self

    def narrow_scopes(self, globs: tuple[str, ...]) -> Origin:
        """Return this origin restricted to `globs`, which are relative to its directory."""
        prefix = self.path_scopes[0].removesuffix("**") if self.path_scopes else ""
        return self._replace(path_scopes=tuple(prefix + glob for glob in globs)) if globs else self


MANAGED_ORIGIN = Origin("managed")
USER_ORIGIN = Origin("user")


def get_directory_origin(context: LoadContext, directory: str) -> Origin:
    """Return the origin of the files in `directory`. One above the workspace applies to other workspaces too."""
    roots = (context.workspace, context.project)
    if directory == context.workspace:
        return Origin("project", roots=roots)
    if is_within(directory, context.workspace):
        return Origin("project", (f"{shorten_path(directory, context.workspace)}/**",), roots)
    if is_within(directory, context.project):
        return Origin("project", roots=roots)
    root = find_workspace_root(directory)
    is_repository = os.path.exists(os.path.join(root, ".git")) and root != os.path.realpath(get_home_directory())
    return Origin("user", roots=(root,) if is_repository else ())


def list_ancestors(directory: str, top: str | None = None) -> list[str]:
    """Return the directories from `top`, or from the root of the file system, down to `directory`."""
    directories = [directory]
    while directory != top and (parent := os.path.dirname(directory)) != directory:
        directories.append(directory := parent)
    return directories[::-1]


def list_nested_directories(context: LoadContext, *names: str) -> list[str]:
    """Return the subdirectories that hold an entry in `names`, except the launch directory and its ancestors."""
    directories = {directory for name in names for directory in context.directories_by_name.get(name, ())}
    return sorted(directories.difference(list_ancestors(context.launch_directory)))
