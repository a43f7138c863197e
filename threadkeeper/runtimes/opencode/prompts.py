"""Recovers what a person typed from a text part. Hooks import this module."""

import re

_QUOTED_ARGUMENT = r'"((?:[^"\\]|\\"?)*+)"'
_ARGUMENT_LIST = rf'(?:(?:{_QUOTED_ARGUMENT}|[^" \n][^ \n]*+)(?: |(?=\n)|\Z))++(?=\n|\Z)'


def remove_argument_quotes(text: str) -> str:
    """Undo the quoting that `opencode run` applies to each argument that contains a space. Piped input follows them."""
    arguments = re.match(_ARGUMENT_LIST, text) if '"' in text else None
    if arguments is None:
        return text
    unquoted = re.sub(
        rf"(?<![^ ]){_QUOTED_ARGUMENT}(?![^ ])",
        lambda match: match[1].replace('\\"', '"') if " " in match[1] else match[0],
        arguments[0],
    )
    return unquoted + text[arguments.end() :]
