"""Parses the message of a msgspec validation error, which has no attribute for its location."""

import re

import msgspec


def split_validation_error(error: msgspec.ValidationError) -> tuple[str, list[str | int]]:
    """Return the cause, and the keys and indices of the invalid value. For a mapping's value, they name the mapping."""
    cause, _, location = str(error).partition(" - at `$")
    parts = re.findall(r"\.([\w$]+)|\[(\d+)]", location.partition("[...]")[0])
    return cause, [name or int(index) for name, index in parts]
