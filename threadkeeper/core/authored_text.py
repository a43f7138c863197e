"""Separates what a user typed from the text that programs add to a prompt. Hooks import this module."""

import re

from threadkeeper.core.injected_text import strip_injected_text

# Chat bridges prepend blocks such as `[Memory context]` ... `[End memory context]`, with each label on its own line.
_BRIDGE_BLOCK_END = r"(?im)^\[End ([^\]\n]{1,60})\][ \t\r]*$"
_BRIDGE_LABEL = r"(?m)^\[([^\]\n]{1,200})\]"
_BRIDGE_NOTICE = r"(?im)^\[(?:Memory nudge|ClaudeClaw runtime contract)\b[^\]]{0,1000}\]"
_GENERATED_ELEMENT = r"\A\s*<([a-z]+(?:[-_][a-z]+)+)(?:\s[^<>]*)?>"


def extract_authored_text(prompt: str) -> str:
    """Return `prompt` without threadkeeper's injected text and without the blocks that chat bridges add."""
    text = strip_injected_text(prompt)
    if "[" in text:
        text = re.sub(_BRIDGE_NOTICE, "", _remove_bridge_blocks(text))
    return text.strip()


def remove_elements(text: str, names: str) -> str:
    """Remove the XML-like elements whose name matches the pattern `names`. An unclosed one extends to the end."""
    if "<" not in text:
        return text
    # A closing tag repeats the attributes if the runtime made it unguessable. A tag inside a sentence is a mention.
    closed = rf"<({names})((?:\s[^<>]{{0,500}})?)>(?:.*?</\1\2>|.*?</\1>)"
    for name in set(re.findall(rf"<({names})[\s>]", text)):
        end = text.find(">", text.rfind(f"</{name}")) + 1 if f"</{name}" in text else 0
        text = re.sub(f"(?s){closed}", "\n", text[:end]) + text[end:]
    return re.sub(rf"(?ms)^[ \t]*<(?:{names})(?:\s[^<>]{{0,500}})?>.*", "", text)


def is_generated_element(text: str) -> bool:
    """Return whether all of `text` is one element such as `<task-notification>`, the form of a runtime's own text."""
    match = re.match(_GENERATED_ELEMENT, text)
    return match is not None and text.rstrip().endswith(f"</{match[1]}>")


def _remove_bridge_blocks(text: str) -> str:
    kept_parts, position = [], 0
    for end in re.finditer(_BRIDGE_BLOCK_END, text):
        labels = re.compile(_BRIDGE_LABEL).finditer(text, position, end.start())
        start = next((label.start() for label in labels if end[1].lower() in label[1].lower()), None)
        if start is not None:
            kept_parts.append(text[position:start])
            position = end.end()
    return "".join(kept_parts) + text[position:]
