"""Queues an owner's exact reply to a notification for the worker."""

from threadkeeper.core.replies import Reply
from threadkeeper.hook.call import LOCK_TIMEOUT_SECONDS, HookCall
from threadkeeper.storage.jobs import PRIORITY_USER, JobQueue
from threadkeeper.storage.notifications.deliveries import FIX_COLUMNS


def accept_reply(call: HookCall, reply: Reply) -> str:
    """Queue `reply` if it is meant for threadkeeper. Return what to tell the agent, which is empty if it is not."""
    from threadkeeper.hook.wording import format_text

    arguments = _resolve_arguments(call, reply)
    if arguments is None:
        return ""
    if not call.viewer.is_owner:
        return format_text("reply_refused", call.language, reply=reply.text)
    payload = {
        "action": reply.action,
        "runtime": call.runtime,
        "thread_id": call.event.thread_id,
        "principal": call.viewer.principal,
        "workspace": call.workspace,
        **arguments,
    }
    JobQueue(LOCK_TIMEOUT_SECONDS).enqueue_job("reply", payload, priority=PRIORITY_USER)
    if reply.action != "undo":
        call.update_thread(last_reply_prompt=call.thread["prompt_count"])
    return format_text("reply_queued", call.language, reply=reply.text)


def _resolve_arguments(call: HookCall, reply: Reply) -> dict[str, object] | None:
    if reply.action == "undo":
        return _resolve_undo(call, reply.number)
    if reply.finding_id is None:
        return {}
    # The user confirms the fix as this thread was told of it, or else as `check` last printed it.
    shown = call.store.deliveries.get_deliveries(call.event.thread_id).get(reply.finding_id) or next(
        (row for row in call.store.publications.list_findings(call.workspace) if row["id"] == reply.finding_id), None
    )
    if shown is None:
        return None
    return {"finding_id": reply.finding_id, "keep": reply.number, **{name: shown[name] for name in FIX_COLUMNS}}


def _resolve_undo(call: HookCall, change_id: int | None) -> dict[str, object] | None:
    """`undo N` needs a change that this thread was told of. A bare `undo` must directly follow such a change."""
    messages = [row for row in call.store.mailbox.list_messages(call.event.thread_id) if row["is_for_user"]]
    if change_id is not None:
        return {"change_id": change_id} if any(row["change_id"] == change_id for row in messages) else None
    prompt_count = call.thread["prompt_count"]
    if call.thread["last_reply_prompt"] == prompt_count - 1:
        # That reply may still be queued, so the worker looks up its change among the messages that are undelivered.
        delivered_ids = [
            row["id"] for row in messages if (row["undo_until_prompt"] or prompt_count + 1) <= prompt_count
        ]
        return {"after_message_id": max(delivered_ids, default=0)}
    if messages and messages[-1]["change_id"] and prompt_count <= (messages[-1]["undo_until_prompt"] or prompt_count):
        return {"change_id": messages[-1]["change_id"]}
    return None
