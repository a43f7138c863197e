"""Reads the three layers of memory as the viewer may see them."""

from msgspec import Struct

from threadkeeper.core.notes import Note
from threadkeeper.memory.files import PROFILE
from threadkeeper.pipeline.context import Context
from threadkeeper.pipeline.memory.backlog import MemoryBacklog, measure_backlog
from threadkeeper.pipeline.memory.index import list_projects
from threadkeeper.pipeline.memory.lookup import list_visible_notes
from threadkeeper.pipeline.threads.indexing import index_messages
from threadkeeper.pipeline.threads.loading import load_threads


class MemoryView(Struct, frozen=True, kw_only=True):
    notes: list[Note]
    """In file order, including the superseded ones."""
    profile: list[Note]
    """An entry's `note_ids` can name notes of other workspaces, whose text its `sources` quote."""
    message_count: int
    """The authored messages in the index."""
    backlog: MemoryBacklog


def load_memory(context: Context, workspace: str | None) -> MemoryView:
    """Return the memory of `workspace`, or of all workspaces for None. It loads no model."""
    threads = load_threads(context, None if workspace is None else [workspace])
    threads = [item for item in threads if item.is_trusted and context.viewer.can_read(item.principal, item.id)]
    index_messages(context, threads)
    return MemoryView(
        notes=[note for project in list_projects(context, workspace) for note in list_visible_notes(context, project)],
        profile=list_visible_notes(context, PROFILE),
        message_count=context.index.count_messages(threads),
        backlog=measure_backlog(context, threads),
    )
