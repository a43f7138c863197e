"""Finds the sources of all runtimes, and groups them into threads by their headers."""

import functools
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from threadkeeper.core.errors import UnreadableFileError
from threadkeeper.core.findings import compute_short_id
from threadkeeper.core.formatting import escape_control_characters
from threadkeeper.core.paths import has_invalid_name
from threadkeeper.core.threads import Thread, ThreadHeader, ThreadSource
from threadkeeper.core.workspace import WORKSPACE_CONFIG_NAME, find_project_root, find_workspace_root
from threadkeeper.pipeline.context import Context
from threadkeeper.runtimes.registry import RUNTIME_NAMES, load_threads_module
from threadkeeper.runtimes.shared.transcripts.jsonl import build_file_source

READ_ERRORS = (OSError, UnreadableFileError)
"""What an adapter raises for one source that cannot be read."""


class SourceEntry(NamedTuple):
    source: ThreadSource
    header: ThreadHeader


class _Location(NamedTuple):
    launch_directory: str
    workspace: str
    project: str


def report_unreadable_source(context: Context, path: str, error: Exception) -> None:
    cause = error.cause.en if isinstance(error, UnreadableFileError) else getattr(error, "strerror", None) or error
    context.skipped_inputs.append(f"{getattr(error, 'path', path)}: {cause}")


def list_runtime_threads(context: Context) -> list[Thread]:
    """Return every thread that the runtimes store, without statistics, and forget the sources that are gone."""
    sources: list[ThreadSource] = []
    for runtime in RUNTIME_NAMES:
        try:
            sources.extend(load_threads_module(runtime).list_sources())
        except READ_ERRORS as error:
            report_unreadable_source(context, runtime, error)
    cached = context.index.sources.get_headers()
    entries, new_headers = [], []
    for source in sources:
        previous = cached.pop(source.key, None)
        if previous and previous.signature == source.signature and previous.header:
            entries.append(SourceEntry(source, previous.header))
        elif header := _read_header(context, source):
            new_headers.append(SourceEntry(source, header))
    context.index.sources.store_headers(new_headers)
    # A source that exists may be listed under another environment, unless its database was listed without it.
    listed_paths = {source.path for source in sources}
    gone_keys = [key for key, item in cached.items() if item.path in listed_paths or not os.path.exists(item.path)]
    context.index.delete_sources(gone_keys)
    context.listed_threads = list(_group_entries(entries + new_headers, functools.cache(_locate_directory)))
    return context.listed_threads


def list_named_threads(context: Context, workspace: str, taken_ids: set[str]) -> list[Thread]:
    """Return the threads that the config of `workspace` names. An ID in `taken_ids` gets a suffix."""
    entries = []
    for named in dict.fromkeys(context.get_workspace_config(workspace).threads):
        if named.runtime not in RUNTIME_NAMES:
            cause = f"unknown runtime {named.runtime!r}; use one of {', '.join(RUNTIME_NAMES)}"
            context.skipped_inputs.append(f"{os.path.join(workspace, WORKSPACE_CONFIG_NAME)}: {cause}")
        elif (source := build_file_source(named.runtime, named.path)) is None:
            context.skipped_inputs.append(f"{named.path}: no such file; correct its path in {WORKSPACE_CONFIG_NAME}")
        elif header := _read_header(context, source):
            entries.append(SourceEntry(source, header))
    cached = context.index.sources
    cached.store_headers(entry for entry in entries if not cached.get_statistics(entry.source)[1])
    # The directory that such a transcript records is the repository's choice, so it is never accessed.
    location = _Location(workspace, workspace, find_project_root(workspace))
    threads = list(_group_entries(entries, lambda _: location))
    for thread in threads:
        thread.is_trusted, thread.bookmark_key = False, None
        if thread.id in taken_ids:
            thread.id = f"{thread.id}-{compute_short_id(workspace)}"
    return threads


def _read_header(context: Context, source: ThreadSource) -> ThreadHeader | None:
    try:
        if has_invalid_name(source.path):
            raise UnreadableFileError(escape_control_characters(source.path), "its name is not valid UTF-8; rename it")
        return load_threads_module(source.runtime).read_header(source)
    except READ_ERRORS as error:
        report_unreadable_source(context, source.path, error)
        return None


def _group_entries(entries: Iterable[SourceEntry], locate_directory: Callable[[str], _Location]) -> Iterator[Thread]:
    """A subagent whose parent is gone is omitted, because nothing can continue it."""
    entries_by_thread: dict[tuple[str, str], list[SourceEntry]] = {}
    subagents_by_parent: dict[tuple[str, str], list[SourceEntry]] = {}
    for entry in sorted(entries, key=lambda entry: (entry.header.started_at, entry.source.modified_at)):
        runtime, header = entry.source.runtime, entry.header
        if header.parent_id is None:
            entries_by_thread.setdefault((runtime, header.thread_id), []).append(entry)
        else:
            subagents_by_parent.setdefault((runtime, header.parent_id), []).append(entry)

    for (runtime, thread_id), own_entries in entries_by_thread.items():
        subagents = subagents_by_parent.pop((runtime, thread_id), [])
        for subagent in subagents:  # The list grows as nested subagents are found.
            subagents.extend(subagents_by_parent.pop((runtime, subagent.header.thread_id), ()))
        directory = own_entries[-1].header.launch_directory.replace("\0", "")
        yield _build_thread(own_entries, [entry.source for entry in subagents], locate_directory(directory))


def _locate_directory(launch_directory: str) -> _Location:
    """A directory of another system, or none, stands for itself."""
    if not os.path.isabs(launch_directory):
        return _Location(launch_directory, launch_directory, launch_directory)
    workspace = find_workspace_root(launch_directory)
    return _Location(launch_directory, workspace, find_project_root(workspace))


def _build_thread(entries: Sequence[SourceEntry], subagent_sources: list[ThreadSource], location: _Location) -> Thread:
    first, last = entries[0].header, entries[-1]
    return Thread(
        runtime=last.source.runtime,
        id=first.thread_id,
        path=last.source.path,
        workspace=location.workspace,
        project=location.project,
        launch_directory=location.launch_directory,
        principal=first.principal,
        sources=[entry.source for entry in entries] + subagent_sources,
        history_offsets=[entry.header.history_offset for entry in entries],
        subagent_count=len(subagent_sources),
        subagent_bytes=sum(source.size_bytes for source in subagent_sources),
        started_at=first.started_at,
        updated_at=max(entry.source.modified_at for entry in entries),
        bookmark_key=last.header.bookmark_key,
        is_group=last.header.is_group,
        is_fork=first.is_fork,
    )
