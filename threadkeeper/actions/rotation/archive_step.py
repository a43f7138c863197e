"""The steps that archive a thread and restore its files."""

import hashlib
import os
import re
from pathlib import Path

from threadkeeper.actions.changes import ChangeSet
from threadkeeper.actions.steps import Step
from threadkeeper.core.atomic_files import open_atomic_writer, remove_temporary_file
from threadkeeper.core.errors import ConflictError, ThreadkeeperError
from threadkeeper.core.findings import compute_short_id
from threadkeeper.core.formatting import Text, format_count, format_size
from threadkeeper.core.threads import Thread
from threadkeeper.pipeline.context import Context
from threadkeeper.runtimes.registry import load_bookmark_module
from threadkeeper.storage import archives
from threadkeeper.storage.archives import Archive, ArchivedFile


class ArchiveStep(Step, kw_only=True):
    """`undo` keeps the archive, because the runtime may delete the original at any time."""

    thread: Thread
    is_kept: bool = False

    @property
    def archive_id(self) -> str:
        """The same content has the same ID, so rotating again after `undo` stores no second copy."""
        sources = [f"{source.key} {source.size_bytes}" for source in self.thread.sources]
        sources.append(str(self.thread.size_bytes + self.thread.subagent_bytes))
        return re.sub("[:/]", "-", f"{self.thread.id[-12:]}-{compute_short_id(self.thread.id, *sources)}")

    def describe(self) -> Text:
        count, size = self.thread.subagent_count, format_size(self.thread.size_bytes + self.thread.subagent_bytes)
        subagents = (
            Text(f" with {format_count(count, 'subagent')}", f"，含 {count} 个子智能体") if count else Text("", "")
        )
        directory = archives.get_archive_directory(self.archive_id)
        return Text(
            f"Archive {size}{subagents.en}, compressed, in {directory}. The original stays as it is.",
            f"把旧线程（{size}{subagents.zh}）压缩归档到 {directory}，原文件保持不变。",
        )

    def prepare_apply(self, context: Context) -> None:
        self.is_kept = archives.has_archive(self.archive_id)
        if not self.is_kept:
            members = load_bookmark_module(self.thread.runtime).list_archive_members(self.thread)
            archives.require_disk_space(archives.get_archive_directory(), sum(item.size_bytes for item in members))

    def apply(self, context: Context) -> None:
        if not self.is_kept:
            members = load_bookmark_module(self.thread.runtime).list_archive_members(self.thread)
            archives.create_archive(self.archive_id, self.thread, members)

    def prepare_revert(self, context: Context) -> None:
        self.is_kept = True

    def revert(self, context: Context) -> None:
        # After a kill, the runtime may have deleted the original, or the user may have moved on to the new thread.
        is_needed = (
            not os.path.exists(self.thread.path) or self.thread.id in context.thread_records.get_rotation_times()
        )
        if not self.is_kept and not (is_needed and archives.has_archive(self.archive_id)):
            archives.delete_archive(self.archive_id)


class RestoreStep(Step, kw_only=True):
    """Creates one missing file. It keeps its old modification time, so that it takes no bookmark."""

    archive: Archive
    file: ArchivedFile
    path: str

    def describe(self) -> Text:
        return Text(
            f"Create {self.path} ({format_size(self.file.size_bytes)})",
            f"创建 {self.path}（{format_size(self.file.size_bytes)}）",
        )

    def prepare_apply(self, context: Context) -> None:
        if os.path.lexists(self.path):
            raise ConflictError(f"{self.path} exists now and was left as it is; run the command again")
        archives.require_disk_space(Path(self.path).parent, self.archive.size_bytes)

    def apply(self, context: Context) -> None:
        with open_atomic_writer(self.path) as stream:
            stream.writelines(archives.read_archived_file(self.archive, self.file))
            stream.flush()
            os.utime(stream.name, (self.file.modified_at, self.file.modified_at))

    def describe_revert(self) -> Text:
        return Text(
            f"Remove {self.path}, unless it has changed. The archive keeps its content.",
            f"删除 {self.path}（如有变动则保留）。归档里仍有它的内容。",
        )

    def revert(self, context: Context) -> None:
        remove_temporary_file(self.path)
        if os.path.isfile(self.path) and archives.has_archive(self.archive.id):
            with open(self.path, "rb") as stream:
                is_unchanged = hashlib.file_digest(stream, "sha256").hexdigest() == self.file.sha256
            if is_unchanged:
                os.unlink(self.path)


def plan_restore(archive: Archive, output_directory: str | None) -> ChangeSet:
    """Restore the missing files of `archive` to their original paths, or below `output_directory`."""
    paths = {
        file: os.path.join(output_directory, *file.name.split("/")) if output_directory else file.original_path
        for file in archive.files
    }
    steps: list[Step] = [
        RestoreStep(archive=archive, file=file, path=path)
        for file, path in paths.items()
        if path and not os.path.lexists(path)
    ]
    if not steps:
        cause = "its files still exist" if all(paths.values()) else "it holds rows of the runtime's database"
        raise ThreadkeeperError(f"nothing to restore from {archive.id}: {cause}. --to DIR extracts a copy elsewhere")
    return ChangeSet(
        summary=Text(f"Restore archive {archive.id}", f"恢复归档 {archive.id}"),
        workspace=archive.workspace,
        steps=steps,
    )
