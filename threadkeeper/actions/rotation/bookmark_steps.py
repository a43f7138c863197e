"""The steps that start the new thread and move the bookmarks to it.

They share one RotationPlan, so the journal has the new thread's ID before any later step uses it.
"""

import time

import msgspec

from threadkeeper.actions.rotation.threads import find_thread, get_activity, get_settle_delay, require_no_new_turn
from threadkeeper.actions.steps import Step, encode_steps
from threadkeeper.core.atomic_files import remove_temporary_file
from threadkeeper.core.errors import ConflictError, ThreadkeeperError
from threadkeeper.core.formatting import Text
from threadkeeper.core.rotation import RotationPlan
from threadkeeper.core.threads import Thread
from threadkeeper.pipeline.context import Context
from threadkeeper.runtimes.bridges.command_store import start_bridge
from threadkeeper.runtimes.bridges.store import BridgeBookmark
from threadkeeper.runtimes.registry import load_bookmark_module
from threadkeeper.storage.jobs import PRIORITY_TURN, PRIORITY_USER

FIRST_VERIFICATION_SECONDS = 5


class RotationStep(Step, kw_only=True):
    plan: RotationPlan
    thread: Thread
    """The old thread, as it was when the handoff was built."""
    is_undo: bool = False
    """The user asked for the revert. Otherwise it is the rollback of a failed or killed change."""

    def prepare_revert(self, context: Context) -> None:
        self.is_undo = True

    def find_new_thread(self, context: Context) -> Thread | None:
        return find_thread(context, self.thread.workspace, self.plan.new_thread_id) if self.plan.new_thread_id else None

    def is_rollback_too_late(self, context: Context) -> bool:
        """After a kill, the user may have worked in the new thread for days. The bookmark then stays there."""
        plan = self.plan
        # A process that was killed just after it created the thread has not journaled `new_thread_id`.
        new_id = plan.new_thread_id or plan.state.get("thread_id", plan.token)
        new_thread = None if self.is_undo else find_thread(context, self.thread.workspace, new_id)
        if new_thread is None or new_thread.id == self.thread.id or not new_thread.context_tokens:
            return False
        plan.new_thread_id = new_id
        return True

    def queue_pending_handoff(self, context: Context) -> None:
        plan, thread = self.plan, self.thread
        context.notifications.mailbox.queue_handoff(
            runtime=plan.runtime,
            old_thread_id=thread.id,
            principal=thread.principal,
            text=plan.handoff,
            launch_directory=plan.launch_directory,
            bookmark_key=plan.bookmark_key,
            new_thread_id=plan.new_thread_id,
        )

    def schedule_second_revert(self, context: Context) -> None:
        """A process that holds the new thread, or a bridge at the end of a turn, takes the bookmark back."""
        new_thread = self.find_new_thread(context) if self.is_undo else None
        if new_thread and (get_activity(context, new_thread) != "closed" or get_settle_delay(new_thread)):
            self.queue_restore(context, new_thread)

    def queue_restore(self, context: Context, thread: Thread) -> None:
        """Have the worker call `restore_bookmark` once `thread` is no longer in use."""
        payload = {"steps": encode_steps([self]), "thread": msgspec.json.encode(thread).decode()}
        context.jobs.enqueue_job("restore_bookmark", payload, priority=PRIORITY_USER)

    def restore_bookmark(self, context: Context) -> None:
        """Point the bookmark at the old thread if it names the new one."""
        raise NotImplementedError


class BookmarkStep(RotationStep, kw_only=True):
    """Creates the new thread and, unless the plan is detached, moves the runtime's own bookmark."""

    may_be_open: bool = False
    """A process that holds the old thread cannot reclaim this bookmark."""
    is_cleared: bool = False
    """The user has started the new thread with the runtime's own command, and a hook has delivered the handoff."""

    def describe(self) -> Text:
        runtime, quoted = self.plan.runtime, "".join(f"\n  | {line}" for line in self.plan.handoff.split("\n"))
        return Text(
            f"Start a new {runtime} thread with this handoff:{quoted}",
            f"新建 {runtime} 线程，并带上这份交接说明：{quoted}",
        )

    def prepare_apply(self, context: Context) -> None:
        self._require_no_new_turn(context)
        load_bookmark_module(self.plan.runtime).prepare_rotation(self.plan)
        self.plan.is_handoff_pending &= not self.is_cleared

    def apply(self, context: Context) -> None:
        if self.is_cleared:
            return
        plan, module = self.plan, load_bookmark_module(self.plan.runtime)
        self._require_no_new_turn(context)
        if plan.is_handoff_pending and plan.bookmark_key:
            self.queue_pending_handoff(context)  # After a kill, the chat must not be in a thread without its handoff.
        module.apply_rotation(plan)
        if not plan.is_handoff_pending:  # Otherwise the runtime itself may have appended a record of the reset.
            self._require_no_new_turn(context)
        if plan.new_thread_id and not plan.is_detached:
            bookmarked_id = module.get_bookmarked_thread_id(plan.launch_directory, plan.bookmark_key)
            if bookmarked_id != plan.new_thread_id:
                raise ConflictError(
                    f"{plan.runtime} would open thread {bookmarked_id} instead of the new one, so the rotation was "
                    "rolled back. Exit the other threads in this directory and run the command again."
                )

    def prepare_revert(self, context: Context) -> None:
        super().prepare_revert(context)
        if self.plan.new_thread_id == self.thread.id:
            return
        new_thread = self.find_new_thread(context)
        if new_thread and new_thread.is_rotated:
            raise ConflictError(
                Text(
                    f"thread {new_thread.id} was rotated too; undo that change first (`threadkeeper log`)",
                    f"线程 {new_thread.id} 之后又换过线程，请先撤销那项改动（见 `threadkeeper log`）",
                )
            )
        if not self.plan.bookmark_key and not find_thread(context, self.thread.workspace, self.thread.id):
            raise ThreadkeeperError(
                f"{self.thread.runtime} has deleted thread {self.thread.id}. "
                f"Run `threadkeeper archive restore {self.thread.id}`, then undo this change by its number."
            )

    def describe_revert(self) -> Text:
        return Text(
            f"Continue thread {self.thread.id} again. The new thread is kept if it has been used.",
            f"回到线程 {self.thread.id}。新线程如果已经用过，会保留。",
        )

    def revert(self, context: Context) -> None:
        if self.is_rollback_too_late(context):
            return
        if not self.plan.is_detached and not self.plan.bookmark_key:
            self.schedule_second_revert(context)
        elif self.is_undo and self.plan.bookmark_key:  # A chat's bookmark never moves during a turn.
            module = load_bookmark_module(self.plan.runtime)
            current_id = module.get_bookmarked_thread_id(self.plan.launch_directory, self.plan.bookmark_key)
            current = find_thread(context, self.thread.workspace, current_id)
            if current and get_activity(context, current) == "running":
                self.queue_restore(context, current)
                return
        self.restore_bookmark(context)
        if self.plan.is_handoff_pending:
            context.notifications.mailbox.delete_handoff(self.thread.id)

    def restore_bookmark(self, context: Context) -> None:
        load_bookmark_module(self.plan.runtime).revert_rotation(self.plan)
        if restored_id := self.plan.restored_thread_id:
            context.thread_records.record_principals({restored_id: self.thread.principal})
            context.thread_records.record_rotation(self.thread.id, restored_id)
            context.notifications.mailbox.redirect_thread(self.thread.id, restored_id)

    def _require_no_new_turn(self, context: Context) -> None:
        if not self.is_cleared:
            require_no_new_turn(context, self.thread, may_be_open=self.may_be_open)


class LineageStep(RotationStep, kw_only=True):
    """Records that the new thread succeeds the old one and has its principal."""

    def apply(self, context: Context) -> None:
        plan, thread = self.plan, self.thread
        if plan.new_thread_id:
            context.thread_records.record_principals({plan.new_thread_id: thread.principal})
            if plan.new_thread_id != thread.id:
                context.thread_records.record_rotation(thread.id, plan.new_thread_id)
        if plan.is_handoff_pending:
            self.queue_pending_handoff(context)

    def revert(self, context: Context) -> None:
        if self.is_rollback_too_late(context):
            self.apply(context)
            return
        new_thread_id = self.plan.new_thread_id or context.notifications.mailbox.get_handoff_recipient(self.thread.id)
        context.thread_records.delete_rotation(self.thread.id, new_thread_id or "")
        context.notifications.mailbox.delete_handoff(self.thread.id)
        if self.is_undo and (self.plan.is_detached or self.plan.bookmark_key):  # A chat does not show its thread.
            context.notifications.mailbox.queue_message(
                self.thread.id,
                Text("The rotation is undone: this is the old thread again.", "换线程已撤销，现在回到了旧线程。"),
            )


class BridgeStep(RotationStep, kw_only=True):
    """Points one entry of a bridge's store at the new thread."""

    bookmark: BridgeBookmark

    @property
    def job_key(self) -> str:
        return f"{self.plan.token} {self.bookmark.path} {self.bookmark.principal}"

    def describe(self) -> Text:
        restart = (
            Text(", while the bridge is stopped", "，期间桥接程序会暂停")
            if self.bookmark.store.stop_command
            else Text("", "")
        )
        return Text(
            f"Point the bookmark {self.bookmark.principal} in {self.bookmark.path} at the new thread{restart.en}.",
            f"在 {self.bookmark.path} 里把 {self.bookmark.principal} 指向新线程{restart.zh}。",
        )

    def prepare_apply(self, context: Context) -> None:
        time.sleep(get_settle_delay(self.thread))

    def apply(self, context: Context) -> None:
        if not self.plan.new_thread_id:
            raise ThreadkeeperError(f"{self.plan.runtime} cannot start a thread for a bridge; use the bridge's command")
        self.bookmark.swap_thread_id(self.thread.id, self.plan.new_thread_id)
        if not self.bookmark.store.stop_command:  # Stopping the bridge ends its runtime, which appends on exit.
            require_no_new_turn(context, self.thread, may_be_open=False)
        if self.bookmark.read_thread_id() != self.plan.new_thread_id:
            raise ConflictError(f"{self.bookmark.path} did not keep the new thread; see docs/bridges.md")
        context.jobs.enqueue_job(
            "verify_rotation",
            {"steps": encode_steps([self]), "rotated_at": time.time()},
            priority=PRIORITY_TURN,
            key=self.job_key,
            not_before=time.time() + FIRST_VERIFICATION_SECONDS,
        )

    def prepare_revert(self, context: Context) -> None:
        super().prepare_revert(context)
        if self.bookmark.read_thread_id() not in (self.thread.id, self.plan.new_thread_id):
            raise ConflictError(
                Text(
                    f"the bridge has moved the bookmark {self.bookmark.principal} to another thread "
                    "since the rotation, so `undo` would discard that thread and was refused",
                    f"桥接程序后来把 {self.bookmark.principal} 切到了别的线程；撤销会丢掉那个线程，所以没有执行",
                )
            )

    def describe_revert(self) -> Text:
        return Text(
            f"Point the bookmark {self.bookmark.principal} in {self.bookmark.path} at the old thread.",
            f"在 {self.bookmark.path} 里把 {self.bookmark.principal} 指回旧线程。",
        )

    def revert(self, context: Context) -> None:
        if not self.is_undo:
            start_bridge(self.bookmark.store)  # The process may have been killed while the bridge was stopped.
        if self.bookmark.store.json:
            remove_temporary_file(self.bookmark.path)
        if not self.is_rollback_too_late(context):
            context.jobs.cancel_job("verify_rotation", self.job_key)
            self.schedule_second_revert(context)
            self.restore_bookmark(context)

    def restore_bookmark(self, context: Context) -> None:
        if self.plan.new_thread_id and self.bookmark.read_thread_id() == self.plan.new_thread_id:
            self.bookmark.swap_thread_id(self.plan.new_thread_id, self.thread.id)
