"""`threadkeeper model`: manage the local model."""

import sys

import click

from threadkeeper.cli.output import localize_text, print_text
from threadkeeper.core.formatting import Text, format_size
from threadkeeper.core.paths import get_model_directory
from threadkeeper.inference.model_files import BASE_REPOSITORY, DOWNLOAD_SIZE_BYTES, is_model_downloaded

_LOGGED_STEP_COUNT = 10


@click.group("model")
def command() -> None:
    """Manage the local model, which finds commitments and conflicting rules by meaning."""


@command.command("download")
def download_command() -> None:
    """Download the model (574 MB, once), or verify and repair it.

    An interrupted download resumes. HF_ENDPOINT selects a mirror of the Hugging Face hub, and THREADKEEPER_MODEL_DIR
    the directory, which can be copied to an offline machine.
    """
    run_download()


def offer_download() -> bool:
    """On a terminal, ask whether to download the missing model, and do it. Return whether the model is present."""
    if is_model_downloaded(get_model_directory()):
        return True
    question = localize_text(
        Text(
            "Finding commitments and conflicting rules needs a local model. "
            f"Download it now ({format_size(DOWNLOAD_SIZE_BYTES)}, once)?",
            f"按语义发现约定和冲突需要本地模型。现在下载吗（{format_size(DOWNLOAD_SIZE_BYTES)}，只需一次）？",
        )
    )
    if not (sys.stdin.isatty() and sys.stderr.isatty() and click.confirm(question, default=True, err=True)):
        return False
    run_download()
    return True


def run_download() -> None:
    """Download and prepare the model, with progress on stderr."""
    from threadkeeper.inference.download import download_model, get_endpoint

    model_directory = get_model_directory()
    if not is_model_downloaded(model_directory):
        size = format_size(DOWNLOAD_SIZE_BYTES)
        print_text(
            Text(
                f"Downloading {BASE_REPOSITORY} ({size}) from {get_endpoint()}",
                f"正在从 {get_endpoint()} 下载 {BASE_REPOSITORY}（{size}）",
            ),
            err=True,
        )
    if sys.stderr.isatty():
        from rich import progress
        from rich.console import Console

        columns = progress.BarColumn(), progress.DownloadColumn(), progress.TransferSpeedColumn()
        with progress.Progress(
            *columns, progress.TimeRemainingColumn(), console=Console(stderr=True), transient=True
        ) as bar:
            task_id = bar.add_task("", total=None)
            download_model(model_directory, lambda done, total: bar.update(task_id, completed=done, total=total))
    else:
        download_model(model_directory, _ProgressLog().update_progress)
    print_text(Text(f"The model is ready in {model_directory}", f"模型已就绪：{model_directory}"), err=True)


class _ProgressLog:
    """Prints one line for each tenth of the download, for output that is no terminal."""

    def __init__(self) -> None:
        self._step = 0

    def update_progress(self, received_bytes: int, total_bytes: int) -> None:
        if (step := _LOGGED_STEP_COUNT * received_bytes // total_bytes) > self._step:
            self._step = step
            received, total = format_size(received_bytes), format_size(total_bytes)
            print_text(Text(f"{received} of {total}", f"已下载 {received}，共 {total}"), err=True)
