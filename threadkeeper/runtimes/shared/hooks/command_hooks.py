"""Merges command hooks into a JSON settings file: `{"hooks": {EVENT: [{"hooks": [HANDLER]}]}}`."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator, Mapping
from pathlib import PurePath
from typing import Any, NamedTuple

from threadkeeper.core.errors import UnreadableFileError
from threadkeeper.core.json_document import JsonDocument, load_json_document, plan_json_edit
from threadkeeper.core.text_files import FileEdit
from threadkeeper.runtimes.protocol import Diagnosis

HOOK_COMMAND_NAME = "threadkeeper-hook"
HOOK_TIMEOUT_SECONDS = 10
PLUGIN_NAME = "threadkeeper"
_OWN_COMMAND = re.compile(rf"{HOOK_COMMAND_NAME}(?:\.exe)?['\"]? ")

type Handler = dict[str, Any]


class InstalledHandler(NamedTuple):
    event: str
    group_index: int
    handler_index: int
    handler: Handler

    @property
    def keys(self) -> tuple[str | int, ...]:
        return ("hooks", self.event, self.group_index, "hooks", self.handler_index)


def build_hook_command(hook_executable: str, *arguments: str) -> str:
    """Return a POSIX shell command that is silent and exits with 0 even if `hook_executable` has been deleted."""
    return f"{shlex.join([PurePath(hook_executable).as_posix(), *arguments])} 2>/dev/null || true"


def is_own_handler(handler: object) -> bool:
    return isinstance(handler, dict) and _OWN_COMMAND.search(str(handler.get("command"))) is not None


def list_own_handlers(document: JsonDocument) -> Iterator[InstalledHandler]:
    events = document.get_value(["hooks"])
    for event, groups in events.items() if isinstance(events, dict) else ():
        for group_index, group in enumerate(groups if isinstance(groups, list) else ()):
            handlers = group.get("hooks") if isinstance(group, dict) else None
            for handler_index, handler in enumerate(handlers if isinstance(handlers, list) else ()):
                if is_own_handler(handler):
                    yield InstalledHandler(event, group_index, handler_index, handler)


def merge_hooks(document: JsonDocument, handlers: Mapping[str, Handler]) -> None:
    """Make `handlers`, one per event, threadkeeper's only hooks in `document`.

    Handlers are updated in place or appended, because a runtime may identify the user's approvals by position.
    """
    for installed in reversed(list(list_own_handlers(document))):
        first = next(other for other in list_own_handlers(document) if other.event == installed.event)
        if installed.event in handlers and installed.keys == first.keys:
            document.set_value(installed.keys, handlers[installed.event])
        else:
            is_alone = len(document.get_value(installed.keys[:-1])) == 1
            document.remove_value(installed.keys[:3] if is_alone else installed.keys, prune=True)
    installed_events = {installed.event for installed in list_own_handlers(document)}
    for event, handler in handlers.items():
        if event not in installed_events:
            document.append_value(["hooks", event], {"hooks": [handler]})


def plan_hook_merge(path: str, handlers: Mapping[str, Handler], *, allow_json5: bool = False) -> list[FileEdit]:
    """Return the edit that installs `handlers` in the file `path`. With no handlers, it uninstalls."""
    return plan_json_edit(path, lambda document: merge_hooks(document, handlers), allow_json5=allow_json5)


def find_enabled_plugin(plugins: object) -> str | None:
    """Return threadkeeper's `name@marketplace` if `plugins` maps it to true or to a table that is not disabled."""
    for name, state in plugins.items() if isinstance(plugins, dict) else ():
        is_enabled = state.get("enabled", True) if isinstance(state, dict) else state
        if name.startswith(f"{PLUGIN_NAME}@") and is_enabled:
            return str(name)
    return None


def diagnose_hook_file(
    runtime: str, path: str, events: tuple[str, ...], *, plugin: str | None = None, allow_json5: bool = False
) -> list[Diagnosis]:
    """Report whether the file `path` has a working handler for each of `events`, or `plugin` supplies them."""
    subject, install = f"{runtime} hooks", f"Run `threadkeeper install {runtime}`."
    diagnoses = []
    if plugin:
        is_on_path = shutil.which(HOOK_COMMAND_NAME) or shutil.which(
            os.path.expanduser(f"~/.local/bin/{HOOK_COMMAND_NAME}")
        )
        repair = None if is_on_path else f"Put {HOOK_COMMAND_NAME} on PATH, or run `threadkeeper install {runtime}`."
        diagnoses.append(Diagnosis(f"{runtime} plugin", f"{plugin} is enabled", repair))
    try:
        installed = list(list_own_handlers(load_json_document(path, allow_json5=allow_json5)))
    except UnreadableFileError as error:
        return [*diagnoses, Diagnosis(subject, str(error), f"Correct the file. {install}")]
    if not installed:
        return diagnoses or [Diagnosis(subject, "not installed", install)]
    if missing_events := [event for event in events if event not in {item.event for item in installed}]:
        return [*diagnoses, Diagnosis(subject, f"{path} has no handler for {', '.join(missing_events)}", install)]
    for item in installed:
        executable = _get_executable(item.handler["command"])
        if os.path.isabs(executable) and not os.access(executable, os.X_OK):
            return [*diagnoses, Diagnosis(subject, f"the command {executable} no longer exists", install)]
    return [*(item._replace(repair=None) for item in diagnoses), Diagnosis(subject, f"installed in {path}")]


def _get_executable(command: str) -> str:
    try:
        return shlex.split(command)[0]
    except ValueError:
        return ""
