"""Tells a thread that its request failed. That is final, although on a full disk the job itself stays queued."""

from threadkeeper.pipeline.context import Context

_RECIPIENT = "failed jobs"


def report_job_failure(context: Context, thread_id: str, text_en: str, text_zh: str) -> None:
    store = context.notifications
    with store.connection:
        store.mailbox.queue_message(thread_id, text_en, text_zh)
        if context.job_token:
            store.deliveries.record_delivery(_RECIPIENT, context.job_token)


def was_failure_reported(context: Context) -> bool:
    """Return whether an earlier start of the current job has reported its failure."""
    return context.notifications.deliveries.get_delivery_time(_RECIPIENT, context.job_token) > 0
