"""Plans the installation and the removal of hooks."""

import compileall
import contextlib
import os
import shutil
import sys
import sysconfig
from collections.abc import Callable, Iterable
from pathlib import Path

from threadkeeper.actions.changes import ChangeSet, load_steps
from threadkeeper.actions.file_step import FileStep
from threadkeeper.core.directories import get_config_directory
from threadkeeper.core.errors import StorageError, ThreadkeeperError, UnreadableFileError
from threadkeeper.core.formatting import Text
from threadkeeper.core.text_files import FileEdit
from threadkeeper.pipeline.context import Context
from threadkeeper.runtimes.protocol import InstallationModule, StatusLineModule
from threadkeeper.runtimes.registry import RUNTIME_NAMES, load_installation_module
from threadkeeper.runtimes.shared.hooks.command_hooks import HOOK_COMMAND_NAME


def list_present_runtimes() -> list[str]:
    return [runtime for runtime in RUNTIME_NAMES if load_installation_module(runtime).is_present()]


def find_hook_executable() -> str:
    """Return the absolute path of this installation's hook command, because a runtime's PATH may lack it."""
    directories = [sysconfig.get_path("scripts"), os.path.dirname(os.path.realpath(sys.argv[0]))]
    executable = shutil.which(HOOK_COMMAND_NAME, path=os.pathsep.join(directories))
    if executable is None:
        raise ThreadkeeperError(f"{HOOK_COMMAND_NAME} is not in {directories[0]}; reinstall threadkeeper")
    return executable


def plan_installation(runtimes: Iterable[str]) -> tuple[ChangeSet, dict[str, str]]:
    """Return the change for the runtimes whose settings parse, and for each other runtime the cause."""
    executable = find_hook_executable()
    return _plan_settings_change(
        Text("Install hooks in {}", "为 {} 安装钩子"), runtimes, lambda module: module.plan_install(executable)
    )


def plan_uninstallation(context: Context, runtimes: Iterable[str]) -> tuple[ChangeSet, dict[str, str]]:
    """Like `plan_installation`. The change also removes the directories that an installation created, if empty."""
    change_set, causes = _plan_settings_change(
        Text("Remove hooks from {}", "移除 {} 的钩子"), runtimes, lambda module: module.plan_uninstall()
    )
    created_directories = _list_created_directories(context)
    for step in change_set.steps:
        if isinstance(step, FileStep) and step.edit.after is None:
            parents = map(str, Path(step.edit.path).resolve().parents)
            step.obsolete_directories = tuple(path for path in parents if path in created_directories)
    return change_set, causes


def compile_bytecode() -> None:
    """uv installs no bytecode, and under PYTHONDONTWRITEBYTECODE each hook call would compile its modules again."""
    compileall.compile_dir(Path(__file__).parents[1], quiet=2)


def plan_status_lines(runtimes: Iterable[str]) -> ChangeSet:
    executable = find_hook_executable()

    def plan_edits(module: InstallationModule) -> list[FileEdit]:
        return module.plan_status_line(executable) if isinstance(module, StatusLineModule) else []

    return _plan_settings_change(Text("Add a status line to {}", "为 {} 添加状态栏"), runtimes, plan_edits)[0]


def _list_created_directories(context: Context) -> set[str]:
    directories: set[str] = set()
    with contextlib.suppress(StorageError):  # An unreadable entry must not keep the hooks installed.
        for entry in context.journal.list_entries(get_config_directory()):
            steps = (step for step in load_steps(context, entry) if isinstance(step, FileStep))
            directories.update(path for step in steps for path in step.created_directories)
    return directories


def _plan_settings_change(
    summary: Text, runtimes: Iterable[str], plan_edits: Callable[[InstallationModule], list[FileEdit]]
) -> tuple[ChangeSet, dict[str, str]]:
    edits_by_runtime, causes = {}, {}
    for runtime in runtimes:
        try:
            if edits := plan_edits(load_installation_module(runtime)):
                edits_by_runtime[runtime] = edits
        except UnreadableFileError as error:
            causes[runtime] = str(error)
    change_set = ChangeSet(
        summary=Text(summary.en.format(", ".join(edits_by_runtime)), summary.zh.format("、".join(edits_by_runtime))),
        # Repeated `undo` in a project must not reach the installation.
        workspace=get_config_directory(),
        steps=[FileStep(edit=edit) for edits in edits_by_runtime.values() for edit in edits],
    )
    return change_set, causes
