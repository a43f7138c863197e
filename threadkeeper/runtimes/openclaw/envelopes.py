"""Removes what OpenClaw adds around the text of a message. Hooks import this module."""

import re

_GENERATED_PREFIXES = (
    "[cron:",
    "[OpenClaw heartbeat poll]",
    "[Subagent Context]",
    "[Inter-session message]",
    "A new session was started via /new or /reset.",
    "Pre-compaction memory flush.",
    "Read HEARTBEAT.md if it exists",
)
_CONTEXT_LABEL = r"[^\n]{0,200}(?:\(untrusted(?: metadata|,[^)\n]*)\):|⟦openclaw:ctx⟧)"
_ADDED_BLOCKS = (
    r"(?s)<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>.*?(?:<<<END_OPENCLAW_INTERNAL_CONTEXT>>>|\Z)",
    r"(?ms)^(?:Context:\n)?<(active_memory_plugin|relevant-memories)>.*?(?:</\1>|\Z)",
    r"(?ms)^(?:Untrusted context \(metadata[^\n]*|Context: ⟦openclaw:ctx⟧)$.*",
    rf"(?ms)^{_CONTEXT_LABEL}[ \t]*\n(?:```json\n.*?(?:^```$|\Z)|.*?(?:\n\n|\Z))",
    r"(?ms)^\[Chat messages since your last reply - for context\].*?^\[Current message - respond to this\]",
    r"(?ms)^\[(Replying to|Quoting) [^\n]*\]$.*?^\[/(?:Replying|Quoting)\]",
    r"(?m)^(?:System(?: \(untrusted\))?: \[[^\n]*|\[(?:media attached[^\n]*|message_id: [^\n]*)\]$)",
)
_LEADING_TAG = r"\A\[[^\]\n]{0,200}\d{4}-\d\d-\d\d[ T]\d\d:\d\d[^\]\n]{0,40}\] *"
_REPLY_DIRECTIVE = r"\[\[\s*(?:reply_to[^\]\n]{0,100}|audio_as_voice)\s*\]\]"
_SILENT_REPLIES = ("NO_REPLY", "HEARTBEAT_OK")


def extract_typed_text(text: str) -> str:
    """Return what the sender typed, which is empty for a prompt that OpenClaw generated."""
    # Compiling the patterns would take a tenth of a hook's time.
    if any(marker in text for marker in ("[", "<", "ntrusted", "⟦")):
        text = re.sub(_LEADING_TAG, "", text.lstrip())
        for pattern in _ADDED_BLOCKS:
            text = re.sub(pattern, "", text)
        text = re.sub(_LEADING_TAG, "", text.lstrip())
    return "" if text.startswith(_GENERATED_PREFIXES) else text.strip()


def extract_visible_reply(text: str) -> str:
    text = re.sub(_REPLY_DIRECTIVE, "", text).strip()
    return "" if text in _SILENT_REPLIES else text
