"""Merges command hooks into a JSON settings file: `{"hooks": {EVENT: [{"hooks": [HANDLER]}]}}`."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping
from pathlib import PurePath
from typing import Any, NamedTuple

from threadkeeper.core.errors import UnreadableFileError
from threadkeeper.core.json_document import JsonDocument, load_json_document, plan_json_edit
from threadkeeper.core.text_files import FileEdit
from threadkeeper.runtimes.protocol import Diagnosis

HOOK_COMMAND_NAME = "threadkeeper-hook"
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


def diagnose_hook_file(runtime: str, path: str, events: tuple[str, ...], *, allow_json5: bool = False) -> Diagnosis:
    """Report whether the file `path` has a handler for each of `events`, and whether their executable exists."""
    subject, install = f"{runtime} hooks", f"Run `threadkeeper install {runtime}`."
    try:
        installed = list(list_own_handlers(load_json_document(path, allow_json5=allow_json5)))
    except UnreadableFileError as error:
        return Diagnosis(subject, str(error), f"Correct the file. {install}")
    if not installed:
        return Diagnosis(subject, "not installed", install)
    if missing_events := [event for event in events if event not in {item.event for item in installed}]:
        return Diagnosis(subject, f"{path} has no handler for {', '.join(missing_events)}", install)
    for item in installed:
        executable = _get_executable(item.handler["command"])
        if os.path.isabs(executable) and not os.access(executable, os.X_OK):
            return Diagnosis(subject, f"the command {executable} no longer exists", install)
    return Diagnosis(subject, f"installed in {path}")


def _get_executable(command: str) -> str:
    try:
        return shlex.split(command)[0]
    except ValueError:
        return ""
