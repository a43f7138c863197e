"""The file generation, before 2026.8: `sessions.json` beside one JSON Lines file per session."""

import functools
import itertools
import os
import re
from collections.abc import Iterator

import msgspec

from threadkeeper.core.errors import UnreadableFileError
from threadkeeper.core.file_signatures import get_file_signature
from threadkeeper.core.text_files import read_file_bytes
from threadkeeper.core.threads import ThreadHeader, ThreadSource, ThreadStatistics
from threadkeeper.runtimes.openclaw.sessions import HEADER_RECORD_COUNT, RUNTIME, Session, build_header, decode_session
from threadkeeper.runtimes.shared.transcripts.entries import ENTRY_DECODER
from threadkeeper.runtimes.shared.transcripts.entry_statistics import scan_entry_file
from threadkeeper.runtimes.shared.transcripts.jsonl import build_file_source, decode_record, read_first_records

STORE_NAME = "sessions.json"
MAX_STORE_BYTES = 256 * 1024 * 1024
# A reset renames the file. Trajectories and checkpoints have one more dot before the extension.
_TRANSCRIPT_NAME = re.compile(r"(?P<id>[^.]+?)(?:-topic-[^.]+)?\.jsonl(?P<reset>\.reset\..+)?")
_STORE_DECODER = msgspec.json.Decoder(dict[str, msgspec.Raw])


def list_file_sources(directory: str, migrated_ids: set[str]) -> Iterator[ThreadSource]:
    """The signature includes the session key, because moving the bookmark changes the header and the statistics."""
    for name in os.listdir(directory) if os.path.isdir(directory) else ():
        match = _TRANSCRIPT_NAME.fullmatch(name)
        if not match or match["id"] in migrated_ids:
            continue
        if source := build_file_source(RUNTIME, os.path.join(directory, name)):
            yield msgspec.structs.replace(source, signature=f"{source.signature}:{find_session(source.path)[0]}")


def read_sessions(directory: str) -> dict[str, Session]:
    """Return the sessions by key. Raise UnreadableFileError if `sessions.json` does not parse."""
    path = os.path.join(directory, STORE_NAME)
    return _read_store(path, get_file_signature(path))[0]


def find_session(transcript_path: str) -> tuple[str | None, Session]:
    """Return the key and the session that continue `transcript_path`, or None and an empty session."""
    directory, name = os.path.split(transcript_path)
    path = os.path.join(directory, STORE_NAME)
    try:
        sessions, keys_by_name = _read_store(path, get_file_signature(path))
    except UnreadableFileError:
        return None, Session()  # The transcript is still readable, with the unknown principal.
    key = keys_by_name.get(name)
    return key, sessions[key] if key else Session()


def read_file_header(source: ThreadSource) -> ThreadHeader | None:
    entries = list(itertools.islice(read_first_records(source.path, ENTRY_DECODER), HEADER_RECORD_COUNT))
    key, session = find_session(source.path)
    parent = read_sessions(os.path.dirname(source.path)).get(session.spawned_by) if session.spawned_by else None
    thread_id = session.session_id or (entries[0].id if entries else "")
    header = build_header(thread_id, entries, key, session, parent.session_id if parent else None)
    # After `undo` by hand, the renamed file and its copy have one ID.
    is_copy = ".jsonl.reset." in source.path and os.path.exists(source.path.rpartition(".reset.")[0])
    return None if is_copy else header


def read_file_statistics(source: ThreadSource, previous: ThreadStatistics | None) -> ThreadStatistics:
    statistics = scan_entry_file(source.path, previous)
    key, session = find_session(source.path)
    statistics.compaction_threshold = session.compaction_threshold
    has_store = os.path.exists(os.path.join(os.path.dirname(source.path), STORE_NAME))
    statistics.is_superseded = ".jsonl.reset." in source.path or (
        key is None and has_store and bool(read_sessions(os.path.dirname(source.path)))
    )
    return statistics


@functools.lru_cache(maxsize=8)
def _read_store(path: str, _signature: str) -> tuple[dict[str, Session], dict[str, str]]:
    """Return the sessions by key, and the keys by the name of their transcript."""
    entries = decode_record(_STORE_DECODER, read_file_bytes(path, MAX_STORE_BYTES) or b"{}")
    if entries is None:
        raise UnreadableFileError(path, "not a JSON object; run `openclaw doctor`")
    sessions = {key: decode_session(entry) for key, entry in entries.items()}
    names = {
        re.split(r"[/\\]", item.session_file or f"{item.session_id}.jsonl")[-1]: key for key, item in sessions.items()
    }
    return sessions, names
