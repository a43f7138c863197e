"""Plans the part of the user's config that concerns chat bridges."""

import os
from collections.abc import Sequence

import msgspec

from threadkeeper.actions.changes import ChangeSet
from threadkeeper.actions.file_step import FileStep
from threadkeeper.core.config import BookmarkStore
from threadkeeper.core.config_editing import Addition, extend_config
from threadkeeper.core.directories import get_config_directory
from threadkeeper.core.errors import ThreadkeeperError
from threadkeeper.core.formatting import Text
from threadkeeper.core.paths import get_user_config_path
from threadkeeper.core.principals import LOCAL_PRINCIPAL, UNKNOWN_PRINCIPAL
from threadkeeper.core.text_files import build_text_edit, decode_text, read_file_bytes
from threadkeeper.pipeline.context import Context
from threadkeeper.pipeline.threads.loading import load_threads
from threadkeeper.runtimes.bridges.detection import detect_bookmark_stores, list_default_directories


def find_new_stores(context: Context, bridge_directories: Sequence[str]) -> list[BookmarkStore]:
    """Return the stores that the config lacks. Each of `bridge_directories` must hold a known bridge."""
    for directory in bridge_directories:
        if not detect_bookmark_stores([directory]):
            raise ThreadkeeperError(
                f"{directory} holds no store of a known bridge that honors outside edits. Send the bridge one "
                f"message first, or describe its store under `bookmarks` in {get_user_config_path()} (docs/bridges.md)"
            )
    # A bridge usually starts its runtime in its own directory.
    threads = (thread for thread in load_threads(context, None) if thread.principal != LOCAL_PRINCIPAL)
    launch_directories = filter(None, (thread.launch_directory for thread in threads))
    stores = detect_bookmark_stores([*bridge_directories, *list_default_directories(), *launch_directories])
    configured_paths = set(map(_resolve_path, context.config.bookmarks))
    return [
        store
        for store in stores
        if _resolve_path(store) not in configured_paths and not context.config.is_excluded(_resolve_path(store))
    ]


def plan_bridge_setup(
    context: Context, stores: Sequence[BookmarkStore], owners: Sequence[str], *, is_rotation_automatic: bool
) -> ChangeSet | None:
    """Return the change that adds the given settings to the user's config, or None if it has them all."""
    config = context.config
    new_owners = [owner for owner in dict.fromkeys(owners) if owner not in config.owner_names]
    if invalid := {"", LOCAL_PRINCIPAL, UNKNOWN_PRINCIPAL}.intersection(new_owners):
        raise ThreadkeeperError(f"{invalid.pop()!r} is not a chat principal; `threadkeeper status --all` lists them")
    additions: dict[str, Addition] = {
        "bookmarks": list(map(_convert_store, stores)),
        "owners": new_owners,
        "automatic": {"rotate": True} if is_rotation_automatic and not config.automatic.rotate else {},
    }
    if not (additions := {key: value for key, value in additions.items() if value}):
        return None
    # The first owner must be able to set up from a chat, when no chat principal is an owner yet.
    if config.owners and not context.viewer.is_owner:
        raise ThreadkeeperError(f"{context.viewer.principal} is not an owner; the owner must run this command")
    path = str(get_user_config_path())
    before = read_file_bytes(path)
    edit = build_text_edit(path, before, extend_config(path, decode_text(path, before or b""), additions))
    return ChangeSet(
        summary=Text(
            f"Set {', '.join(additions)} in threadkeeper's config",
            f"在 threadkeeper 的配置里设置 {'、'.join(additions)}",
        ),
        workspace=get_config_directory(),
        steps=[FileStep(edit=edit, is_private=True)],
    )


def _resolve_path(store: BookmarkStore) -> str:
    return os.path.realpath(os.path.expanduser(store.sqlite or store.json or ""))


def _convert_store(store: BookmarkStore) -> dict[str, object]:
    fields = msgspec.structs.asdict(store)
    return {name: list(value) if isinstance(value, tuple) else value for name, value in fields.items() if value}
