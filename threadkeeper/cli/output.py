"""Terminal output that all commands share. Users' text is always displayed as text."""

import contextlib
import sys
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click
import msgspec

from threadkeeper.core.formatting import escape_control_characters, escape_json_control_characters
from threadkeeper.pipeline.context import Context, ProgressReporter
from threadkeeper.storage.recovery import contain_failure

if TYPE_CHECKING:
    from rich.progress import Progress

PROGRESS_DELAY_SECONDS = 0.5
MAX_SKIPPED_INPUTS_SHOWN = 5


def style_text(text: str, **style: Any) -> str:
    """Return `text` with its control characters escaped, in the given `click.style`."""
    escaped = escape_control_characters(text)
    return click.style(escaped, **style) if style else escaped


def style_line(text: str, **style: Any) -> str:
    """Like `style_text`, for text that must stay on its line although a path or an ID in it has a line break."""
    return style_text(text.replace("\n", "\\n"), **style)


def print_text(text: str = "", *, err: bool = False, **style: Any) -> None:
    click.echo(style_text(text, **style), err=err)


def print_json(value: object) -> None:
    click.echo(escape_json_control_characters(msgspec.json.format(msgspec.json.encode(value)).decode()))


class TerminalProgress(ProgressReporter):
    """A progress bar on stderr, which appears only if the work lasts."""

    def __init__(self) -> None:
        self._start_time = time.monotonic()
        self._bar: Progress | None = None

    def update_progress(self, description: str, completed: int, total: int) -> None:
        if time.monotonic() - self._start_time >= PROGRESS_DELAY_SECONDS:
            bar = self._bar or self._show_bar()
            bar.update(bar.task_ids[0], description=description, completed=completed, total=total)

    def close(self) -> None:
        if self._bar:
            self._bar.stop()
            self._bar = None
            self._start_time = time.monotonic()

    def _show_bar(self) -> Progress:
        from rich.console import Console
        from rich.progress import Progress

        self._bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
        self._bar.add_task("")
        self._bar.start()
        return self._bar


@contextlib.contextmanager
def open_context(*, use_model: bool = True) -> Iterator[Context]:
    """Yield a command's context, with a progress bar on a terminal. Report skipped inputs on stderr at the end."""
    progress = TerminalProgress()
    context = Context(use_model=use_model, progress=progress if sys.stderr.isatty() else None)
    try:
        yield context
    finally:
        progress.close()
        if "jobs" in vars(context):
            _start_worker(context)
        messages = list(dict.fromkeys(context.skipped_inputs))
        for message in messages[:MAX_SKIPPED_INPUTS_SHOWN]:
            print_text(f"Skipped: {message}", err=True, dim=True)
        if len(messages) > MAX_SKIPPED_INPUTS_SHOWN:
            print_text(
                f"Skipped {len(messages) - MAX_SKIPPED_INPUTS_SHOWN} more; `--json` lists all.", err=True, dim=True
            )


def _start_worker(context: Context) -> None:
    """The command's result stands even if this fails, and the next hook starts the worker then."""
    from threadkeeper.hook.spawn import spawn_worker

    try:
        if context.jobs.get_next_due_time() is not None:
            spawn_worker()
    except Exception as error:
        contain_failure("command", error)
