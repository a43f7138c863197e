"""The `memory` subcommands that change nothing: `search`, `list`, `show` and `export`."""

import click
import msgspec

from threadkeeper.cli.memory.shared import convert_note_to_json, get_workspace
from threadkeeper.cli.output import localize_text, open_context, print_json, print_text
from threadkeeper.core.errors import StorageError
from threadkeeper.core.formatting import Text, format_count
from threadkeeper.core.notes import Note
from threadkeeper.memory.files import PROFILE, get_notes_path
from threadkeeper.memory.markup import format_date
from threadkeeper.memory.thresholds import CERTAIN_RELEVANCE
from threadkeeper.pipeline.context import Context
from threadkeeper.pipeline.memory.index import identify_viewer, list_projects
from threadkeeper.pipeline.memory.lookup import find_note, list_visible_notes

_CHINESE_NAMES = {
    "user": "用户",
    "assistant": "智能体",
    "note": "笔记",
    "retraction": "收回",
    "review": "待复查",
    "superseded": "已被取代",
}
"""The roles of sources and the states of notes."""
_add_json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
_add_all_option = click.option("--all", "include_all", is_flag=True, help="Include every workspace.")


@click.command("search")
@click.argument("words", metavar="QUERY", nargs=-1, required=True)
@click.option("--limit", "-n", type=click.IntRange(min=1), default=10, show_default=True, help="The most notes.")
@click.option("--budget", type=click.IntRange(min=10), help="The most tokens. Default: from the config, 400.")
@click.option("--no-model", is_flag=True, help="Use full-text search alone.")
@_add_all_option
@_add_json_option
def search_command(
    words: tuple[str, ...], limit: int, budget: int | None, no_model: bool, include_all: bool, as_json: bool
) -> None:
    """Find the current notes of this workspace and the profile, in any language.

    The order is by relevance, recency and importance.
    """
    from threadkeeper.pipeline.memory.retrieval import limit_to_budget, search_notes

    query = " ".join(words).encode(errors="replace").decode().strip()
    if not query:
        raise click.BadParameter("it is empty; `threadkeeper memory list` prints every note", param_hint="QUERY")
    with open_context(use_model=not no_model, is_read_only=True) as context:
        results = search_notes(context, None if include_all else get_workspace(), query, limit)
        _require_readable_notes(context, include_all=include_all)
        results = limit_to_budget(results, budget or context.config.budgets.retrieval_tokens)
        if as_json:
            notes = [
                convert_note_to_json(note) | {"relevance": relevance, "score": score}
                for note, relevance, score in results
            ]
            print_json({"notes": notes})
            return
        for result in results:
            _print_note(result.note)
        if results and context.inference and max(result.relevance for result in results) < CERTAIN_RELEVANCE:
            print_text(Text("These are only weak matches.", "这些笔记的相关度都不高。"), dim=True)
        if not results:
            print_text(
                Text(
                    "No relevant note. `threadkeeper memory consolidate` turns new messages into notes.",
                    "没有相关的笔记。`threadkeeper memory consolidate` 会把新消息整理成笔记。",
                )
            )
        if not (no_model or context.inference):
            print_text(
                Text(
                    "Full-text search only. To search by meaning: threadkeeper model download",
                    "目前只做全文搜索。要按语义搜索：threadkeeper model download",
                ),
                err=True,
                dim=True,
            )


def _require_readable_notes(context: Context, *, include_all: bool) -> None:
    """The index skips a damaged file, and a result without its notes would pass for complete."""
    projects = (*list_projects(context, None if include_all else get_workspace()), PROFILE)
    for message in context.skipped_inputs:
        if message.startswith(tuple(map(get_notes_path, projects))):
            context.skipped_inputs.remove(message)
            raise StorageError(message)


@click.command("list")
@click.option("--superseded", "show_superseded", is_flag=True, help="Include the superseded notes.")
@_add_all_option
@_add_json_option
def list_command(show_superseded: bool, include_all: bool, as_json: bool) -> None:
    """List the notes of this workspace and the profile. JSON includes the superseded ones."""
    with open_context(use_model=False, is_read_only=True) as context:
        projects = list_projects(context, None if include_all else get_workspace())
        notes_by_project = {project: list_visible_notes(context, project) for project in (*projects, PROFILE)}
    if as_json:
        profile = list(map(convert_note_to_json, notes_by_project.pop(PROFILE)))
        notes = [convert_note_to_json(note) for items in notes_by_project.values() for note in items]
        print_json({"notes": notes, "profile": profile})
        return
    for project, items in notes_by_project.items():
        shown = [note for note in items if show_superseded or note.state != "superseded"]
        if items:
            title = Text(f"Notes of {project}", f"{project} 的笔记") if project else Text("Profile", "画像")
            path = get_notes_path(project)
            print_text(Text(f"{title.en} ({path})", f"{title.zh}（{path}）"), bold=True)
        for note in shown:
            _print_note(note)
        if count := len(items) - len(shown):
            print_text(
                Text(
                    f"--superseded adds {format_count(count, 'note')}.",
                    f"另有 {count:,} 条已被取代的笔记，加 --superseded 查看。",
                ),
                dim=True,
            )
    if any(note.state == "review" for items in notes_by_project.values() for note in items):
        print_text(
            Text(
                "To end a review: threadkeeper memory edit ID --state active|superseded",
                "结束复查：threadkeeper memory edit ID --state active|superseded",
            ),
            dim=True,
        )
    if not any(notes_by_project.values()):
        print_text(
            Text(
                "No notes yet. `threadkeeper memory consolidate` creates them from your threads.",
                "还没有笔记。`threadkeeper memory consolidate` 会从你的线程里整理出来。",
            )
        )


@click.command("show")
@click.argument("note_id", metavar="ID")
@_add_json_option
def show_command(note_id: str, as_json: bool) -> None:
    """Print a note or a profile entry with its sources."""
    from threadkeeper.memory.audit import REASONS

    with open_context(use_model=False, is_read_only=True) as context:
        note = find_note(context, get_workspace(), note_id)
    if as_json:
        print_json(convert_note_to_json(note))
        return
    _print_note(note)
    if note.state != "active" and note.reason in REASONS:
        reason, other_id = REASONS[note.reason], note.replaced_by
        ending = Text(f": {other_id}", f"：{other_id}") if other_id else Text(".", "。")
        print_text(Text(f"Reason: {reason.en}{ending.en}", f"原因：{reason.zh}{ending.zh}"))
    print_text(
        Text(
            f"Principal: {note.principal}. File: {get_notes_path(note.project)}",
            f"用户：{note.principal}。文件：{get_notes_path(note.project)}",
        ),
        dim=True,
    )
    for source in note.sources:
        location = source.message_id if source.role == "note" else f"{source.path}:{source.line}"
        print_text(f"\n{format_date(source.timestamp)} {_localize_name(source.role)} {location}", dim=True)
        print_text(f"  {source.quote}")


@click.command("export")
@_add_all_option
def export_command(include_all: bool) -> None:
    """Print your verified lessons as JSON Lines, for fine-tuning.

    A lesson is verified if it is active, cites a message, and is certain, repeated or in your own wording.
    """
    from threadkeeper.memory.export import build_training_example, is_verified

    with open_context(use_model=False, is_read_only=True) as context:
        owners = context.config.owner_names if identify_viewer(context).is_owner else (context.viewer.principal,)
        projects = list_projects(context, None if include_all else get_workspace())
        notes = [note for project in projects for note in list_visible_notes(context, project)]
    examples = [build_training_example(note) for note in notes if is_verified(note, owners)]
    for example in examples:
        click.echo(msgspec.json.encode(example).decode())
    print_text(
        Text(
            f"Exported {len(examples):,} of {format_count(len(notes), 'note')}.",
            f"共 {len(notes):,} 条笔记，导出了 {len(examples):,} 条。",
        ),
        err=True,
        dim=True,
    )


def _localize_name(name: str) -> str:
    return localize_text(Text(name, _CHINESE_NAMES.get(name, name)))


def _print_note(note: Note) -> None:
    state = "" if note.state == "active" else f" ({_localize_name(note.state)})"
    print_text(f"{note.id}{state}  {note.text}", dim=note.state == "superseded")


COMMANDS = (search_command, list_command, show_command, export_command)
