"""Tells what a person typed from what Codex and its clients put into a prompt. Hooks import this module."""

import re

from threadkeeper.core.authored_text import is_generated_element, remove_elements

_ADDED_ELEMENTS = "environment_context|user_instructions|hook_prompt|user_shell_command|subagent_notification|skill"
_GENERATED_PREFIXES = ("# AGENTS.md instructions", "PLEASE IMPLEMENT THIS PLAN:", "<heartbeat>", "Automation: ")
# The IDE extension and the desktop client put open files, selections and review comments before this heading.
_REQUEST_HEADING = r"(?m)^## My request(?: for Codex)?:"
_ATTACHMENT_PLACEHOLDER = r"\[(?:Image #\d+|Pasted Content \d+ chars)\] ?|<image(?: name=[^>\n]{1,500})?>|</image>"


def extract_typed_text(text: str) -> str:
    text = text.strip()
    if text.startswith(_GENERATED_PREFIXES) or is_generated_element(text):
        return ""
    if text.startswith("# "):
        text = re.split(_REQUEST_HEADING, text)[-1]
    return re.sub(_ATTACHMENT_PLACEHOLDER, "", remove_elements(text, _ADDED_ELEMENTS)).strip()
