"""Installs the extension in pi's user directory."""

import os

from threadkeeper.core.formatting import Text
from threadkeeper.core.text_files import FileEdit
from threadkeeper.runtimes.pi.locations import get_agent_directory
from threadkeeper.runtimes.protocol import Diagnosis
from threadkeeper.runtimes.shared.hooks import single_file_shims

RUNTIME = "pi"
INSTALL_NOTICE = Text(
    "pi: type /reload in open sessions to load the extension.", "pi：在已打开的会话里输入 /reload 以加载扩展。"
)


def is_present() -> bool:
    """Unrelated programs are also named `pi`, so PATH is not searched."""
    return os.path.isdir(get_agent_directory())


def plan_install(hook_executable: str) -> list[FileEdit]:
    return single_file_shims.plan_shim_install(RUNTIME, _get_shim_path(), hook_executable)


def plan_uninstall() -> list[FileEdit]:
    return single_file_shims.plan_shim_uninstall(_get_shim_path())


def diagnose_hooks() -> list[Diagnosis]:
    return single_file_shims.diagnose_shim(RUNTIME, _get_shim_path())


def _get_shim_path() -> str:
    return os.path.join(get_agent_directory(), "extensions", single_file_shims.SHIM_NAME)
