"""Terminal output that all commands share. Users' text is always displayed as text."""

import contextlib
import os
import sys
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click
import msgspec

from threadkeeper.core.errors import ThreadkeeperError
from threadkeeper.core.formatting import Text, escape_control_characters, escape_json_control_characters
from threadkeeper.pipeline.context import Context, ProgressReporter
from threadkeeper.storage.read_only import tolerate_read_only_storage
from threadkeeper.storage.recovery import contain_failure

if TYPE_CHECKING:
    from rich.progress import Progress

PROGRESS_DELAY_SECONDS = 0.5
MAX_SKIPPED_INPUTS_SHOWN = 5


def get_language() -> str:
    """Return `en` or `zh`. The user's config decides, else the locale."""
    with contextlib.suppress(ThreadkeeperError):  # `uninstall` and `model download` work with an invalid config.
        if (language := click.get_current_context().ensure_object(Context).config.language) != "auto":
            return language
    return "zh" if (os.environ.get("LC_ALL") or os.environ.get("LANG", "")).startswith("zh") else "en"


def localize_text(text: str | Text) -> str:
    return text if isinstance(text, str) else text.get_translation(get_language())


def style_text(text: str | Text, **style: Any) -> str:
    """Return `text` with its control characters escaped, in the given `click.style`."""
    escaped = escape_control_characters(localize_text(text))
    return click.style(escaped, **style) if style else escaped


def style_line(text: str | Text, **style: Any) -> str:
    """Like `style_text`, for text that must stay on its line although a path or an ID in it has a line break."""
    return style_text(localize_text(text).replace("\n", "\\n"), **style)


def print_text(text: str | Text = "", *, err: bool = False, **style: Any) -> None:
    click.echo(style_text(text, **style), err=err)


def print_json(value: object) -> None:
    click.echo(escape_json_control_characters(msgspec.json.format(msgspec.json.encode(value)).decode()))


class TerminalProgress(ProgressReporter):
    """A progress bar on stderr, which appears only if the work lasts."""

    def __init__(self) -> None:
        self._start_time = time.monotonic()
        self._bar: Progress | None = None

    def update_progress(self, description: Text, completed: int, total: int) -> None:
        if time.monotonic() - self._start_time >= PROGRESS_DELAY_SECONDS:
            bar = self._bar or self._show_bar()
            bar.update(bar.task_ids[0], description=localize_text(description), completed=completed, total=total)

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
def open_context(*, use_model: bool = True, is_read_only: bool = False) -> Iterator[Context]:
    """Yield a command's context, with a progress bar on a terminal. Report skipped inputs on stderr at the end.

    A command that `is_read_only` changes nothing on request, and so also runs if it cannot store what it computes.
    """
    progress = TerminalProgress()
    context = Context(use_model=use_model, progress=progress if sys.stderr.isatty() else None)
    click.get_current_context().obj = context  # `get_language` shares its parsed config.
    try:
        with tolerate_read_only_storage() if is_read_only else contextlib.nullcontext():
            yield context
    finally:
        progress.close()
        if "jobs" in vars(context):
            _start_worker(context)
        messages = list(dict.fromkeys(context.skipped_inputs))
        for message in messages[:MAX_SKIPPED_INPUTS_SHOWN]:
            print_text(Text(f"Skipped: {message}", f"已跳过：{message}"), err=True, dim=True)
        if (count := len(messages) - MAX_SKIPPED_INPUTS_SHOWN) > 0:
            print_text(
                Text(f"Skipped {count} more; `--json` lists all.", f"另有 {count} 项已跳过，`--json` 会列出全部。"),
                err=True,
                dim=True,
            )


def _start_worker(context: Context) -> None:
    """The command's result stands even if this fails, and the next hook starts the worker then."""
    from threadkeeper.hook.spawn import spawn_worker

    try:
        if context.jobs.get_next_due_time() is not None:
            spawn_worker()
    except Exception as error:
        contain_failure("command", error)
