"""Determines the principal that a command acts as."""

from threadkeeper.core.principals import LOCAL_PRINCIPAL, UNKNOWN_PRINCIPAL, Viewer, is_owner
from threadkeeper.core.threads import Message, Thread
from threadkeeper.pipeline.context import Context
from threadkeeper.runtimes.registry import load_threads_module


def build_viewer(context: Context) -> Viewer:
    """A command inside a thread acts as the thread's principal, or in an owner's thread as the latest sender.

    A sender never raises the privilege of a thread, because every member of a group reads the command's output.
    """
    thread_id, owners = context.calling_thread_id, context.config.owner_names
    if thread_id is None:
        return Viewer(LOCAL_PRINCIPAL, owners)
    principal = context.thread_records.get_principal(thread_id)
    if is_owner(principal, owners):
        principal = _get_reported_sender(context, thread_id) or principal
    if is_owner(principal, owners):
        principal = _find_recorded_sender(context, thread_id) or principal
    return Viewer(principal, owners, context.thread_records.get_lineage(thread_id))


def _get_reported_sender(context: Context, thread_id: str) -> str | None:
    """Return the principal of the latest prompt that a hook received."""
    row = context.notifications.threads.get_thread(thread_id)
    return row["principal"] if row and row["principal"] != UNKNOWN_PRINCIPAL else None


def _find_recorded_sender(context: Context, thread_id: str) -> str | None:
    """Return the sender that the latest prompt in the transcript names. This needs no hook."""
    from threadkeeper.pipeline.threads.sources import READ_ERRORS, list_runtime_threads

    thread = next(
        (item for item in context.listed_threads or list_runtime_threads(context) if item.id == thread_id), None
    )
    try:
        prompt = thread and _read_latest_prompt(context, thread)
    except READ_ERRORS:
        return UNKNOWN_PRINCIPAL
    return prompt.principal if prompt else None


def _read_latest_prompt(context: Context, thread: Thread) -> Message | None:
    """Events after the index's cursor are read but not stored, because `thread` may be excluded."""
    source, prompt = thread.own_sources[-1], context.index.get_last_request(thread)
    cursor, is_current = context.index.get_cursor(source)
    for event in () if is_current else load_threads_module(thread.runtime).read_events(source, cursor):
        if isinstance(event, Message) and event.role == "user":
            prompt = event
    return prompt
