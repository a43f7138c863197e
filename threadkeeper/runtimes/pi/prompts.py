"""Tells what a person typed from what pi put into a prompt. Hooks import this module."""

from threadkeeper.core.authored_text import remove_elements


def extract_typed_text(prompt: str) -> str:
    """pi prepends the files that the command line names, and the text of an invoked skill."""
    return remove_elements(prompt, "file|skill").strip()
