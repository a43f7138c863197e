"""Recognizes an owner's exact reply to a notification, and queues it for the worker."""

from threadkeeper.hook.call import LOCK_TIMEOUT_SECONDS, HookCall
from threadkeeper.storage.jobs import PRIORITY_USER, JobQueue

ACTIONS_BY_WORD = {
    "fix": "fix",
    "save": "fix",
    "保存": "fix",
    "修复": "fix",
    "修復": "fix",
    "dismiss": "dismiss",
    "忽略": "dismiss",
    "undo": "undo",
    "撤销": "undo",
    "撤銷": "undo",
    "rotate": "rotate",
    "换个线程": "rotate",
    "換個線程": "rotate",
}
MAX_REPLY_LENGTH = 40
_FINDING_ID = r"(?P<id>[a-z][0-9][a-z0-9]{2,})"
_ARGUMENT_PATTERNS = {
    "fix": rf"{_FINDING_ID}(?:\s+(?:keep|--keep|保留)?\s*(?P<number>[1-9]))?",
    "dismiss": _FINDING_ID,
    "undo": r"(?P<number>[0-9]{1,9})?",
    "rotate": "",
}
# What phones and Markdown add around a short message.
_SURROUNDING_CHARACTERS = " \t\r\n\u3000`\"'“”「」.。!！"


class Reply:
    """`number` is the evidence item that a fix keeps, or the change to undo."""

    def __init__(self, text: str, action: str, finding_id: str | None, number: int | None) -> None:
        self.text = text
        self.action = action
        self.finding_id = finding_id
        self.number = number
        self.is_chinese = not text.isascii()


def parse_reply(prompt: str) -> Reply | None:
    """Return the reply that is the whole of `prompt`, if it is one."""
    text = prompt.strip(_SURROUNDING_CHARACTERS)
    if len(text) > MAX_REPLY_LENGTH:
        return None
    text = text.lower()
    word = next((word for word in ACTIONS_BY_WORD if text.startswith(word)), None)
    if word is None or (word.isascii() and text[len(word) :][:1].strip()):
        return None

    import re

    match = re.fullmatch(_ARGUMENT_PATTERNS[ACTIONS_BY_WORD[word]], text.removeprefix(word).strip())
    if match is None:
        return None
    number = match.groupdict().get("number")
    return Reply(text, ACTIONS_BY_WORD[word], match.groupdict().get("id"), int(number) if number else None)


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
    shown = call.store.get_deliveries(call.event.thread_id).get(reply.finding_id) or next(
        (row for row in call.store.list_findings(call.workspace) if row["id"] == reply.finding_id), None
    )
    return shown and {"finding_id": reply.finding_id, "fix_fingerprint": shown["fix_fingerprint"], "keep": reply.number}


def _resolve_undo(call: HookCall, change_id: int | None) -> dict[str, object] | None:
    """`undo N` needs a change that this thread was told of. A bare `undo` must directly follow such a change."""
    messages = [row for row in call.store.list_messages(call.event.thread_id) if row["is_for_user"]]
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
