"""The part of the config that hooks use, cached until a config file changes. Hooks import this module."""

import os

from threadkeeper.core import defaults
from threadkeeper.core.directories import get_config_directory
from threadkeeper.core.errors import ConfigError
from threadkeeper.core.file_signatures import get_file_signature
from threadkeeper.core.network_paths import has_remote_link
from threadkeeper.core.units import BYTES_PER_MEGABYTE
from threadkeeper.core.workspace import WORKSPACE_CONFIG_NAME
from threadkeeper.storage.notifications.store import NotificationStore

TYPE_CHECKING = False  # Importing `typing` would slow every hook.
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class HookSettings:
    """The class attributes apply without a config file."""

    error = ""
    """Why the user's config is invalid. Its `exclude` and `owners` are then unknown, so hooks must stay inactive."""
    language = "auto"
    exclude: list[str] | tuple[str, ...] = ()
    owners: list[str] | tuple[str, ...] = ()
    bookmarks: list[object] | tuple[object, ...] = ()
    notification_tokens = defaults.NOTIFICATION_TOKENS
    retrieval_tokens = defaults.RETRIEVAL_TOKENS
    thread_size_bytes = defaults.THREAD_SIZE_MB * BYTES_PER_MEGABYTE
    context_ratio = defaults.CONTEXT_RATIO
    is_size_suppressed = False


def load_hook_settings(store: NotificationStore, workspace: str) -> HookSettings:
    """Return the settings in force in `workspace`. Only the first call after a change parses YAML."""
    settings = HookSettings()
    user_signature = get_file_signature(os.path.join(get_config_directory(), defaults.USER_CONFIG_NAME))
    if user_signature:
        vars(settings).update(_get_cached_values(store, "config", user_signature, _read_user_values))
    config_path = os.path.join(workspace, WORKSPACE_CONFIG_NAME)
    workspace_signature = "" if has_remote_link(config_path, (workspace,)) else get_file_signature(config_path)
    if workspace_signature and not settings.error:
        name, signature = f"config {workspace}", f"{user_signature} {workspace_signature}"
        vars(settings).update(_get_cached_values(store, name, signature, lambda: _read_workspace_values(workspace)))
    return settings


def _get_cached_values(
    store: NotificationStore, name: str, signature: str, read_values: Callable[[], dict[str, Any]]
) -> dict[str, Any]:
    cached = store.get_cached_value(name)
    if not isinstance(cached, dict) or cached.get("signature") != signature or "values" not in cached:
        values = read_values()
        store.set_cached_value(name, {"signature": signature, "values": values})
        return values
    return dict(cached["values"])


def _read_user_values() -> dict[str, Any]:
    import msgspec

    from threadkeeper.core.config_files import load_user_config

    try:
        config = load_user_config()
    except ConfigError as error:
        return {"error": str(error)}
    return {
        "language": config.language,
        "exclude": config.exclude,
        "owners": config.owner_names,
        "bookmarks": msgspec.to_builtins(config.bookmarks),
        "notification_tokens": config.budgets.notification_tokens,
        "retrieval_tokens": config.budgets.retrieval_tokens,
        "thread_size_bytes": config.thresholds.thread_size_bytes,
        "context_ratio": config.thresholds.context_ratio,
    }


def _read_workspace_values(workspace: str) -> dict[str, Any]:
    from threadkeeper.core.config_files import load_user_config, load_workspace_config

    try:
        config = load_workspace_config(workspace, load_user_config().thresholds)
    except ConfigError:
        return {}  # The worker's check logs it.
    return {
        "thread_size_bytes": config.thresholds.thread_size_bytes,
        "context_ratio": config.thresholds.context_ratio,
        "is_size_suppressed": any(
            (item.kind, item.id, item.path) == ("thread-size", None, None) for item in config.suppress
        ),
    }
