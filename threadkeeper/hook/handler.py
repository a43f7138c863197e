"""Handles one event: records it, queues the slow work, and returns what there is to tell."""

import json

from threadkeeper.core.formatting import is_chinese_text
from threadkeeper.core.hook_event import (
    AFTER_COMPACTION,
    AFTER_TURN,
    BEFORE_COMPACTION,
    BEFORE_TURN,
    SESSION_END,
    SESSION_START,
    HookEvent,
)
from threadkeeper.core.principals import UNKNOWN_PRINCIPAL
from threadkeeper.hook.call import LOCK_TIMEOUT_SECONDS, HookCall
from threadkeeper.hook.spawn import spawn_worker
from threadkeeper.storage.jobs import PRIORITY_BACKLOG, PRIORITY_TURN, JobQueue
from threadkeeper.storage.notifications.store import NotificationStore
from threadkeeper.storage.recovery import run_with_recovery

TYPE_CHECKING = False  # Importing `typing` would slow every hook.
if TYPE_CHECKING:
    from threadkeeper.core.replies import Reply

DUPLICATE_EVENT_SECONDS = 10
COMPACTION_HISTORY_LENGTH = 10
LANGUAGE_SAMPLE_LENGTH = 100
MIN_ENGLISH_WORDS = 5
BRIDGE_QUERY_PROMPTS = 3
"""A bridge bookmarks a thread at the end of its first turn. A thread that is still unknown later is a script's."""
REPLY_FLUSH_SECONDS = 0.15
"""A runtime can call the hook shortly before it writes the final reply."""
BRIDGE_WRITE_SECONDS = 3


def handle_event(runtime: str, event: HookEvent, *, is_plugin: bool = False) -> tuple[str, str]:
    """Return the texts for the agent and for the user, each empty if there is nothing to report."""
    store = NotificationStore(LOCK_TIMEOUT_SECONDS)
    call = HookCall(runtime, event, store)
    if call.settings.error:
        from threadkeeper.hook.delivery import report_config_error

        return "", report_config_error(call)
    if call.is_excluded():
        return "", ""
    reply = _parse_prompt(event)
    call.identify_viewer(should_query_bridges=reply is not None or _may_be_newly_bookmarked(call))
    texts = "", ""
    with store.connection:
        is_repeated = _record_event(call, is_plugin, reply.text if reply else "")
        if is_repeated is None:
            return texts
        _select_language(call, "zh" if reply and reply.is_chinese else None)
        acknowledgement = ""
        if reply and not is_repeated:
            from threadkeeper.hook.replies import accept_reply

            acknowledgement = accept_reply(call, reply)
        if event.can_inject or event.can_notify_user:
            from threadkeeper.hook.delivery import deliver_notices

            texts = deliver_notices(call, acknowledgement)
    try:
        run_with_recovery(lambda: _schedule_work(call))
    except Exception as error:  # The texts are claimed, so they must still be printed.
        from threadkeeper.storage.failure_log import log_failure

        log_failure("hook", error)
    return texts


def _parse_prompt(event: HookEvent) -> Reply | None:
    """Reduce `event.prompt` to its authored text, and return the reply to a notification that it is."""
    if not event.prompt:
        return None
    from threadkeeper.core.authored_text import extract_authored_text
    from threadkeeper.core.replies import parse_reply

    event.prompt = extract_authored_text(event.prompt)
    return parse_reply(event.prompt)


def _may_be_newly_bookmarked(call: HookCall) -> bool:
    event, row = call.event, call.store.threads.get_thread(call.event.thread_id)
    has_few_prompts = row is None or row["prompt_count"] < BRIDGE_QUERY_PROMPTS
    return has_few_prompts and (event.start_reason == "resume" or (event.kind == BEFORE_TURN and call.size_bytes > 0))


def _record_event(call: HookCall, is_plugin: bool, reply_text: str) -> bool | None:
    """Update the thread's row. Return whether the event repeats the previous one, or None if another hook handles it.

    With the plugin and the installed hooks both active, each event arrives twice.
    """
    event = call.event
    call.update_thread(hook_called_at=call.now, active_at=call.now)
    # Only a prompt names its sender, so a compaction during a turn must not replace that sender with the local user.
    if event.kind in (SESSION_START, BEFORE_TURN) or call.thread["principal"] in (None, UNKNOWN_PRINCIPAL):
        call.update_thread(principal=call.viewer.principal)
    key = f"{event.kind} {event.start_reason} {reply_text}"
    last_key, last_time, last_size, was_plugin = json.loads(call.thread["last_event"] or '["", 0, 0, false]')
    if key == last_key and call.now - last_time < DUPLICATE_EVENT_SECONDS:
        if was_plugin != is_plugin:
            call.update_thread(last_event=json.dumps([f"{key} twice", call.now, call.size_bytes, is_plugin]))
            return None
        if last_size == call.size_bytes:
            return True
    # An interrupted or failed turn has no AFTER_TURN event, and an interruption often carries a correction.
    call.needs_check = last_key.startswith(BEFORE_TURN) and event.kind in (BEFORE_TURN, SESSION_END)
    columns: dict[str, object] = {"last_event": json.dumps([key, call.now, call.size_bytes, is_plugin])}
    if event.kind == BEFORE_TURN and event.prompt:
        columns["prompt_count"] = call.thread["prompt_count"] + 1
    elif event.kind == AFTER_COMPACTION:
        times = [*json.loads(call.thread["compaction_times"]), call.now][-COMPACTION_HISTORY_LENGTH:]
        columns |= {"compacted_at": call.now, "compaction_times": json.dumps(times), "context_tokens": 0}
    elif event.start_reason == "clear" and last_key:
        columns |= {"compacted_at": call.now, "context_tokens": 0}  # The runtime keeps the ID and empties the context.
    if call.is_new_thread or (not last_key and not call.size_bytes):
        columns["started_at"] = call.now
    call.update_thread(**columns)
    return False


def _select_language(call: HookCall, reply_language: str | None) -> None:
    """Record the language that the prompt shows, if any, and set `call.language`."""
    prompt = call.event.prompt or ""
    # Pasted code or logs may fill either end of a prompt.
    is_chinese = is_chinese_text(prompt[:LANGUAGE_SAMPLE_LENGTH]) or is_chinese_text(prompt[-LANGUAGE_SAMPLE_LENGTH:])
    is_english = prompt.isascii() and "\n" not in prompt and prompt.count(" ") + 1 >= MIN_ENGLISH_WORDS
    language = reply_language or ("zh" if is_chinese else "en" if is_english else None)
    if language and language != call.thread["language"]:
        call.update_thread(language=language)
    call.select_language(call.thread["language"])


def _schedule_work(call: HookCall) -> None:
    kind, payload = call.event.kind, {"workspace": call.workspace}
    queue = JobQueue(LOCK_TIMEOUT_SECONDS)
    if kind in (AFTER_TURN, BEFORE_COMPACTION):
        queue.enqueue_job("check", payload, priority=PRIORITY_TURN, not_before=call.now + REPLY_FLUSH_SECONDS)
    elif call.needs_check:
        queue.enqueue_job("check", payload, priority=PRIORITY_BACKLOG if kind == SESSION_START else PRIORITY_TURN)
    is_unidentified = call.viewer.principal == UNKNOWN_PRINCIPAL and call.thread["prompt_count"] <= BRIDGE_QUERY_PROMPTS
    if kind == AFTER_TURN and is_unidentified and call.settings.bookmarks:
        queue.enqueue_job("check", payload, key=f"bridge {call.workspace}", not_before=call.now + BRIDGE_WRITE_SECONDS)
    # Any hook resumes the jobs that an earlier worker left.
    if (due_time := queue.get_next_due_time()) is not None and due_time <= call.now + BRIDGE_WRITE_SECONDS:
        spawn_worker()
