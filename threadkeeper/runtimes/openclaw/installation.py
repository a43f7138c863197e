"""Copies the plugin into OpenClaw's extensions, and enables it in OpenClaw's config."""

import os
import shutil

from threadkeeper.core.errors import UnreadableFileError
from threadkeeper.core.formatting import Text
from threadkeeper.core.json_document import JsonDocument, load_json_document, plan_json_edit
from threadkeeper.core.text_files import FileEdit
from threadkeeper.runtimes.openclaw.locations import get_config_path, get_plugin_directory, get_state_directory
from threadkeeper.runtimes.protocol import Diagnosis
from threadkeeper.runtimes.shared.hooks.command_hooks import PLUGIN_NAME
from threadkeeper.runtimes.shared.hooks.shims import CALLER_NAME, plan_file_contents, read_shim

INSTALL_NOTICE = Text(
    "OpenClaw: run `openclaw gateway restart` to load the plugin.",
    "OpenClaw：运行 `openclaw gateway restart` 以加载插件。",
)
_SHIM_NAMES = (CALLER_NAME, "openclaw/index.mjs", "openclaw/openclaw.plugin.json", "openclaw/package.json")
_ENTRY_KEYS = ("plugins", "entries", PLUGIN_NAME)
_ALLOW_KEYS = ("plugins", "allow")
_SUBJECT = "openclaw hooks"
_INSTALL_ADVICE = "Run `threadkeeper install openclaw`."


def is_present() -> bool:
    return os.path.isdir(get_state_directory()) or shutil.which("openclaw") is not None


def plan_install(hook_executable: str) -> list[FileEdit]:
    """The files come first, because a running gateway reloads its config at once."""

    def enable_plugin(document: JsonDocument) -> None:
        entry = {"enabled": True, "hooks": {"allowConversationAccess": True}, "config": {"executable": hook_executable}}
        document.set_value(_ENTRY_KEYS, entry)
        # An empty or missing list allows every plugin, and adding one name would disable the others.
        if (allowed := document.get_value(_ALLOW_KEYS)) and PLUGIN_NAME not in allowed:
            document.append_value(_ALLOW_KEYS, PLUGIN_NAME)

    return [*_plan_plugin_files(), *plan_json_edit(get_config_path(), enable_plugin, allow_json5=True)]


def plan_uninstall() -> list[FileEdit]:
    def disable_plugin(document: JsonDocument) -> None:
        allowed = document.get_value(_ALLOW_KEYS)
        if isinstance(allowed, list) and PLUGIN_NAME in allowed and len(allowed) > 1:
            document.remove_value((*_ALLOW_KEYS, allowed.index(PLUGIN_NAME)))
        document.remove_value(_ENTRY_KEYS, prune=True)

    removals = plan_file_contents(dict.fromkeys(map(_get_installed_path, _SHIM_NAMES)))
    return [*plan_json_edit(get_config_path(), disable_plugin, allow_json5=True), *removals]


def diagnose_hooks() -> list[Diagnosis]:
    if fault := find_plugin_fault():
        return [fault]
    if _plan_plugin_files():
        return [Diagnosis(_SUBJECT, f"{get_plugin_directory()} is from another version", _INSTALL_ADVICE)]
    return [Diagnosis(_SUBJECT, f"installed in {get_plugin_directory()}")]


def find_plugin_fault() -> Diagnosis | None:
    """Return why the gateway would not call the hook, if anything."""
    path = get_config_path()
    try:
        document = load_json_document(path, allow_json5=True)
    except UnreadableFileError as error:
        return Diagnosis(_SUBJECT, str(error), f"Correct the file. {_INSTALL_ADVICE}")
    executable = document.get_value((*_ENTRY_KEYS, "config", "executable"))
    if not (isinstance(executable, str) and all(os.path.exists(_get_installed_path(name)) for name in _SHIM_NAMES)):
        return Diagnosis(_SUBJECT, "not installed", _INSTALL_ADVICE)
    if not os.access(executable, os.X_OK):
        return Diagnosis(_SUBJECT, f"the command {executable} no longer exists", _INSTALL_ADVICE)
    if document.get_value(("plugins", "enabled")) is False or PLUGIN_NAME in document.get_value(
        ("plugins", "deny"), ()
    ):
        return Diagnosis(_SUBJECT, "disabled", f"Correct `plugins.enabled` or `plugins.deny` in {path}.")
    is_enabled = (
        document.get_value((*_ENTRY_KEYS, "enabled")) is not False
        and document.get_value((*_ENTRY_KEYS, "hooks", "allowConversationAccess"))
        and document.get_value((*_ENTRY_KEYS, "hooks", "allowPromptInjection")) is not False
        and PLUGIN_NAME in (document.get_value(_ALLOW_KEYS) or [PLUGIN_NAME])
    )
    return None if is_enabled else Diagnosis(_SUBJECT, f"disabled in {path}", _INSTALL_ADVICE)


def _plan_plugin_files() -> list[FileEdit]:
    return plan_file_contents({_get_installed_path(name): read_shim(name) for name in _SHIM_NAMES})


def _get_installed_path(shim_name: str) -> str:
    return os.path.join(get_plugin_directory(), os.path.basename(shim_name))
