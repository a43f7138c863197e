"""Compiles patterns for English and Chinese wording."""

import re


def compile_pattern(*alternatives: str) -> re.Pattern[str]:
    """Return a case-insensitive pattern that matches any of `alternatives`, with either form of the apostrophe."""
    # With re.ASCII, a word that directly follows a Chinese character still starts at a word boundary.
    return re.compile("|".join(alternatives).replace("'", "['’]"), re.IGNORECASE | re.ASCII)
