"""Private, compressed copies of rotated threads. An archive is a directory with a manifest and one file per member."""

import hashlib
import os
import shutil
import time
from collections.abc import Iterator, Sequence
from compression import zstd
from pathlib import Path

import msgspec
from msgspec import Struct

from threadkeeper.core.atomic_files import open_atomic_writer, write_file_atomically
from threadkeeper.core.directories import create_private_directory
from threadkeeper.core.errors import DamagedDataError, StorageError, ThreadkeeperError
from threadkeeper.core.formatting import format_size
from threadkeeper.core.paths import get_data_path
from threadkeeper.core.rotation import ArchiveMember
from threadkeeper.core.threads import Thread
from threadkeeper.core.units import BYTES_PER_MEGABYTE

MANIFEST_NAME = "manifest.json"
FORMAT_VERSION = 1
CHUNK_BYTES = 1024 * 1024
RESERVED_BYTES = 10 * BYTES_PER_MEGABYTE
"""Disk space that must remain for the journal and the new thread."""
# Transcripts repeat images and prompts megabytes apart, which only long-distance matching finds.
_COMPRESSION_OPTIONS: dict[int, int] = {
    zstd.CompressionParameter.compression_level: 1,
    zstd.CompressionParameter.window_log: 23,
    zstd.CompressionParameter.enable_long_distance_matching: 1,
}


class ArchivedFile(Struct, frozen=True, kw_only=True):
    name: str
    stored_name: str
    size_bytes: int
    stored_bytes: int
    sha256: str
    original_path: str | None
    modified_at: float


class _VersionedManifest(Struct, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION


class Archive(_VersionedManifest, frozen=True, kw_only=True):
    id: str
    runtime: str
    thread_id: str
    workspace: str
    principal: str
    created_at: float
    files: tuple[ArchivedFile, ...]

    @property
    def size_bytes(self) -> int:
        return sum(file.size_bytes for file in self.files)

    @property
    def stored_bytes(self) -> int:
        return sum(file.stored_bytes for file in self.files)


def get_archive_directory(*parts: str) -> Path:
    return get_data_path("archives", *parts)


def has_archive(archive_id: str) -> bool:
    """The manifest is written last, so an archive that has one is complete and verified."""
    return get_archive_directory(archive_id, MANIFEST_NAME).exists()


def require_disk_space(directory: Path, size_bytes: int) -> None:
    existing_directory = next(path for path in (directory, *directory.parents) if path.exists())
    required_bytes, free_bytes = size_bytes + RESERVED_BYTES, shutil.disk_usage(existing_directory).free
    if free_bytes < required_bytes:
        raise ThreadkeeperError(
            f"{directory} needs up to {format_size(required_bytes)}, and its disk has {format_size(free_bytes)} free. "
            "Nothing was changed. Free some disk space and try again."
        )


def create_archive(archive_id: str, thread: Thread, members: Sequence[ArchiveMember]) -> Archive:
    """Compress `members` and verify them by reading them back. After a failure, call `delete_archive`."""
    directory = get_archive_directory(archive_id)
    create_private_directory(directory)
    archive = Archive(
        id=archive_id,
        runtime=thread.runtime,
        thread_id=thread.id,
        workspace=thread.workspace,
        principal=thread.principal,
        created_at=time.time(),
        files=tuple(_compress_member(member, directory / f"{index}.zst") for index, member in enumerate(members)),
    )
    verify_content(archive)
    write_file_atomically(str(directory / MANIFEST_NAME), msgspec.json.format(msgspec.json.encode(archive)))
    return archive


def delete_archive(archive_id: str) -> None:
    get_archive_directory(archive_id, MANIFEST_NAME).unlink(missing_ok=True)
    shutil.rmtree(get_archive_directory(archive_id), ignore_errors=True)


def list_archives(skipped_inputs: list[str]) -> list[Archive]:
    """Return the archives, newest first. A damaged or newer manifest adds a message to `skipped_inputs`."""
    archives = []
    for path in get_archive_directory().glob(f"*/{MANIFEST_NAME}"):
        try:
            archives.append(_read_manifest(path))
        except StorageError as error:
            skipped_inputs.append(str(error))
    return sorted(archives, key=lambda archive: -archive.created_at)


def verify_content(archive: Archive) -> None:
    for file in archive.files:
        for _ in read_archived_file(archive, file):
            pass


def verify_sizes(archive: Archive) -> None:
    for file in archive.files:
        path = get_archive_directory(archive.id, file.stored_name)
        if not path.is_file() or path.stat().st_size != file.stored_bytes:
            raise DamagedDataError(path, "it is missing or truncated")


def read_archived_file(archive: Archive, file: ArchivedFile) -> Iterator[bytes]:
    """Yield the content of `file` in chunks. Raise StorageError, at the latest after the last one, if it is damaged."""
    path = get_archive_directory(archive.id, file.stored_name)
    digest = hashlib.sha256()
    try:
        with zstd.open(path) as stream:
            while chunk := stream.read(CHUNK_BYTES):
                digest.update(chunk)
                yield chunk
    except (zstd.ZstdError, EOFError, FileNotFoundError) as error:
        raise DamagedDataError(path, error) from error
    if digest.hexdigest() != file.sha256:
        raise DamagedDataError(path, "it does not match its checksum")


def _read_manifest(path: Path) -> Archive:
    try:
        content = path.read_bytes()
        if (version := msgspec.json.decode(content, type=_VersionedManifest).format_version) > FORMAT_VERSION:
            raise StorageError(
                f"{path} has format version {version}, and this release reads up to {FORMAT_VERSION}. "
                "Upgrade threadkeeper."
            )
        return msgspec.json.decode(content, type=Archive)
    except (OSError, msgspec.DecodeError, UnicodeDecodeError) as error:
        raise DamagedDataError(path, f"{error}; `zstd -d` can still extract the files beside it") from error


def _compress_member(member: ArchiveMember, path: Path) -> ArchivedFile:
    compressor, digest, size_bytes = zstd.ZstdCompressor(options=_COMPRESSION_OPTIONS), hashlib.sha256(), 0
    with open_atomic_writer(str(path)) as stream:
        for chunk in member.read_chunks():
            digest.update(chunk)
            size_bytes += len(chunk)
            stream.write(compressor.compress(chunk))
        stream.write(compressor.flush())
    return ArchivedFile(
        name=member.name,
        stored_name=path.name,
        size_bytes=size_bytes,
        stored_bytes=path.stat().st_size,
        sha256=digest.hexdigest(),
        original_path=member.original_path,
        modified_at=os.path.getmtime(member.original_path) if member.original_path else time.time(),
    )
