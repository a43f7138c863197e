"""Tells a thread that its request failed. That is final, although on a full disk the job itself stays queued."""

from threadkeeper.core.errors import ThreadkeeperError
from threadkeeper.core.formatting import Text, convert_to_text
from threadkeeper.pipeline.context import Context

_RECIPIENT = "failed jobs"


def describe_cause(error: Exception) -> Text:
    return error.text if isinstance(error, ThreadkeeperError) else convert_to_text(str(error))


def report_job_failure(context: Context, thread_id: str, text: Text) -> None:
    store = context.notifications
    with store.connection:
        store.mailbox.queue_message(thread_id, text)
        if context.job_token:
            store.deliveries.record_delivery(_RECIPIENT, context.job_token)


def was_failure_reported(context: Context) -> bool:
    """Return whether an earlier start of the current job has reported its failure."""
    return context.notifications.deliveries.get_delivery_time(_RECIPIENT, context.job_token) > 0
