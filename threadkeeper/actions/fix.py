"""Turns a finding's fix into a change set."""

import functools
import io
import re
from collections.abc import Callable
from typing import NamedTuple

import msgspec

from threadkeeper.actions.changes import ChangeSet
from threadkeeper.actions.file_step import FileStep
from threadkeeper.actions.persist import LessonWriter
from threadkeeper.actions.rule_edits import RuleEditor
from threadkeeper.actions.steps import Step
from threadkeeper.core.errors import ConflictError, ThreadkeeperError
from threadkeeper.core.findings import (
    Finding,
    PersistLesson,
    RemoveCopies,
    RemoveStatement,
    ReplaceText,
    RotateThread,
    compute_range_checksum,
)
from threadkeeper.core.formatting import Text, join_sentences
from threadkeeper.core.git import run_git
from threadkeeper.core.instructions import Scope, Statement
from threadkeeper.core.markdown.editing import remove_line_range, remove_statement
from threadkeeper.core.principals import is_owner
from threadkeeper.core.text_files import FileEdit
from threadkeeper.pipeline.context import Context
from threadkeeper.pipeline.finding_summaries import format_line_ranges, format_location
from threadkeeper.pipeline.threads.loading import load_threads


class FixOptions(NamedTuple):
    scope: Scope | None = None
    target_path: str | None = None
    text: str | None = None
    keep: int | None = None
    """The 1-based number of the evidence item that survives."""


DEFAULT_OPTIONS = FixOptions()


def plan_fix(context: Context, finding: Finding, options: FixOptions = DEFAULT_OPTIONS) -> ChangeSet:
    """Return the change that resolves `finding`. Raise ThreadkeeperError, with advice, if there is no safe one."""
    _validate_request(context, finding, options)
    match finding.fix:
        case PersistLesson() as lesson:
            change_set = _plan_persistence(context, finding, lesson, options)
        case RemoveStatement() as removal:
            change_set = _plan_removal(context, finding, removal, options.keep)
        case RemoveCopies() as copy_removal:
            change_set = _plan_copy_removal(context, finding, copy_removal)
        case ReplaceText() as replacement:
            change_set = _plan_replacement(context, finding, replacement)
        case RotateThread() as rotation:
            change_set = _plan_thread_rotation(context, finding, rotation)
        case None:
            refusal = Text(f"{finding.id} has no automatic fix.", f"{finding.id} 无法自动修复。")
            raise ThreadkeeperError(join_sentences(refusal, finding.advice) if finding.advice else refusal)
    change_set.finding_id = finding.id
    return change_set


def _validate_request(context: Context, finding: Finding, options: FixOptions) -> None:
    if not context.viewer.is_owner and not isinstance(finding.fix, RotateThread):
        raise ThreadkeeperError(
            f"this thread's principal, {context.viewer.principal}, is not an owner. "
            f"The owner can run `threadkeeper fix {finding.id}` in a terminal"
        )
    if not isinstance(finding.fix, PersistLesson) and (
        options.scope or options.target_path or options.text is not None
    ):
        raise ThreadkeeperError(f"--scope, --to and --text apply to commitments, and {finding.id} is a {finding.kind}")
    if options.keep is not None and not (isinstance(finding.fix, RemoveStatement) and len(finding.fix.statements) > 1):
        raise ThreadkeeperError(
            Text(
                f"--keep chooses between two rules, and {finding.id} offers no such choice",
                f"{finding.id} 不需要选择保留哪条规则，请去掉编号",
            )
        )


def _plan_persistence(context: Context, finding: Finding, lesson: PersistLesson, options: FixOptions) -> ChangeSet:
    if options.text is not None:
        lesson = msgspec.structs.replace(lesson, text=options.text)
    writer = LessonWriter(context, finding.workspace, lesson.runtimes)
    writer.add_lesson(lesson, options.scope, options.target_path)
    change_set = writer.build_change_set()
    is_owners_text = options.text is not None or is_owner(finding.principal or "", context.config.owner_names)
    if not is_owners_text and finding.is_trusted:
        change_set.notices.append(
            Text(
                "This was said in a headless run, by an unknown sender. Confirm only if it was you.",
                "这句话来自一次无界面运行，发送者未知。是你本人说的才确认。",
            )
        )
    return change_set


def _plan_removal(context: Context, finding: Finding, removal: RemoveStatement, keep: int | None) -> ChangeSet:
    statements = removal.statements
    if keep is not None and 1 <= keep <= len(statements):
        survivors = [statements[keep - 1]]
        removed = [statement for statement in statements if statement not in survivors]
    elif keep is None and removal.outdated_index is not None:
        removed = [statements[removal.outdated_index]]
        survivors = [statement for statement in statements if statement not in removed]
    else:
        raise ThreadkeeperError(
            Text(
                f"choose the rule that stays with --keep, from 1 to {len(statements)}",
                f"请在 ID 后面加上要保留的规则的编号（1 到 {len(statements)}）",
            )
        )

    editor = RuleEditor(context, finding.workspace)
    edits: dict[str, FileEdit] = {}
    # Removing from the end keeps the offsets of earlier statements valid.
    for statement in sorted(removed, key=lambda statement: statement.start, reverse=True):
        editor.require_statement(statement)
        if survivors:
            _require_coverage(editor, statement, survivors, is_explicit=keep is not None)
        edits = editor.edit_file(edits, statement.path, functools.partial(remove_statement, statement=statement))
    editor.simulate_edits(edits)
    locations = ", ".join(_format_location(statement, finding.workspace) for statement in removed)
    return ChangeSet(
        summary=Text(f"Remove the rule at {locations}", f"删除 {locations} 的规则"),
        workspace=finding.workspace,
        steps=[FileStep(edit=edit) for edit in edits.values()],
        thread_update=f"The rule that was at {locations} has been removed; follow that file as it is now.",
    )


def _require_coverage(editor: RuleEditor, removed: Statement, survivors: list[Statement], *, is_explicit: bool) -> None:
    workspace = editor.snapshot.workspace
    location = _format_location(removed, workspace)
    positions = {(survivor.path, survivor.start) for survivor in survivors}
    texts, local_paths = {survivor.text for survivor in survivors}, {file.path for file in editor.snapshot.files}

    def is_survivor(statement: Statement) -> bool:
        is_worktree_copy = statement.path not in local_paths and statement.text in texts
        return is_worktree_copy or (statement.path, statement.start) in positions

    if (uncovered := editor.find_uncovered_workspace(removed, is_survivor, {})) == workspace:
        raise ThreadkeeperError(
            Text(
                f"{location} also applies to workspaces, paths or runtimes that the other rule does not cover; "
                "keep it with --keep, or edit the files by hand",
                f"{location} 还适用于另一条规则没有覆盖的工作区、路径或运行时；请保留它，或者手动修改文件",
            )
        )
    if uncovered:
        raise ThreadkeeperError(
            Text(
                f"{location} also loads in the worktree {uncovered}, which does not have the other rule; "
                "merge that rule there first, or edit the files by hand",
                f"{location} 在工作树 {uncovered} 里也会加载，而那里没有另一条规则；请先把那条规则合并过去，"
                "或者手动修改文件",
            )
        )
    is_private_survivor = removed.layer == "project" and all(survivor.layer != "project" for survivor in survivors)
    if is_private_survivor and not is_explicit and run_git(workspace, "ls-files", "--", removed.path):
        raise ThreadkeeperError(
            Text(
                f"{location} is committed, and the rest of the team does not load the other rule; "
                "confirm which rule stays with --keep",
                f"{location} 已提交，而团队其他人不会加载另一条规则；请指明要保留的规则的编号",
            )
        )


def _plan_copy_removal(context: Context, finding: Finding, removal: RemoveCopies) -> ChangeSet:
    """The original stays in the same file, so it loads wherever a copy did, and threads need no update."""

    def remove_copies(text: str) -> str:
        if compute_range_checksum(text, removal.original, *removal.copies) != removal.checksum:
            raise ConflictError(f"{removal.path} changed after it was checked; run `threadkeeper check` again")
        return functools.reduce(remove_line_range, reversed(removal.copies), text)

    steps = _plan_file_edit(context, finding.workspace, removal.path, remove_copies)
    location = format_line_ranges(removal.path, finding.workspace, removal.copies)
    return ChangeSet(
        summary=Text(f"Remove the repeated lines at {location}", f"删除 {location} 的重复内容"),
        workspace=finding.workspace,
        steps=steps,
    )


def _plan_replacement(context: Context, finding: Finding, replacement: ReplaceText) -> ChangeSet:
    def replace_in_line(text: str) -> str:
        lines = io.StringIO(text, newline="").readlines()
        index = replacement.line - 1
        # A name inside a longer name is not a reference to it.
        pattern = rf"(?<![A-Za-z0-9_-]){re.escape(replacement.old_text)}(?![A-Za-z0-9_-]|\.[A-Za-z0-9])"
        if index >= len(lines) or not re.search(pattern, lines[index]):
            raise ConflictError(f"{replacement.path} changed after it was checked; run `threadkeeper check` again")
        lines[index] = re.sub(pattern, lambda _: replacement.new_text, lines[index])
        return "".join(lines)

    steps = _plan_file_edit(context, finding.workspace, replacement.path, replace_in_line)
    location = format_location(replacement.path, finding.workspace, replacement.line)
    return ChangeSet(
        summary=Text(f"Update the reference at {location}", f"更新 {location} 的引用"),
        workspace=finding.workspace,
        steps=steps,
        thread_update=f"The reference at {location} has been updated; follow that file as it is now.",
    )


def _plan_thread_rotation(context: Context, finding: Finding, rotation: RotateThread) -> ChangeSet:
    from threadkeeper.actions.rotation.plan import plan_rotation

    for thread in load_threads(context, [finding.workspace]):
        if thread.is_trusted and (thread.runtime, thread.id) == (rotation.runtime, rotation.thread_id):
            return plan_rotation(context, thread)
    raise ConflictError(f"thread {rotation.thread_id} no longer exists; run `threadkeeper check` again")


def _format_location(statement: Statement, workspace: str) -> str:
    return format_location(statement.path, workspace, statement.line)


def _plan_file_edit(context: Context, workspace: str, path: str, transform: Callable[[str], str]) -> list[Step]:
    """Return the steps that apply `transform` to the text of `path`, after a simulation of the result."""
    editor = RuleEditor(context, workspace)
    edits = editor.edit_file({}, path, transform)
    editor.simulate_edits(edits)
    return [FileStep(edit=edit) for edit in edits.values()]
