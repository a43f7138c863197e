"""Fits notices into the token budget, and records them as delivered. The caller holds the store's write lock."""

import json
import os
import sqlite3

from threadkeeper.core.defaults import NOTE_INDEX_NAME
from threadkeeper.core.directories import get_cache_directory
from threadkeeper.core.formatting import escape_control_characters, estimate_tokens
from threadkeeper.core.hook_event import BEFORE_TURN
from threadkeeper.core.injected_text import mark_injected_text
from threadkeeper.core.principals import LOCAL_PRINCIPAL, UNKNOWN_PRINCIPAL
from threadkeeper.hook.call import HookCall
from threadkeeper.hook.notices import Notice, NoticeCollector
from threadkeeper.hook.wording import format_text
from threadkeeper.runtimes.registry import load_hook_protocol_module

MAX_UNQUOTED_NOTICES = 5
MIN_QUOTE_TOKENS = 25
MAX_USER_LINES = 3
MAX_USER_QUOTE_TOKENS = 60
FRAME_TOKENS = 25
"""The markers, and the line that counts what did not fit."""


def deliver_notices(call: HookCall, acknowledgement: str) -> tuple[str, str]:
    """Return the texts for the agent and for the user."""
    user_lines: list[str] = []
    lines = _claim_messages(call, user_lines) + ([acknowledgement] if acknowledgement else [])
    handoff = _claim_handoff(call) if call.event.can_inject or call.is_new_thread else ""
    # Runtimes cap the size of one injection, so after a handoff the notices wait for the next call.
    if call.event.can_inject and (not handoff or not load_hook_protocol_module(call.runtime).INJECTED_TEXT_PERSISTS):
        budget = call.settings.notification_tokens - FRAME_TOKENS - sum(map(estimate_tokens, lines))
        lines += _claim_notices(call, NoticeCollector(call).collect_notices(), budget, user_lines)
        lines += _claim_notes(call)
    blocks = [handoff, mark_injected_text(escape_control_characters("\n".join(lines))) if lines else ""]
    user_text = "\n".join(f"threadkeeper: {line}" for line in user_lines[:MAX_USER_LINES])
    if len(user_lines) > MAX_USER_LINES:
        user_text += "\n" + format_text("overflow", call.language, count=len(user_lines) - MAX_USER_LINES)
    can_notify_user = call.event.can_notify_user and user_text
    return "\n".join(filter(None, blocks)), escape_control_characters(user_text) if can_notify_user else ""


def report_config_error(call: HookCall) -> str:
    """Return the text that tells the local user, at most daily, that an invalid config has stopped the reminders."""
    if not call.event.can_notify_user:
        return ""
    with call.store.connection:
        if not call.store.deliveries.claim_daily_delivery("user", call.settings.error):
            return ""
    language = call.store.threads.get_last_language(LOCAL_PRINCIPAL) or "en"
    return escape_control_characters(
        f"threadkeeper: {format_text('config_error', language, error=call.settings.error)}"
    )


def _claim_messages(call: HookCall, user_lines: list[str]) -> list[str]:
    event, store = call.event, call.store
    lines: list[str] = []
    for row in store.mailbox.list_messages(event.thread_id):
        if row["undo_until_prompt"] is not None:
            continue
        text = row[f"text_{call.language}"]
        if row["change_id"]:
            text += " " + format_text("undo", call.language, change_id=row["change_id"])
        key = f"message {row['id']}"
        if (
            row["is_for_user"]
            and event.can_notify_user
            and call.store.deliveries.claim_daily_delivery(event.thread_id, key)
        ):
            user_lines.append(text)
        if event.can_inject and (not lines or sum(map(estimate_tokens, lines)) < call.settings.notification_tokens / 2):
            # The user reads the outcome in this turn's reply, and can answer it with the next prompt.
            store.mailbox.set_undo_limit(
                row["id"], call.thread["prompt_count"] + (1 if event.kind == BEFORE_TURN else 2)
            )
            lines.append(format_text("outcome", call.language, text=text) if row["is_for_user"] else text)
    return list(dict.fromkeys(lines))


def _claim_handoff(call: HookCall) -> str:
    thread_id = call.event.thread_id
    for row in call.store.mailbox.list_handoffs(call.runtime):
        if row["new_thread_id"] is None and _is_successor(call, row):
            call.store.mailbox.assign_handoff(row["old_thread_id"], thread_id)
            call.records.record_rotation(row["old_thread_id"], thread_id)
        elif row["new_thread_id"] != thread_id:
            continue
        if not call.event.can_inject:  # The thread's first prompt receives it.
            break
        key = f"handoff {row['old_thread_id']} {row['created_at']}"
        delivered_at = call.store.deliveries.get_delivery_time(thread_id, key)
        if not delivered_at:
            call.store.deliveries.record_delivery(thread_id, key)
            return str(row["text"])
        is_compacted = delivered_at < call.thread["compacted_at"]
        if not (load_hook_protocol_module(call.runtime).INJECTED_TEXT_PERSISTS or is_compacted):
            return str(row["text"])
    return ""


def _is_successor(call: HookCall, handoff: sqlite3.Row) -> bool:
    """Two threads of the unknown principal may belong to different people, unless one bookmark links them."""
    if handoff["requires_clear"] and call.event.start_reason != "clear":
        return False
    active_ids = (
        call.store.threads.list_active_thread_ids(call.project, handoff["created_at"]) if handoff["is_fallback"] else ()
    )
    if set(active_ids) - {call.event.thread_id, handoff["old_thread_id"]}:
        return False
    is_newer = (call.thread["started_at"] or 0) > handoff["created_at"]
    if handoff["bookmark_key"] is not None:
        return is_newer and handoff["bookmark_key"] in (call.event.bookmark_key, call.viewer.principal)
    is_same_person = handoff["principal"] == call.viewer.principal and (
        call.viewer.principal != UNKNOWN_PRINCIPAL or call.viewer.is_owner
    )
    return is_newer and is_same_person and handoff["launch_directory"] == call.launch_directory


def _claim_notices(call: HookCall, notices: list[Notice], budget: int, user_lines: list[str]) -> list[str]:
    """Return the lines that fit in `budget` tokens. A quote that does not fit waits; anything else is only counted."""
    header = format_text("header", call.language)
    remaining = available = budget - estimate_tokens(header)
    lines: list[str] = []
    unquoted_count = overflow_count = 0
    is_new_to_user = False
    for notice in notices:
        line = _format_line(notice, call.language, available)
        if estimate_tokens(line) <= remaining and (notice.quote or unquoted_count < MAX_UNQUOTED_NOTICES):
            lines.append(line)
            remaining -= estimate_tokens(line)
            unquoted_count += not notice.quote
            if notice.user_text and call.store.deliveries.claim_daily_delivery(call.user_recipient, notice.key):
                is_new_to_user = True
                user_lines.append(_append_quote(notice.user_text, notice.quote, MAX_USER_QUOTE_TOKENS))
        else:
            overflow_count += bool(notice.key and notice.key != "backlog")
            if notice.quote or not lines or not notice.key.isalnum():
                continue
        if notice.key:
            call.store.deliveries.record_delivery(call.event.thread_id, notice.key, notice.finding)
    if not lines:
        return []
    footer = [format_text("overflow", call.language, count=overflow_count)] if overflow_count else []
    return [header if is_new_to_user else format_text("header_repeated", call.language), *lines, *footer]


def _format_line(notice: Notice, language: str, max_tokens: int) -> str:
    """Shorten the quote to fit `max_tokens`. A finding that would never fit is reduced to its ID."""
    text = f"- {notice.text}"
    if notice.finding and estimate_tokens(text) + MIN_QUOTE_TOKENS * bool(notice.quote) > max_tokens:
        text = f"- {notice.finding['id']}: {format_text('show', language, id=notice.finding['id'])}"
    return _append_quote(text, notice.quote, max_tokens - estimate_tokens(text) - 1)


def _claim_notes(call: HookCall) -> list[str]:
    """Return the notes that are relevant to the prompt, in their own budget. Without notes there is no index."""
    if not (call.event.prompt and os.path.exists(os.path.join(get_cache_directory(), NOTE_INDEX_NAME))):
        return []
    from threadkeeper.hook.retrieval import select_notes

    lines = [format_text("notes", call.language)]
    budget = remaining = call.settings.retrieval_tokens - FRAME_TOKENS - estimate_tokens(lines[0])
    for key, text in select_notes(call).items():
        line = _append_quote("-", text, budget - 2)
        if estimate_tokens(line) <= remaining:
            lines.append(line)
            remaining -= estimate_tokens(line)
            call.store.deliveries.record_delivery(call.event.thread_id, key)
    return lines if len(lines) > 1 else []


def _append_quote(text: str, quote: str, max_tokens: int) -> str:
    """Return `text` and `quote` as a JSON string, which no character of the quote can end."""
    if not quote:
        return text
    quoted = json.dumps(quote, ensure_ascii=False)
    while estimate_tokens(quoted) > max_tokens and len(quote) > 1:
        quote = quote[: len(quote) * 9 // 10]
        quoted = json.dumps(f"{quote}…", ensure_ascii=False)
    return f"{text} {quoted}"
