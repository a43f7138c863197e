"""The `archive` commands."""

import functools
import itertools
import os

import click
import msgspec

from threadkeeper.actions.rotation.archive_step import plan_restore
from threadkeeper.cli.confirmation import add_confirmation_options, confirm_and_apply, recover_before_planning
from threadkeeper.cli.output import localize_text, open_context, print_json, print_text
from threadkeeper.core.errors import StorageError, ThreadkeeperError
from threadkeeper.core.formatting import Text, format_count, format_local_time, format_size
from threadkeeper.pipeline.context import Context
from threadkeeper.storage.archive_search import search_archive
from threadkeeper.storage.archives import Archive, get_archive_directory, list_archives


@click.group("archive")
def command() -> None:
    """List, search and restore the compressed copies of rotated threads."""


@command.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def list_command(as_json: bool) -> None:
    """List the archives with their sizes, newest first."""
    with open_context(is_read_only=True) as context:
        archives = _list_visible_archives(context)
    if as_json:
        print_json({"archives": list(map(_convert_archive, archives))})
        return
    for archive in archives:
        prefix = f"{archive.id}  {format_local_time(archive.created_at)}  {archive.runtime}  {archive.principal}"
        size, stored_size = format_size(archive.size_bytes), format_size(archive.stored_bytes)
        sizes = localize_text(Text(f"{size} in {stored_size}", f"{size}，压缩后 {stored_size}"))
        print_text(f"{prefix}  {sizes}  {archive.workspace}")
    stored_size = format_size(sum(archive.stored_bytes for archive in archives))
    total = Text(
        f"{format_count(len(archives), 'archive')}, {stored_size} in {get_archive_directory()}",
        f"共 {len(archives):,} 个归档，占 {stored_size}，位于 {get_archive_directory()}",
    )
    print_text(
        total
        if archives
        else Text("No archives. `threadkeeper rotate` creates one.", "还没有归档。`threadkeeper rotate` 会创建归档。")
    )


@command.command("search")
@click.argument("words", metavar="QUERY", nargs=-1, required=True)
@click.option("--thread", "reference", metavar="THREAD", help="Search only this thread and those it was rotated from.")
@click.option("--limit", "-n", type=click.IntRange(min=1), default=20, show_default=True, help="The number to print.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def search_command(words: tuple[str, ...], reference: str | None, limit: int, as_json: bool) -> None:
    """Print the redacted excerpts that contain the exact text QUERY, in any case."""
    if not (query := " ".join(words).strip()):
        raise click.UsageError("QUERY is empty")
    with open_context(is_read_only=True) as context:
        archives = [item for item in _list_visible_archives(context) if not context.config.is_excluded(item.workspace)]
        if reference:
            lineage = context.thread_records.get_lineage(_find_archive(archives, reference).thread_id)
            archives = [archive for archive in archives if archive.thread_id in lineage]
    # A thread's newest archive contains its older ones.
    newest = {archive.thread_id: archive for archive in reversed(archives)}
    found = (match for archive in archives if archive in newest.values() for match in search_archive(archive, query))
    matches = list(itertools.islice(found, limit + 1))
    if as_json:
        print_json({"matches": [match._asdict() for match in matches[:limit]], "has_more": len(matches) > limit})
        return
    for match in matches[:limit]:
        print_text(f"{match.path}:{match.line}", dim=True)
        print_text(f"  {match.quote}")
    if not matches:
        print_text(
            Text(
                f"No match in {format_count(len(newest), 'archived thread')}. Try a shorter query.",
                f"{len(newest):,} 个已归档的线程里都没有匹配的内容。请试试更短的关键词。",
            )
        )
    elif len(matches) > limit:
        print_text(
            Text(
                "There are more matches; raise --limit or use a longer query.",
                "还有更多匹配；请调高 --limit，或者使用更长的关键词。",
            ),
            dim=True,
        )


@command.command("restore")
@click.argument("reference", metavar="ARCHIVE")
@click.option("--to", "output_directory", metavar="DIR", type=click.Path(file_okay=False), help="Extract into DIR.")
@add_confirmation_options
def restore_command(reference: str, output_directory: str | None, dry_run: bool, yes: bool) -> None:
    """Put back the files that the runtime has deleted. No existing file is overwritten.

    ARCHIVE is an archive's ID or a thread's ID.
    """
    with open_context(is_read_only=dry_run) as context:
        recover_before_planning(context, dry_run=dry_run)
        archive = _find_archive(_list_visible_archives(context), reference)
        change_set = plan_restore(archive, output_directory and os.path.abspath(os.path.expanduser(output_directory)))
        confirm_and_apply(context, change_set, dry_run=dry_run, yes=yes)


def _list_visible_archives(context: Context) -> list[Archive]:
    """A damaged archive hides no other: the command prints its result, and then fails."""
    messages: list[str] = []
    archives = list_archives(messages)
    if messages:
        click.get_current_context().call_on_close(functools.partial(_raise_storage_error, messages))
    return [archive for archive in archives if context.viewer.can_read(archive.principal, archive.thread_id)]


def _raise_storage_error(messages: list[str]) -> None:
    raise StorageError("\n".join(messages))


def _find_archive(archives: list[Archive], reference: str) -> Archive:
    """Return the archive `reference`, or the newest one of the thread whose ID starts or ends with it."""
    matches = [archive for archive in archives if archive.id == reference] or [
        archive
        for archive in archives
        if archive.thread_id.startswith(reference) or archive.thread_id.endswith(reference)
    ]
    if len({archive.thread_id for archive in matches}) != 1:
        quantity = "more than one" if matches else "no"
        raise ThreadkeeperError(f"{reference!r} matches {quantity} archive; `threadkeeper archive list` shows the IDs")
    return matches[0]


def _convert_archive(archive: Archive) -> dict[str, object]:
    sizes = {"size_bytes": archive.size_bytes, "stored_bytes": archive.stored_bytes}
    return {**msgspec.structs.asdict(archive), **sizes, "path": str(get_archive_directory(archive.id))}
