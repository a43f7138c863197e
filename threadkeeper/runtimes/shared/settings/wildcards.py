"""Compares the patterns of permission rules."""

from fnmatch import fnmatchcase


def covers_pattern(general: str, specific: str) -> bool:
    """Return whether `general` matches all that `specific` does. `*` matches any text, and `ls *` also matches `ls`."""
    literal = general.replace("[", "[[]").replace("?", "[?]")
    return fnmatchcase(specific, literal) or (general.endswith(" *") and specific == general[:-2])
