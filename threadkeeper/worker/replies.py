"""The `reply` job: carries out an owner's chat reply, outside the agent's sandbox, and reports the outcome."""

import sqlite3
from typing import Any, NamedTuple, NoReturn

from threadkeeper.actions.announcements import format_edited_paths
from threadkeeper.actions.changes import (
    apply_change_set,
    recover_interrupted_changes,
    select_change_to_undo,
    undo_change,
)
from threadkeeper.actions.dismiss import plan_dismissal
from threadkeeper.actions.fix import FixOptions, plan_fix
from threadkeeper.actions.rotation.plan import Rotation, plan_rotation
from threadkeeper.actions.rotation.threads import find_thread
from threadkeeper.core.errors import ConflictError, ThreadkeeperError
from threadkeeper.core.findings import Finding, RotateThread
from threadkeeper.core.formatting import Text, join_sentences
from threadkeeper.core.principals import Viewer
from threadkeeper.core.redaction import redact_secrets
from threadkeeper.pipeline.context import Context
from threadkeeper.pipeline.lookup import resolve_findings
from threadkeeper.pipeline.notifications import compute_fix_fingerprint
from threadkeeper.storage.failure_log import log_failure
from threadkeeper.storage.jobs import PRIORITY_TURN
from threadkeeper.storage.journal import JournalEntry
from threadkeeper.storage.recovery import run_with_recovery
from threadkeeper.worker.failure_reports import describe_cause, report_job_failure, was_failure_reported

MAX_CAUSE_LENGTH = 300
_CHINESE_ACTIONS = {"fix": "修复", "dismiss": "忽略", "undo": "撤销", "rotate": "换个线程"}


class Outcome(NamedTuple):
    text: Text
    change_id: int | None = None


def run_reply_job(context: Context, payload: dict[str, Any]) -> None:
    context.viewer = Viewer(payload["principal"], context.config.owner_names, (payload["thread_id"],))
    try:
        outcome = run_with_recovery(lambda: _execute_reply(context, payload))
    except Exception as error:
        is_expected = isinstance(error, ThreadkeeperError | OSError | sqlite3.Error)
        cause = (
            describe_cause(error) if is_expected else Text("see `threadkeeper doctor`", "请运行 `threadkeeper doctor`")
        )
        report_job_failure(context, payload["thread_id"], _describe_failure(payload, cause))
        if not is_expected:
            log_failure("worker reply", error)
    else:
        if outcome:
            context.notifications.mailbox.queue_message(payload["thread_id"], outcome.text, change_id=outcome.change_id)
    context.jobs.enqueue_job("check", {"workspace": payload["workspace"]}, priority=PRIORITY_TURN)


def _describe_failure(payload: dict[str, Any], cause: Text) -> Text:
    action, finding_id = payload["action"], payload.get("finding_id", "")
    command, reply = (f"{word} {finding_id}".strip() for word in (action, _CHINESE_ACTIONS[action]))
    english, chinese = (redact_secrets(text)[:MAX_CAUSE_LENGTH] for text in cause)
    return Text(
        f"`{command}` failed, and nothing was changed: {english}", f"`{reply}` 未能执行，没有任何改动：{chinese}"
    )


def _execute_reply(context: Context, payload: dict[str, Any]) -> Outcome | None:
    if not context.viewer.is_owner:
        raise ThreadkeeperError(Text("the sender is no longer listed under `owners`", "发送者已不在 `owners` 中"))
    recover_interrupted_changes(context)
    if was_failure_reported(context):
        return None
    # An earlier start of this job may have made its change before its worker was killed.
    final_state = "undone" if payload["action"] == "undo" else "applied"
    for entry in context.journal.list_entries() if context.job_token else ():
        if (entry.job_token, entry.state) == (context.job_token, final_state):
            return _describe_finished_change(context, payload["thread_id"], entry)
    return _ACTIONS[payload["action"]](context, payload)


def _describe_finished_change(context: Context, thread_id: str, entry: JournalEntry) -> Outcome | None:
    if entry.state == "undone":
        return _describe_undo(entry)
    if any(row["change_id"] == entry.id for row in context.notifications.mailbox.list_messages(thread_id)):
        return None
    return Outcome(Text(f"{entry.summary.en}: done.", f"已完成：{entry.summary.zh}。"), entry.id)


def _apply_fix(context: Context, payload: dict[str, Any]) -> Outcome | None:
    finding = _resolve_finding(context, payload)
    if compute_fix_fingerprint(finding) != payload["fix_fingerprint"]:
        _refuse_changed_fix(context, payload)
    if isinstance(finding.fix, RotateThread):
        return _queue_rotation(context, payload | {"thread_id": finding.fix.thread_id})
    change_set = plan_fix(context, finding, FixOptions(keep=payload["keep"]))
    paths = format_edited_paths(change_set.steps, change_set.workspace)
    if payload["fix_target"] and payload["fix_target"] != paths:
        _refuse_changed_fix(context, payload)
    entry = apply_change_set(context, change_set)
    result = Text(f"{finding.id} is fixed. {entry.summary.en}: done.", f"{finding.id} 已修复：{entry.summary.zh}。")
    return Outcome(join_sentences(result, *change_set.notices), entry.id)


def _refuse_changed_fix(context: Context, payload: dict[str, Any]) -> NoReturn:
    context.notifications.deliveries.delete_delivery(payload["thread_id"], payload["finding_id"])
    raise ConflictError(
        Text(
            "its fix has changed since it was shown; reply again to confirm the new one",
            "修复方案在提醒之后有变化；如果同意新的方案，请再回复一次",
        )
    )


def _dismiss_finding(context: Context, payload: dict[str, Any]) -> Outcome:
    finding = _resolve_finding(context, payload)
    entry = apply_change_set(context, plan_dismissal(context, [finding], days=None, is_by_agent=False))
    return Outcome(Text(f"{finding.id} is dismissed.", f"{finding.id} 已忽略，不再提醒。"), entry.id)


def _undo_change(context: Context, payload: dict[str, Any]) -> Outcome:
    change_id = payload.get("change_id")
    if change_id is None:
        messages = context.notifications.mailbox.list_messages(payload["thread_id"])
        change_ids = [row["change_id"] for row in messages if row["id"] > payload["after_message_id"]]
        change_id = next(filter(None, reversed(change_ids)), None)
    if change_id is None:
        raise ThreadkeeperError(Text("the previous reply made no change", "上一条回复没有产生改动"))
    entry = select_change_to_undo(context, payload["workspace"], change_id)
    undo_change(context, entry)
    return _describe_undo(entry)


def _describe_undo(entry: JournalEntry) -> Outcome:
    return Outcome(
        Text(f"Change {entry.id} ({entry.summary.en}) is undone.", f"改动 {entry.id}（{entry.summary.zh}）已撤销。")
    )


def _queue_rotation(context: Context, payload: dict[str, Any]) -> Outcome:
    """The `rotate` job waits for the end of the turn, and reports its own outcome in the new thread."""
    thread = find_thread(context, payload["workspace"], payload["thread_id"])
    if thread is None:
        raise ThreadkeeperError(Text("this thread has no transcript yet", "本线程还没有会话记录"))
    entry = apply_change_set(context, plan_rotation(context, thread, is_after_turn=True))
    return Outcome(Rotation(context, thread).describe_queueing(), entry.id)


def _resolve_finding(context: Context, payload: dict[str, Any]) -> Finding:
    [finding] = resolve_findings(context, [payload["finding_id"]], payload["workspace"])
    return finding


_ACTIONS = {"fix": _apply_fix, "dismiss": _dismiss_finding, "undo": _undo_change, "rotate": _queue_rotation}
