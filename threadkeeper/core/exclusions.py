"""The ways to opt out of threadkeeper. Hooks import this module."""

import os

DISABLE_VARIABLE = "THREADKEEPER_DISABLE"


def is_disabled() -> bool:
    return os.environ.get(DISABLE_VARIABLE, "0") not in ("", "0")


def is_excluded_path(path: str, patterns: list[str] | tuple[str, ...]) -> bool:
    """Return whether `path` or one of its parents matches a glob. A relative glob matches at any depth."""
    if not patterns:
        return False
    from fnmatch import fnmatch

    for pattern in patterns:
        expanded = os.path.expanduser(pattern).removesuffix("/**").rstrip("/\\")
        anchored = os.path.realpath(expanded) if os.path.isabs(expanded) else f"*/{expanded}"
        # Brackets are more often part of a directory's name than a character class.
        for glob in {anchored, anchored.replace("[", "[[]")}:
            if fnmatch(path, glob) or fnmatch(path, f"{glob}/*"):
                return True
    return False
