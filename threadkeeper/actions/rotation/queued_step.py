"""The step that leaves a rotation to the worker, because the thread is in use."""

from threadkeeper.actions.changes import load_steps
from threadkeeper.actions.rotation.bookmark_steps import BookmarkStep
from threadkeeper.actions.steps import Step, decode_steps, encode_steps
from threadkeeper.core.errors import ThreadkeeperError
from threadkeeper.core.formatting import Text, convert_to_text
from threadkeeper.core.rotation import RotationPlan
from threadkeeper.core.threads import Thread
from threadkeeper.pipeline.context import Context
from threadkeeper.storage.jobs import PRIORITY_USER
from threadkeeper.storage.journal import JournalEntry


class QueuedRotationStep(Step, kw_only=True):
    """The worker journals the rotation as an automatic change with `plan.token`. Undoing this step undoes that too."""

    plan: RotationPlan
    thread: Thread
    may_be_open: bool
    can_clear: bool
    """A hook delivers the handoff if the user clears the thread first."""
    worker_entry: JournalEntry | None = None
    worker_steps: str = ""

    def describe(self) -> Text:
        return Text(
            "Queue the rotation. The handoff is rebuilt from the thread's last turn.",
            "把换线程加入队列。交接说明会按线程的最后一轮重新生成。",
        )

    def prepare_apply(self, context: Context) -> None:
        if any(job.kind == "rotate" and job.key == self.thread.id for job in context.jobs.list_jobs()):
            raise ThreadkeeperError(
                Text(
                    f"the rotation of {self.thread.id} is queued already; `threadkeeper undo` cancels it",
                    f"线程 {self.thread.id} 已在排队等待换线程，`threadkeeper undo` 可以取消",
                )
            )

    def apply(self, context: Context) -> None:
        self.queue_handoff(context)
        context.jobs.enqueue_job("rotate", {"steps": encode_steps([self])}, priority=PRIORITY_USER, key=self.thread.id)

    def queue_handoff(self, context: Context, *, is_fallback: bool = False) -> None:
        store = context.notifications
        with store.connection:
            if self.can_clear and not store.mailbox.get_handoff_recipient(self.thread.id):
                store.mailbox.queue_handoff(
                    runtime=self.plan.runtime,
                    old_thread_id=self.thread.id,
                    principal=self.thread.principal,
                    text=self.plan.handoff,
                    launch_directory=self.plan.launch_directory,
                    requires_clear=True,
                    is_fallback=is_fallback,
                )

    def prepare_revert(self, context: Context) -> None:
        self.worker_entry = find_entry(context, self.thread.workspace, BookmarkStep, self.plan.token)
        steps = load_steps(context, self.worker_entry) if self.worker_entry else []
        for step in reversed(steps):
            step.prepare_revert(context)
        self.worker_steps = encode_steps(steps)

    def describe_revert(self) -> Text:
        descriptions = [step.describe_revert() for step in reversed(decode_steps(self.worker_steps))]
        if texts := [convert_to_text(description) for description in descriptions if description]:
            return Text("\n".join(text.en for text in texts), "\n".join(text.zh for text in texts))
        return Text("Cancel the queued rotation.", "取消排队中的换线程。")

    def revert(self, context: Context) -> None:
        context.jobs.cancel_job("rotate", self.thread.id)
        if self.worker_entry:
            for step in reversed(decode_steps(self.worker_steps)):
                step.revert(context)
            self.worker_entry.state = "undone"
            context.journal.update_entry(self.worker_entry, self.worker_steps)
        context.notifications.mailbox.delete_handoff(self.thread.id)


def find_entry(
    context: Context, workspace: str, step_type: type[BookmarkStep | QueuedRotationStep], token: str
) -> JournalEntry | None:
    """Return the change in effect that has a step of `step_type` for the rotation `token`."""
    for entry in context.journal.list_entries(workspace):
        is_candidate = entry.state == "applied" and token in context.journal.get_steps(entry.id)
        if is_candidate and any(isinstance(step, step_type) for step in load_steps(context, entry)):
            return entry
    return None
