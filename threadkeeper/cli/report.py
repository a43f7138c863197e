"""The `report` command."""

from pathlib import Path

import click

from threadkeeper.cli.check import select_workspaces
from threadkeeper.cli.output import get_language, open_context, print_text
from threadkeeper.core.atomic_files import write_file_atomically
from threadkeeper.core.errors import ThreadkeeperError
from threadkeeper.core.paths import get_report_path


@click.command("report")
@click.argument("directory", metavar="[DIR]", required=False, type=click.Path(exists=True, file_okay=False))
@click.option("--all", "report_all", is_flag=True, help="Cover every workspace that has a thread.")
@click.option(
    "--output",
    "-o",
    "output_path",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Where to write it. The default is outside the repository, because it quotes your conversations.",
)
@click.option("--no-model", is_flag=True, help="Skip the detectors that need the local model.")
@click.option("--open", "open_browser", is_flag=True, help="Open it in the browser.")
def command(
    directory: str | None, report_all: bool, output_path: Path | None, no_model: bool, open_browser: bool
) -> None:
    """Write one offline HTML page with thread growth, findings and memory, and print its path."""
    from threadkeeper.report.content import collect_content
    from threadkeeper.report.page import SIGNATURE, render_page

    path = (output_path or get_report_path()).absolute()
    if path.exists() and (not path.is_file() or not SIGNATURE.encode().startswith(_read_start(path, len(SIGNATURE)))):
        raise ThreadkeeperError(f"{path} exists and is not a threadkeeper report; choose another --output")
    with open_context(use_model=not no_model, is_read_only=True) as context:
        workspaces = select_workspaces(context, (directory,) if directory else (), include_all=report_all)
        page = render_page(collect_content(context, workspaces), get_language())
    write_file_atomically(str(path), page.encode())
    print_text(str(path))
    if open_browser:
        click.launch(path.as_uri())


def _read_start(path: Path, size_bytes: int) -> bytes:
    with path.open("rb") as stream:
        return stream.read(size_bytes)
