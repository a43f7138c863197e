"""Tells what a person typed from what Claude Code put into a prompt. Hooks import this module."""

import re

from threadkeeper.core.authored_text import is_generated_element, remove_elements
from threadkeeper.core.principals import UNKNOWN_PRINCIPAL

_ADDED_ELEMENTS = (
    "pasted_content|system-reminder|ide_[a-z_]+|task-notification|teammate-message|local-command-[a-z]+"
    "|bash-(?:input|stdout|stderr)|user-memory-input|[a-z-]+-hook|system_instructions?"
)
_GENERATED_PREFIXES = (
    "[Request interrupted by user",
    "<command-name>",
    "<task-notification>",
    "This session is being continued from a previous conversation",
    "Caveat: The messages below were generated",
    "Implement the following plan:\n",
    "Base directory for this skill:",
    "Stop hook feedback:",
    "Operation stopped by hook:",
    "Unknown skill:",
    "Unknown slash command:",
)
_ATTACHMENT_PLACEHOLDER = r"\[(?:Image #\d+|Image: [^\]\n]{1,500}|Pasted text #\d+[^\]\n]{0,30})\] ?"
_CHANNEL_ELEMENT = r'(?s)<channel((?:\s+[\w-]+="[^"]*")+)\s*>(.*?)(?:</channel>|\Z)'


def extract_typed_text(text: str, *, is_from_human: bool = False) -> str:
    """Return the typed part of one text block. `is_from_human` means that the record says a person submitted it."""
    text = text.strip()
    if text.startswith("<command-message>") or (is_from_human and text.startswith("<command-name>")):
        command = re.search(r"(?s)<command-name>([^<]*)</command-name>\s*<command-args>(.+)</command-args>", text)
        text = f"{command[1]} {command[2]}" if command else ""
    elif text.startswith(_GENERATED_PREFIXES):
        return ""
    text = re.sub(_ATTACHMENT_PLACEHOLDER, "", remove_elements(text, _ADDED_ELEMENTS)).strip()
    return "" if not is_from_human and is_generated_element(text) else text


def parse_channel_messages(text: str) -> list[tuple[str, str]]:
    """Return the principal and text of each chat message in a prompt that a channel plugin delivered.

    An element without a sender is an event, such as a webhook call. A sender can type a tag, so only the first
    element proves who wrote it.
    """
    messages, first_principal = [], None
    for element in re.finditer(_CHANNEL_ELEMENT, text):
        attributes = dict(reversed(re.findall(r'([\w-]+)="([^"]*)"', element[1])))
        sender = (attributes.get("user_id") or attributes.get("user") or "").replace(":", "_")
        principal = f"{attributes.get('source', 'channel').rpartition(':')[2]}:{sender}"
        first_principal = first_principal or principal
        if sender:
            messages.append((principal if principal == first_principal else UNKNOWN_PRINCIPAL, element[2].strip()))
    return messages
