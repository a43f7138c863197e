"""Tells what a person typed from what Gemini CLI put into a prompt. Hooks import this module."""

import re

from threadkeeper.core.authored_text import is_generated_element, remove_elements

_GENERATED_PREFIXES = (
    "<session_context>",
    "<state_snapshot>",
    "System: ",
    "I ran the following shell command:",
    "Here is the user's editor context",
    "Here is a summary of changes in the user's editor context",
)
_CONTINUATION_PROMPT = "Please continue."
_REFERENCED_FILES_LABEL = "--- Content from referenced files ---"
_STEERING_HINT = r"(?s)(?:User steering update|User hints):\n<user_input>(.*)</user_input>"


def extract_typed_text(prompt: str) -> str:
    text = remove_elements(prompt.partition(_REFERENCED_FILES_LABEL)[0], "hook_context").strip()
    if text.startswith("User ") and (hint := re.match(_STEERING_HINT, text)):
        return hint[1].strip()
    if text == _CONTINUATION_PROMPT or text.startswith(_GENERATED_PREFIXES):
        return ""
    return "" if text.startswith("<") and is_generated_element(text) else text
