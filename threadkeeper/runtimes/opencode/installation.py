"""Installs the plugin in OpenCode's config directory."""

import os
import shutil

from threadkeeper.core.formatting import Text
from threadkeeper.core.text_files import FileEdit
from threadkeeper.runtimes.opencode.locations import get_config_directory, get_data_directory
from threadkeeper.runtimes.protocol import Diagnosis
from threadkeeper.runtimes.shared.hooks import single_file_shims

RUNTIME = "opencode"
INSTALL_NOTICE = Text("OpenCode: restart open sessions to load the plugin.", "OpenCode：重启已打开的会话以加载插件。")


def is_present() -> bool:
    return any(map(os.path.isdir, (get_config_directory(), get_data_directory()))) or bool(shutil.which("opencode"))


def plan_install(hook_executable: str) -> list[FileEdit]:
    return single_file_shims.plan_shim_install(RUNTIME, _get_shim_path(), hook_executable)


def plan_uninstall() -> list[FileEdit]:
    return single_file_shims.plan_shim_uninstall(_get_shim_path())


def diagnose_hooks() -> list[Diagnosis]:
    diagnoses = single_file_shims.diagnose_shim(RUNTIME, _get_shim_path())
    if os.environ.get("OPENCODE_PURE", "").lower() in ("1", "true"):
        diagnoses.append(Diagnosis(f"{RUNTIME} hooks", "disabled", "Unset OPENCODE_PURE."))
    return diagnoses


def _get_shim_path() -> str:
    return os.path.join(get_config_directory(), "plugins", single_file_shims.SHIM_NAME)
