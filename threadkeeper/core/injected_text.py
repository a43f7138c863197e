"""The markers around all text that threadkeeper puts into a thread. Hooks import this module."""

import re

START_MARKER = "[threadkeeper]"
END_MARKER = "[/threadkeeper]"


def mark_injected_text(text: str) -> str:
    """Enclose `text` in the markers. A marker inside a quote is defused, so that it cannot end the block."""
    body = text.replace(START_MARKER, "(threadkeeper)").replace(END_MARKER, "(/threadkeeper)")
    return f"{START_MARKER}\n{body}\n{END_MARKER}"


def strip_injected_text(text: str) -> str:
    """Return `text` without marked blocks. An unterminated block extends to the end."""
    if START_MARKER not in text:
        return text
    return re.sub(rf"(?s){re.escape(START_MARKER)}.*?(?:{re.escape(END_MARKER)}|\Z)", "", text).strip()
