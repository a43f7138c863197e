"""Reads what a handoff quotes from the index. No transcript is loaded."""

from collections.abc import Sequence

from threadkeeper.actions.rotation.handoff import HandoffContent
from threadkeeper.actions.rotation.lessons import can_inherit_words
from threadkeeper.core.formatting import is_chinese_text
from threadkeeper.core.paths import shorten_path
from threadkeeper.core.replies import parse_reply
from threadkeeper.core.threads import Exchange, Thread
from threadkeeper.inference.adjudication.adjudicator import Adjudicator
from threadkeeper.pipeline.context import Context

MAX_PATHS = 20
MAX_EXCERPT_LENGTH = 12_000
SUMMARY_TOKENS = 400


def read_handoff_content(context: Context, thread: Thread, lineage: Sequence[Thread]) -> HandoffContent:
    """Return everything except the lessons. `lineage` is `thread` and its predecessors, newest first."""
    latest: Exchange | None = None
    is_shared = False
    for _, exchange in context.index.read_exchanges(lineage):
        if not can_inherit_words(context, thread, exchange.principal):
            is_shared = True
        elif latest is None and parse_reply(exchange.request.text) is None:
            latest = exchange
    content = HandoffContent(thread_id=thread.id)
    if latest:
        content.request = latest.request.text
        content.reply = latest.replies[-1].text if latest.replies else ""
    language = context.config.language
    content.language = ("zh" if is_chinese_text(content.request) else "en") if language == "auto" else language
    # A summary, a task list and file names mix the words of everyone in the thread.
    if not is_shared:
        index = context.index
        if summary := next(filter(None, map(index.get_last_summary, lineage)), None):
            content.summary = summary.text
        if tasks := next(filter(None, map(index.get_task_list, lineage)), None):
            content.open_tasks, content.done_tasks = tasks.open, tasks.done
        paths = dict.fromkeys(path for member in lineage for path in index.get_written_paths(member))
        content.paths = [shorten_path(path, thread.workspace) for path in list(paths)[:MAX_PATHS]]
        if context.adjudicator and latest and thread.is_trusted:
            content.summary = _summarize_progress(context.adjudicator, content) or content.summary
    return content


def _summarize_progress(adjudicator: Adjudicator, content: HandoffContent) -> str | None:
    """Return a summary that fits the handoff whole, which the runtime's own summary seldom does."""
    sections = {"Earlier summary": content.summary, "Latest request": content.request, "Last reply": content.reply}
    excerpts = "\n\n".join(f"{label}:\n{text[:MAX_EXCERPT_LENGTH]}" for label, text in sections.items() if text)
    return adjudicator.summarize_progress(excerpts, SUMMARY_TOKENS)
