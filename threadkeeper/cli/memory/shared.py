"""What the `memory` subcommands share."""

import os
from typing import TYPE_CHECKING

import msgspec

from threadkeeper.core.errors import ThreadkeeperError
from threadkeeper.core.workspace import find_workspace_root
from threadkeeper.pipeline.context import Context

if TYPE_CHECKING:
    from threadkeeper.core.notes import Note


def get_workspace() -> str:
    return find_workspace_root(os.getcwd())


def require_owner(context: Context, subcommand: str) -> None:
    from threadkeeper.pipeline.memory.index import identify_viewer

    if not identify_viewer(context).is_owner:
        raise ThreadkeeperError(
            f"`memory {subcommand}` affects the notes of every principal, and this thread's principal is not an owner; "
            "run it in your own terminal"
        )


def convert_note_to_json(note: Note) -> dict[str, object]:
    sources = [msgspec.structs.asdict(source) for source in note.sources]
    names = ("id", "text", "state", "reason", "replaced_by", "kind", "project", "principal", "is_edited", "note_ids")
    return {name: getattr(note, name) for name in names} | {"sources": sources}
