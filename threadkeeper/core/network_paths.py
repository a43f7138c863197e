"""Detects a repository's path that leads to another host, without accessing it. Hooks import this module.

Windows connects to the host of a UNC path, with the user's credentials, as soon as anything stats or resolves the path.
"""

import os

HAS_UNC_PATHS = os.name == "nt"
MAX_LINK_COUNT = 64


def is_remote_path(path: str, roots: tuple[str, ...]) -> bool:
    """Return whether `path`, which a repository chose, is on a share other than that of `roots`, or links to one."""
    return HAS_UNC_PATHS and (_is_foreign_share(path, roots) or has_remote_link(path, roots))


def has_remote_link(path: str, roots: tuple[str, ...]) -> bool:
    """Return whether `path` is below one of the resolved directories `roots`, and a symlink takes it to another share.

    The user's own paths, which are outside `roots`, may lead anywhere.
    """
    if not HAS_UNC_PATHS:
        return False
    from threadkeeper.core.paths import is_within

    directory = next((root for root in roots if is_within(path, root)), None)
    if directory is None:
        return False
    names, link_count = _split_names(os.path.normpath(path)[len(directory) :]), 0
    while names and link_count < MAX_LINK_COUNT:
        current = os.path.normpath(os.path.join(directory, names.pop(0)))
        try:
            target = os.readlink(current)
        except OSError, ValueError:
            directory = current
            continue
        if _is_foreign_share(target, roots):
            return True
        drive, root, relative_path = os.path.splitroot(target)
        directory = os.path.join(directory, drive + root)
        names, link_count = _split_names(relative_path) + names, link_count + 1
    return bool(names)


def _split_names(path: str) -> list[str]:
    return [name for name in path.replace(os.sep, "/").split("/") if name]


def _is_foreign_share(path: str, roots: tuple[str, ...]) -> bool:
    share = _parse_share(path)
    return share is not None and share not in map(_parse_share, roots)


def _parse_share(path: str) -> tuple[str, ...] | None:
    """Return the host and the share, or None for a path on a drive. Any device other than a drive counts as a host."""
    normalized = path.replace("\\", "/").lower()
    if not normalized.startswith(("//", "/??/")):
        return None
    names = normalized.lstrip("/").split("/")
    if names[0] in ("?", ".", "??"):
        if len(names) > 1 and names[1][1:] == ":":
            return None
        names = names[2:] if names[1:2] == ["unc"] else names
    return tuple(names[:2])
