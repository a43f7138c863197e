"""Installs the JavaScript shim of a runtime that loads every script in a directory.

The installed file imports nothing of threadkeeper's, so the runtime still starts after threadkeeper has been deleted.
"""

import json
import os
import re

from threadkeeper.core.errors import UnreadableFileError
from threadkeeper.core.text_files import FileEdit, read_file_bytes
from threadkeeper.runtimes.protocol import Diagnosis
from threadkeeper.runtimes.shared.hooks.command_hooks import HOOK_COMMAND_NAME
from threadkeeper.runtimes.shared.hooks.shims import CALLER_NAME, read_shim

SHIM_NAME = "threadkeeper.js"
_BANNER = "// Written by `threadkeeper install`, which also updates it. `threadkeeper uninstall` removes it."
_EXECUTABLE_DECLARATION = rb'(?m)^const EXECUTABLE = (".*");'


def plan_shim_install(runtime: str, path: str, hook_executable: str) -> list[FileEdit]:
    before, after = _read_own_shim(path), _build_shim(runtime, hook_executable)
    return [] if before == after else [FileEdit(path, before, after)]


def plan_shim_uninstall(path: str) -> list[FileEdit]:
    content = read_file_bytes(path)
    return [FileEdit(path, content, None)] if content and _BANNER.encode() in content else []


def diagnose_shim(runtime: str, path: str) -> list[Diagnosis]:
    subject, install = f"{runtime} hooks", f"Run `threadkeeper install {runtime}`."
    try:
        content = _read_own_shim(path)
    except UnreadableFileError as error:
        return [Diagnosis(subject, str(error), install)]
    if content is None:
        return [Diagnosis(subject, "not installed", install)]
    executable = _parse_executable(content)
    if content != _build_shim(runtime, executable):
        return [Diagnosis(subject, f"{path} is outdated or was edited", install)]
    if not os.access(executable, os.X_OK):
        return [Diagnosis(subject, f"the command {executable} no longer exists", install)]
    return [Diagnosis(subject, f"installed in {path}")]


def _read_own_shim(path: str) -> bytes | None:
    content = read_file_bytes(path)
    if content is not None and _BANNER.encode() not in content:
        raise UnreadableFileError(path, "threadkeeper did not write this file; rename it")
    return content


def _parse_executable(content: bytes) -> str:
    match = re.search(_EXECUTABLE_DECLARATION, content)
    try:
        return str(json.loads(match[1])) if match else ""
    except ValueError:
        return ""


def _build_shim(runtime: str, hook_executable: str) -> bytes:
    """The caller module is inlined without its exports, because OpenCode calls every export as a plugin."""
    caller = re.sub(r"(?m)^export ", "", read_shim(CALLER_NAME).decode())
    shim = read_shim(f"{runtime}/{SHIM_NAME}").decode()
    shim = re.sub(r'(?m)^import .* from "\.\./call-hook\.mjs";', lambda _: caller, shim)
    shim = shim.replace(json.dumps(HOOK_COMMAND_NAME), json.dumps(hook_executable))
    return f"{_BANNER}\n{shim}".encode()
