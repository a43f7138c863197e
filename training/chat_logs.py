"""Split public chat logs (SpecStory exports and Claude Code transcripts) into exchanges.

Labels refer to exchanges by index and to passages by character offset, so the output of `parse_exchanges` is frozen.
That is why this module is independent of the runtime adapters, whose output follows the runtimes.
"""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from training.repositories import read_repository_file

_SPEAKER_LINE = re.compile(r"(?m)^_\*\*(?P<speaker>(?:User|Assistant|Agent)\b.*)\*\*_[ \t]*$")

# Removed from a reply in this order: reasoning and tool calls, fenced code, and the exporter's separators.
_NON_PROSE_PATTERNS = (
    re.compile(
        r"(?s)<think(?:ing)?>.*?(?:</think(?:ing)?>|\Z)|<tool-use\b.*?(?:</tool-use>|\Z)|<details>.*?(?:</details>|\Z)"
    ),
    re.compile(r"(?ms)^[ \t]*(?P<fence>`{3,})[^`\n]*\n.*?(?:^[ \t]*(?P=fence)`*[ \t]*$|\Z)"),
    re.compile(r"(?m)^(?:(?:---|_\*\*\*\*_)[ \t]*|(?:Read file: |</details>|</tool-use>).*)$"),
)

# Text that the runtime writes in the user's name: blocks within a message, and whole messages.
_RUNTIME_BLOCK = re.compile(r"(?s)<(?P<tag>system-reminder|system_instruction|ide_\w+)>.*?</(?P=tag)>")
_RUNTIME_MESSAGE = re.compile(
    r"<(?:(?:local-)?command-|bash-|task-notification>|teammate-message)"
    r"|\[(?:Request interrupted|Image: original )"
    r"|This session is being continued from|Implement the following plan:"
)


class Exchange(NamedTuple):
    """A user message and the agent's prose up to the next one. Either can contain other people's secrets."""

    user_text: str
    reply: str


class _Message(NamedTuple):
    is_user: bool
    text: str


def read_exchanges(clones_directory: Path, entry: Mapping[str, Any]) -> list[Exchange]:
    """Return the exchanges of the log that `entry` names by `repo`, `commit`, `path` and `format`."""
    log_text = read_repository_file(clones_directory, entry["repo"], entry["commit"], entry["path"])
    return parse_exchanges(log_text, entry["format"])


def parse_exchanges(log_text: str, log_format: str) -> list[Exchange]:
    """Return the exchanges of `log_text`, which has LF line endings. `log_format` is "specstory" or "claude"."""
    match log_format:
        case "specstory":
            messages = _parse_specstory_messages(log_text)
        case "claude":
            messages = _parse_claude_messages(log_text)
        case _:
            raise ValueError(f'log_format must be "specstory" or "claude", got {log_format!r}')
    exchanges: list[Exchange] = []
    for message in messages:
        if message.is_user:
            user_text = _RUNTIME_BLOCK.sub("", message.text).strip()
            if user_text and not _RUNTIME_MESSAGE.match(user_text):
                exchanges.append(Exchange(user_text, ""))
        elif exchanges:
            user_text, reply = exchanges[-1]
            exchanges[-1] = Exchange(user_text, f"{reply}\n\n{_remove_non_prose(message.text)}".strip())
    return exchanges


def _remove_non_prose(text: str) -> str:
    for pattern in _NON_PROSE_PATTERNS:
        text = pattern.sub("", text)
    return re.sub(r"\n\s*\n", "\n\n", text).strip()


def _parse_specstory_messages(log_text: str) -> Iterator[_Message]:
    headers = list(_SPEAKER_LINE.finditer(log_text))
    for index, header in enumerate(headers, start=1):
        if "sidechain" not in header["speaker"]:
            text = log_text[header.end() : headers[index].start() if index < len(headers) else None]
            is_user = header["speaker"].startswith("User")
            yield _Message(is_user, text.strip().removesuffix("---") if is_user else text)


def _parse_claude_messages(log_text: str) -> Iterator[_Message]:
    # str.splitlines() would also split at U+2028 within a JSON string.
    for line in log_text.split("\n"):
        try:
            record = json.loads(line)
        except json.JSONDecodeError:
            continue
        match record:
            case {"isMeta": True} | {"isSidechain": True} | {"isCompactSummary": True}:
                continue
            case {"type": "user" | "assistant" as role, "message": {"content": str(text)}}:
                yield _Message(role == "user", text)
            case {"type": "user" | "assistant" as role, "message": {"content": list(blocks)}}:
                texts = [block["text"] for block in blocks if block.get("type") == "text"]
                yield _Message(role == "user", "\n".join(texts))
