"""Writes a lesson to a file that the runtimes will load."""

import os
import re
from pathlib import Path

from threadkeeper.actions.changes import ChangeSet
from threadkeeper.actions.file_step import FileStep
from threadkeeper.actions.rule_edits import RuleEditor
from threadkeeper.actions.steps import Step
from threadkeeper.core.commitments import normalize_text
from threadkeeper.core.errors import ThreadkeeperError
from threadkeeper.core.findings import PersistLesson
from threadkeeper.core.formatting import Text
from threadkeeper.core.git import run_git
from threadkeeper.core.instructions import Scope, Statement
from threadkeeper.core.markdown.editing import append_rule, remove_statement, replace_statement
from threadkeeper.core.paths import is_within, shorten_path
from threadkeeper.core.text_files import FileEdit, FileView, read_file_bytes
from threadkeeper.core.workspace import find_git_directory
from threadkeeper.pipeline.context import Context
from threadkeeper.pipeline.finding_summaries import format_location
from threadkeeper.pipeline.instructions import build_load_context
from threadkeeper.runtimes.registry import load_instructions_module


class CommitmentStep(Step, kw_only=True):
    """Closes commitments, whatever wording the file received. `undo` reopens them."""

    commitment_ids: tuple[str, ...]

    def apply(self, context: Context) -> None:
        context.commitments.set_state(self.commitment_ids, "persisted")

    def revert(self, context: Context) -> None:
        context.commitments.set_state(self.commitment_ids, "open")


class LessonWriter:
    """Accumulates the edits that persist one or more lessons in one workspace."""

    def __init__(self, context: Context, workspace: str, runtimes: tuple[str, ...]) -> None:
        self._editor = RuleEditor(context, workspace, runtimes)
        self._workspace = workspace
        self._edits: dict[str, FileEdit] = {}
        self._private_paths: list[str] = []
        self._commitment_ids: list[str] = []
        self._notices: list[Text] = []
        self._is_group = False
        """Whether the lesson that is being added must load in a group chat."""

    def add_lesson(self, lesson: PersistLesson, scope: Scope | None = None, target_path: str | None = None) -> None:
        """Plan the write of `lesson`. Without `scope` and `target_path`, it replaces an overturned rule in place."""
        rule = " ".join(lesson.text.split())
        if not rule:
            raise ThreadkeeperError("the rule is empty; give its wording with --text")
        required, old = list(lesson.runtimes), lesson.replaces
        self._is_group = lesson.is_group
        is_in_place = scope is None and target_path is None
        if old:
            self._editor.require_statement(old)
            if os.path.realpath(old.path) in self._edits:
                raise ThreadkeeperError(
                    f"two lessons change {old.path}; apply them one at a time with `threadkeeper fix`"
                )
        if old and is_in_place:
            loading_runtimes = self._replace_rule(old, rule, required)
            if lesson.scope != "user" or old.layer == "user":
                required = [runtime for runtime in required if runtime not in loading_runtimes]
        if target_path:
            self._append_to_named_file(target_path, rule, required)
        else:
            while required:
                required = self._append_to_best_target(scope or lesson.scope, rule, required)
        if old and not is_in_place:
            self._remove_covered_rule(old, rule)
        self._commitment_ids += lesson.commitment_ids

    def build_change_set(self) -> ChangeSet:
        paths = ", ".join(shorten_path(edit.path, self._workspace) for edit in self._edits.values())
        locations = ", ".join(format_location(edit.path, self._workspace) for edit in self._edits.values())
        steps: list[Step] = [FileStep(edit=edit) for edit in (*self._edits.values(), *self._plan_git_exclusion())]
        steps.append(CommitmentStep(commitment_ids=tuple(self._commitment_ids)))
        return ChangeSet(
            summary=Text(f"Persist a lesson in {paths}", f"把约定写入 {paths}"),
            workspace=self._workspace,
            steps=steps,
            notices=list(dict.fromkeys(self._notices)),
            thread_update=f"A rule was saved in {locations}; follow that file as it is now.",
        )

    def _replace_rule(self, old: Statement, rule: str, required: list[str]) -> set[str]:
        """Put `rule` in the place of `old`, and return the runtimes that always load it from there."""
        self._edits = self._editor.edit_file(self._edits, old.path, lambda text: replace_statement(text, old, rule))
        loading_runtimes = self._find_loading_runtimes(self._edits, old.path)
        file = next(file for file in self._editor.snapshot.files if file.path == old.path)
        missing = [runtime for runtime in required if runtime in old.runtimes and runtime not in loading_runtimes]
        if missing and not (file.path_scopes or file.is_on_demand or (self._is_group and file.is_owner_only)):
            raise ThreadkeeperError(
                f"{', '.join(missing)} would not load the new rule from {old.path}; "
                "shorten the file, or choose another with --scope or --to"
            )
        return loading_runtimes

    def _remove_covered_rule(self, old: Statement, rule: str) -> None:
        """Remove the overturned rule `old`, unless it also applies where the appended `rule` does not."""
        words = normalize_text(rule)

        def is_new_statement(statement: Statement) -> bool:
            is_edited = os.path.realpath(statement.path) in self._edits
            return is_edited and statement.text != old.text and normalize_text(statement.text) in words

        if self._editor.find_uncovered_workspace(old, is_new_statement, self._edits):
            location = f"{shorten_path(old.path, self._workspace)}:{old.line}"
            self._notices.append(
                Text(
                    f"The rule at {location} stays, because it also applies where the new rule does not.",
                    f"{location} 的规则会保留，因为它还适用于新规则不适用的地方。",
                )
            )
        else:
            self._edits = self._editor.edit_file(self._edits, old.path, lambda text: remove_statement(text, old))
            self._editor.simulate_edits(self._edits)

    def _simulate_append(self, path: str, rule: str) -> tuple[dict[str, FileEdit], set[str]]:
        """Return the edits with `rule` appended to `path`, and the runtimes that would load it from there."""
        edits = self._editor.edit_file(self._edits, path, lambda text: append_rule(text, rule))
        return edits, self._find_loading_runtimes(edits, path)

    def _find_loading_runtimes(self, edits: dict[str, FileEdit], path: str) -> set[str]:
        return self._editor.simulate_edits(edits, is_group=self._is_group)[os.path.realpath(path)]

    def _format_runtimes(self, runtimes: list[str]) -> Text:
        suffix = Text(" in a group chat", "（群聊中）") if self._is_group else Text("", "")
        return Text(", ".join(runtimes) + suffix.en, "、".join(runtimes) + suffix.zh)

    def _append_to_named_file(self, path: str, rule: str, required: list[str]) -> None:
        self._edits, loading_runtimes = self._simulate_append(path, rule)
        if missing := [runtime for runtime in required if runtime not in loading_runtimes]:
            names = self._format_runtimes(missing)
            if missing == required:
                raise ThreadkeeperError(f"{names.en} would not load the rule from {path}; omit --to")
            self._notices.append(
                Text(
                    f"{names.en} will not load the rule from this file.",
                    f"{names.zh} 不会从这个文件加载该规则。",
                )
            )

    def _append_to_best_target(self, scope: Scope, rule: str, required: list[str]) -> list[str]:
        """Append `rule` to the first file that the most of `required` load. Return the runtimes that remain."""
        options, causes = [], []
        for path, target_scope in self._list_targets(scope, required).items():
            try:
                edits, loading_runtimes = self._simulate_append(path, rule)
            except ThreadkeeperError as error:
                causes.append(str(error))
                continue
            remaining = [runtime for runtime in required if runtime not in loading_runtimes]
            if remaining == required:
                causes.append(f"a rule added to {path} would not load")
                continue
            options.append((remaining, edits, path, target_scope))
            if not remaining:
                break
        names = self._format_runtimes(required)
        if not options:
            details = f" ({'; '.join(causes)})" if causes else ""
            raise ThreadkeeperError(
                f"no {scope} file of {names.en} can hold the rule{details}; "
                "shorten the file, or choose another with --scope or --to"
            )
        remaining, self._edits, path, target_scope = min(options, key=lambda option: len(option[0]))
        if target_scope != scope:
            self._notices.append(
                Text(
                    f"No private project file would load in {names.en}, so this uses the team's file.",
                    f"{names.zh} 不会加载项目的私有文件，所以改用团队共用的文件。",
                )
            )
        elif scope == "project" and run_git(self._editor.snapshot.project, "ls-files", "--", path):
            self._notices.append(
                Text(
                    f"Git tracks {path}, so the team will see the rule once it is committed.",
                    f"{path} 由 git 跟踪，提交之后团队都会看到这条规则。",
                )
            )
        elif scope == "project":
            self._private_paths.append(path)
        return remaining

    def _list_targets(self, scope: Scope, runtimes: list[str]) -> dict[str, Scope]:
        load_context = build_load_context(self._workspace, FileView(self._edits.values()))
        scopes: tuple[Scope, ...] = ("project", "team") if scope == "project" else (scope,)
        targets: dict[str, Scope] = {}
        for target_scope in scopes:
            for runtime in runtimes:
                for path in load_instructions_module(runtime).list_persistence_targets(load_context, target_scope):
                    targets.setdefault(path, target_scope)
        return targets

    def _plan_git_exclusion(self) -> list[FileEdit]:
        """Keep a new private file out of commits, without touching the team's `.gitignore`."""
        project, git_directory = self._editor.snapshot.project, find_git_directory(self._workspace)
        patterns = [
            "/" + re.sub(r"[][*?\\]", r"\\\g<0>", Path(path).relative_to(project).as_posix())
            for path in dict.fromkeys(self._private_paths)
            if is_within(path, project) and not os.path.exists(path) and not run_git(project, "check-ignore", path)
        ]
        if not patterns or git_directory is None:
            return []
        exclude_path = os.path.join(git_directory, "info", "exclude")
        before = read_file_bytes(exclude_path)
        separator = b"\n" if before and not before.endswith(b"\n") else b""
        return [FileEdit(exclude_path, before, (before or b"") + separator + "\n".join([*patterns, ""]).encode())]
