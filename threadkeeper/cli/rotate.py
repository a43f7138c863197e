"""The `rotate` command."""

import os
from collections.abc import Sequence

import click

from threadkeeper.actions.rotation.lessons import Lesson
from threadkeeper.actions.rotation.plan import plan_rotation
from threadkeeper.cli.confirmation import (
    add_confirmation_options,
    confirm_and_apply,
    is_interactive,
    recover_before_planning,
)
from threadkeeper.cli.output import localize_text, open_context, print_text, style_text
from threadkeeper.core.errors import ThreadkeeperError
from threadkeeper.core.formatting import Text, format_local_time, format_size
from threadkeeper.core.principals import UNKNOWN_PRINCIPAL
from threadkeeper.core.threads import Thread
from threadkeeper.core.workspace import find_workspace_root
from threadkeeper.pipeline.context import Context
from threadkeeper.pipeline.threads.loading import load_threads
from threadkeeper.runtimes.registry import RUNTIME_NAMES

MAX_LISTED_THREADS = 10


@click.command("rotate")
@click.argument("reference", metavar="[THREAD]", required=False)
@click.option("--after-turn", is_flag=True, help="Queue the rotation until the current turn has ended.")
@click.option("--to", "target_runtime", type=click.Choice(RUNTIME_NAMES), help="Continue in another runtime.")
@click.option(
    "--persist", "finding_ids", metavar="ID", multiple=True, help="Also write this lesson to an instruction file."
)
@add_confirmation_options
def command(
    reference: str | None,
    after_turn: bool,
    target_runtime: str | None,
    finding_ids: tuple[str, ...],
    dry_run: bool,
    yes: bool,
) -> None:
    """Continue in a new thread that starts with a handoff. The old thread is archived and stays as it is.

    THREAD is a thread's ID, a unique start or end of it, or its transcript's path. The default is this workspace's
    current thread. Lessons that you do not persist go into the handoff.
    """
    can_ask = is_interactive() and not yes and not dry_run

    def select_lessons(lessons: Sequence[Lesson]) -> list[Lesson]:
        for lesson in lessons:
            print_text(Text(f"Lesson {lesson.finding_id}: {lesson.text}", f"约定 {lesson.finding_id}：{lesson.text}"))
        return _ask_lessons(lessons) if can_ask and not finding_ids else _find_lessons(lessons, finding_ids)

    with open_context(is_read_only=dry_run) as context:
        recover_before_planning(context, dry_run=dry_run)
        thread = _select_thread(context, reference)
        change_set = plan_rotation(
            context, thread, target_runtime=target_runtime, is_after_turn=after_turn, select_lessons=select_lessons
        )
        confirm_and_apply(context, change_set, dry_run=dry_run, yes=yes)


def _select_thread(context: Context, reference: str | None) -> Thread:
    workspace = find_workspace_root(os.getcwd())
    threads = _load_visible_threads(context, [workspace])
    if reference := reference or context.calling_thread_id:
        candidates = _match_threads(threads, reference) or _match_threads(_load_visible_threads(context), reference)
        if not candidates:
            raise ThreadkeeperError(f"no thread matches {reference!r}; `threadkeeper status --all` lists the threads")
    else:
        threads = [thread for thread in threads if thread.workspace == workspace and not thread.is_rotated]
        threads = [thread for thread in threads if thread.is_trusted] or threads[:1]
        candidates = [thread for thread in threads if thread.is_active(context.now)] or threads[:1]
        if not candidates:
            raise ThreadkeeperError(f"{workspace} has no thread; `threadkeeper status --all` lists every workspace's")
    return candidates[0] if len(candidates) == 1 else _ask_thread(candidates[:MAX_LISTED_THREADS])


def _load_visible_threads(context: Context, workspaces: list[str] | None = None) -> list[Thread]:
    threads = load_threads(context, workspaces)
    return [thread for thread in threads if context.viewer.can_read(thread.principal, thread.id)]


def _match_threads(threads: Sequence[Thread], reference: str) -> list[Thread]:
    path = os.path.realpath(os.path.expanduser(reference))
    exact = [thread for thread in threads if thread.id == reference or os.path.realpath(thread.path) == path]
    return exact or [thread for thread in threads if thread.id.startswith(reference) or thread.id.endswith(reference)]


def _ask_thread(threads: Sequence[Thread]) -> Thread:
    lines = [
        f"{number}. {thread.id}  {thread.runtime}, {thread.principal}, {format_size(thread.size_bytes)}, "
        f"{format_local_time(thread.updated_at)}"
        for number, thread in enumerate(threads, 1)
    ]
    if not is_interactive():
        raise ThreadkeeperError("\n".join(["name one of these threads, as in `threadkeeper rotate THREAD`:", *lines]))
    print_text("\n".join(lines))
    number: int = click.prompt(
        localize_text(Text("Which thread?", "换哪一个线程？")), type=click.IntRange(1, len(threads)), default=1
    )
    return threads[number - 1]


def _ask_lessons(lessons: Sequence[Lesson]) -> list[Lesson]:
    """Hints, and words that may not be an owner's, are not proposed. They go into the handoff."""
    return [
        lesson
        for lesson in lessons
        if (finding := lesson.finding)
        and lesson.fix
        and finding.severity == "warning"
        and finding.principal != UNKNOWN_PRINCIPAL
        and click.confirm(
            style_text(
                Text(
                    f"Persist lesson {lesson.finding_id} in an instruction file?",
                    f"把约定 {lesson.finding_id} 写入指令文件吗？",
                )
            ),
            default=True,
        )
    ]


def _find_lessons(lessons: Sequence[Lesson], finding_ids: Sequence[str]) -> list[Lesson]:
    persistable = {lesson.finding_id: lesson for lesson in lessons if lesson.fix}
    if missing := [finding_id for finding_id in finding_ids if finding_id not in persistable]:
        raise ThreadkeeperError(
            f"--persist {missing[0]}: this thread has no such lesson of an owner; --dry-run lists its lessons"
        )
    return [persistable[finding_id] for finding_id in dict.fromkeys(finding_ids)]
