"""Derives principals from OpenClaw's session keys and senders. Hooks import this module."""

from threadkeeper.core.principals import LOCAL_PRINCIPAL

TYPE_CHECKING = False  # Importing `typing` would slow every hook.
if TYPE_CHECKING:
    from typing import Any

OPERATOR_CHANNEL = "webchat"
"""The channel of the gateway's own clients: the terminal, the command line and the web interface."""


def build_principal(channel: str, sender_id: object) -> str:
    """Colons in `sender_id` are replaced, so that no part of an ID can match an entry of `owners`."""
    return f"{channel}:{str(sender_id).replace(':', '_')}"


def get_message_principal(metadata: dict[str, Any]) -> str | None:
    """Return the sender that a message's `__openclaw` field names. The gateway's administrator is the local user."""
    transport = metadata["transport"] if isinstance(metadata.get("transport"), dict) else {}
    channel = transport.get("channel") or OPERATOR_CHANNEL
    if channel == OPERATOR_CHANNEL and metadata.get("senderIsOwner") is True:
        return LOCAL_PRINCIPAL
    if sender_id := metadata.get("senderId"):
        return build_principal(channel, sender_id)
    return build_principal(channel, "unidentified") if transport or metadata.get("senderIsOwner") is False else None


def get_group_principal(session_key: str) -> str | None:
    """Return `telegram:group_-1001` for `agent:main:telegram:group:-1001`, and None unless the key is a group's."""
    parts = session_key.split(":")[2:]
    if len(parts) > 2 and "direct" not in parts[:3] and not {"group", "channel"}.isdisjoint(parts[1:3]):
        return build_principal(parts[0], ":".join(parts[1:]))
    return None


def is_generated_session(session_key: str) -> bool:
    """Return whether the session's prompts come from a schedule, a webhook or another agent."""
    kind = session_key.split(":")[2:3]
    return kind in (["cron"], ["hook"], ["subagent"], ["internal-session-effects"])
