"""Plans the rotation of one thread as one change set."""

import uuid
from collections.abc import Callable, Sequence
from datetime import datetime

from msgspec.structs import replace

from threadkeeper.actions.changes import ChangeSet
from threadkeeper.actions.persist import LessonWriter
from threadkeeper.actions.rotation.archive_step import ArchiveStep
from threadkeeper.actions.rotation.bookmark_steps import BookmarkStep, BridgeStep, LineageStep
from threadkeeper.actions.rotation.content import read_handoff_content
from threadkeeper.actions.rotation.handoff import build_handoff
from threadkeeper.actions.rotation.lessons import Lesson, collect_lessons
from threadkeeper.actions.rotation.queued_step import QueuedRotationStep
from threadkeeper.actions.rotation.threads import get_activity
from threadkeeper.actions.steps import Step
from threadkeeper.core.errors import ThreadkeeperError
from threadkeeper.core.formatting import Text, format_count
from threadkeeper.core.paths import get_user_config_path
from threadkeeper.core.principals import LOCAL_PRINCIPAL, UNKNOWN_PRINCIPAL
from threadkeeper.core.rotation import Activity, RotationPlan
from threadkeeper.core.threads import Thread
from threadkeeper.core.workspace import WORKSPACE_CONFIG_NAME
from threadkeeper.pipeline.commitments import update_commitments
from threadkeeper.pipeline.context import Context
from threadkeeper.pipeline.threads.indexing import index_messages
from threadkeeper.pipeline.threads.loading import load_threads
from threadkeeper.runtimes.bridges.store import BridgeBookmark, list_bridge_bookmarks
from threadkeeper.runtimes.registry import load_bookmark_module

type LessonSelector = Callable[[Sequence[Lesson]], Sequence[Lesson]]
"""Receives the thread's lessons and returns those to persist."""


def plan_rotation(
    context: Context,
    thread: Thread,
    *,
    target_runtime: str | None = None,
    is_after_turn: bool = False,
    select_lessons: LessonSelector = lambda _: (),
) -> ChangeSet:
    """Return the change that rotates `thread`, or that queues the rotation if the thread is in use.

    No lesson is persisted unless `select_lessons` returns it. The others go into the handoff.
    """
    rotation = Rotation(context, thread, target_runtime)
    activity = get_activity(context, thread)
    lessons = rotation.collect_lessons()
    persisted = select_lessons(lessons)
    change_set = _plan_persistence(context, thread, rotation.plan.runtime, persisted)
    change_set.notices += rotation.build_handoff([lesson for lesson in lessons if lesson not in persisted])
    if is_after_turn or not rotation.can_start(activity):
        change_set.summary = Text(
            f"Queue the rotation of {thread.runtime} thread {thread.id}",
            f"稍后把 {thread.runtime} 线程 {thread.id} 换成新线程",
        )
        change_set.steps.append(
            QueuedRotationStep(
                plan=rotation.plan, thread=thread, may_be_open=rotation.may_be_open, can_clear=rotation.can_clear
            )
        )
        change_set.notices.append(rotation.describe_queueing())
    else:
        change_set.summary = rotation.summary
        change_set.steps += rotation.build_steps()
    change_set.notices.append(rotation.resume_advice)
    return change_set


class Rotation:
    """The parts of one thread's rotation. The constructor raises ThreadkeeperError if it cannot be rotated."""

    def __init__(self, context: Context, thread: Thread, target_runtime: str | None = None) -> None:
        self._context = context
        self.thread = thread
        runtime = target_runtime or thread.runtime
        self._is_transfer = runtime != thread.runtime
        self.bookmarks = _find_bridge_bookmarks(context, thread, self._is_transfer)
        self._module = load_bookmark_module(runtime)
        self._lineage = [thread]
        self.plan = RotationPlan(
            runtime=runtime,
            launch_directory=thread.launch_directory or thread.workspace,
            handoff="",
            title=f"Continued from {thread.id[-12:]}, {datetime.now():%Y-%m-%d}",
            token=str(uuid.uuid4()),
            old_thread_id=None if self._is_transfer else thread.id,
            old_path=None if self._is_transfer else thread.path,
            bookmark_key=None if self._is_transfer else thread.bookmark_key,
            is_detached=bool(self.bookmarks),
        )

    @property
    def summary(self) -> Text:
        runtime, thread_id = self.thread.runtime, self.thread.id
        target = Text(f" to {self.plan.runtime}", f" {self.plan.runtime} 的") if self._is_transfer else Text("", "")
        return Text(
            f"Rotate {runtime} thread {thread_id}{target.en}", f"把 {runtime} 线程 {thread_id} 换成{target.zh}新线程"
        )

    @property
    def resume_advice(self) -> Text:
        if self.bookmarks or (self.thread.bookmark_key and not self._is_transfer):
            return Text("The next chat message continues in the new thread.", "下一条聊天消息会进入新线程。")
        command = self._module.RESUME_COMMAND.format(token=self.plan.token)
        return Text(f"`{command}` opens the new thread.", f"用 `{command}` 打开新线程。")

    @property
    def may_be_open(self) -> bool:
        return self._is_transfer or any(bookmark.store.stop_command for bookmark in self.bookmarks)

    @property
    def can_clear(self) -> bool:
        """Only an installed hook can deliver the handoff after the runtime's clear command."""
        row = self._context.notifications.threads.get_thread(self.thread.id)
        has_hooks = row is not None and row["hook_called_at"] is not None
        is_local = self.thread.principal == LOCAL_PRINCIPAL and not self.bookmarks and not self._is_transfer
        return has_hooks and is_local and self._module.CLEAR_COMMAND is not None

    def can_start(self, activity: Activity) -> bool:
        return activity == "closed" or (activity == "open" and self.may_be_open)

    def describe_queueing(self) -> Text:
        """Return when a queued rotation finishes."""
        runtime, command = self.thread.runtime, self._module.CLEAR_COMMAND
        if self.may_be_open or self.thread.principal != LOCAL_PRINCIPAL:
            return Text(
                f"The rotation finishes a few seconds after the current turn, once {runtime} releases the thread.",
                f"当前这一轮结束、{runtime} 释放线程后，几秒内就会换到新线程。",
            )
        english = f"A running {runtime} would take the bookmark back, so the rotation finishes just after it exits."
        chinese = f"运行中的 {runtime} 仍占用着旧线程，退出它几秒后就会换到新线程。"
        if self.can_clear:
            english += f" Or type {command} there, and the new thread receives the handoff."
            chinese += f"也可以直接输入 {command}，新线程会收到交接说明。"
        return Text(english, chinese)

    def collect_lessons(self) -> list[Lesson]:
        """Index and classify what is new in the thread, and return its lessons."""
        context, thread = self._context, self.thread
        project_threads = load_threads(context, [thread.workspace])
        threads_by_id = {member.id: member for member in project_threads if member.is_trusted}
        predecessor_ids = context.thread_records.get_lineage(thread.id)[1:]
        self._lineage = [thread, *filter(None, map(threads_by_id.get, predecessor_ids))]
        index_messages(context, self._lineage)
        update_commitments(context, self._lineage)
        return collect_lessons(context, thread, project_threads, self.plan.runtime)

    def build_handoff(self, lessons: Sequence[Lesson]) -> list[Text]:
        """Set `plan.handoff`, after `collect_lessons`. Return what the user should know about it."""
        context = self._context
        content = read_handoff_content(context, self.thread, self._lineage)
        texts = [lesson.text for lesson in lessons]
        handoff = build_handoff(replace(content, lessons=texts), context.config.budgets.handoff_tokens)
        self.plan.handoff = handoff.text
        notices = [
            Text(
                f"The old thread has {self.thread.context_tokens:,} context tokens. The handoff has "
                f"{handoff.token_count:,}, with {format_count(handoff.lesson_count, 'lesson')}.",
                f"旧线程的上下文有 {self.thread.context_tokens:,} 个 token；"
                f"交接说明有 {handoff.token_count:,} 个，含 {handoff.lesson_count} 条约定。",
            )
        ]
        if omitted_count := len(lessons) - handoff.lesson_count:
            notices.append(
                Text(
                    f"The handoff has no room for {format_count(omitted_count, 'more lesson')}; they stay open in "
                    "`threadkeeper check --hints`. Persist some first, or raise `budgets.handoff_tokens`.",
                    f"另有 {omitted_count} 条约定放不进交接说明，仍可用 `threadkeeper check --hints` 查看。"
                    "请先保存一部分，或者调高 `budgets.handoff_tokens`。",
                )
            )
        if context.inference is None:
            notices.append(
                Text(
                    "Without the model, most lessons in the thread go undetected. "
                    "`threadkeeper model download` gets it, "
                    "and `threadkeeper check` then finds them in the old thread too.",
                    "没有模型时，大多数约定都发现不了。运行 `threadkeeper model download` 之后，"
                    "`threadkeeper check` 也能从旧线程里找到它们。",
                )
            )
        return notices

    def build_steps(self, cleared_thread_id: str | None = None) -> list[Step]:
        """`cleared_thread_id` is the thread that the user has already started with the runtime's clear command."""
        plan, thread = self.plan, self.thread
        plan.new_thread_id = cleared_thread_id
        return [
            ArchiveStep(thread=thread),
            BookmarkStep(plan=plan, thread=thread, may_be_open=self.may_be_open, is_cleared=bool(cleared_thread_id)),
            LineageStep(plan=plan, thread=thread),
            *(BridgeStep(plan=plan, thread=thread, bookmark=bookmark) for bookmark in self.bookmarks),
        ]


def _find_bridge_bookmarks(context: Context, thread: Thread, is_transfer: bool) -> list[BridgeBookmark]:
    if not thread.is_trusted:
        raise ThreadkeeperError(
            f"{WORKSPACE_CONFIG_NAME} names {thread.path}, so no runtime continues it and it has no bookmark to move. "
            "Rotate one of your own threads: `threadkeeper status --all` lists them."
        )
    if not context.viewer.can_read(thread.principal, thread.id):
        raise ThreadkeeperError(f"thread {thread.id} belongs to another principal; only an owner can rotate it")
    errors: list[str] = []
    bookmarks = list_bridge_bookmarks(context.config.bookmarks, errors).get(thread.id, [])
    is_chat_thread = thread.principal not in (LOCAL_PRINCIPAL, UNKNOWN_PRINCIPAL)
    if errors and not bookmarks and thread.principal != LOCAL_PRINCIPAL:
        raise ThreadkeeperError(f"a bookmark store that may name thread {thread.id} is unreadable: {errors[0]}")
    if is_chat_thread and not bookmarks and not thread.bookmark_key:
        raise ThreadkeeperError(
            Text(
                f"no bookmark names thread {thread.id} of {thread.principal}, so no message continues it. "
                f"If a bridge still does, add its store under `bookmarks` in {get_user_config_path()}.",
                f"没有任何聊天对应 {thread.principal} 的线程 {thread.id}。如果桥接程序仍在使用它，"
                f"请在 {get_user_config_path()} 的 `bookmarks` 里添加该桥接程序。",
            )
        )
    if is_transfer and (bookmarks or is_chat_thread):
        raise ThreadkeeperError(f"a chat continues thread {thread.id} with {thread.runtime}; rotate it without --to")
    return bookmarks


def _plan_persistence(context: Context, thread: Thread, runtime: str, lessons: Sequence[Lesson]) -> ChangeSet:
    if not lessons:
        return ChangeSet(summary=Text("", ""), workspace=thread.workspace, steps=[])
    if not context.viewer.is_owner:
        raise ThreadkeeperError(f"{context.viewer.principal} is not an owner, and only an owner can persist a lesson")
    fixes = [lesson.fix for lesson in lessons if lesson.fix]
    runtimes = tuple(dict.fromkeys([runtime, *(name for fix in fixes for name in fix.runtimes)]))
    writer = LessonWriter(context, thread.workspace, runtimes)
    for fix in fixes:
        writer.add_lesson(fix)
    return writer.build_change_set()
