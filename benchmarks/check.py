"""Times `check` on one workspace with 500 MB of real threads and 300 lines of rules.

python -m benchmarks.check DIRECTORY

DIRECTORY is a scratch home with Claude Code threads. They are copied, and moved into one workspace.
It needs THREADKEEPER_MODEL_DIR, and a POSIX system.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click

from benchmarks import scoring
from benchmarks.threads import LAUNCH_SCRIPT, MEGABYTE, parse_launch_output
from threadkeeper.storage.worker_lock import acquire_worker_lock

CHECK = [sys.executable, "-c", "from threadkeeper.cli.main import main; main()", "check"]
RULE_COUNT = 300
_DIRECTORY_FIELD_PATTERN = re.compile(rb'"cwd":"[^"]*"')


def build_rules() -> str:
    """Return `RULE_COUNT` distinct list items of the written cases' instruction files."""
    cases = scoring.load_cases(scoring.DATA_DIRECTORY / "commitments.jsonl")
    lines = (line for case in cases for text in case["files"].values() for line in text.splitlines())
    return "".join(f"{line}\n" for line in [line for line in dict.fromkeys(lines) if line[:2] == "- "][:RULE_COUNT])


def copy_threads(source_directory: Path, home: Path, workspace: Path, size_bytes: int) -> None:
    output_directory = home / ".claude" / "projects" / workspace.name
    output_directory.mkdir(parents=True)
    field = f'"cwd":{json.dumps(str(workspace))}'.encode()
    paths = sorted(source_directory.glob(".claude/projects/*/*.jsonl"), key=lambda path: path.name)
    for path in paths:
        content = _DIRECTORY_FIELD_PATTERN.sub(lambda _: field, path.read_bytes())
        size_bytes -= (output_directory / path.name).write_bytes(content)
        if size_bytes <= 0:
            return
    raise click.ClickException(f"{source_directory} has too few threads. Add threads, or lower --megabytes.")


def measure_check(label: str, workspace: Path, *options: str) -> None:
    started_at = time.monotonic()
    launcher = [sys.executable, "-IS", "-c", LAUNCH_SCRIPT, *CHECK, *options]
    process = subprocess.run(launcher, cwd=workspace, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8")
    exit_code, usage = parse_launch_output(process.stdout)
    if exit_code not in (0, 1, 3):
        raise click.ClickException(f"check failed: {process.stderr}")
    state = "continues in the background" if "background" in process.stderr else "complete"
    click.echo(f"{label:<16}{time.monotonic() - started_at:7.2f} s wall, CPU {usage}, {state}")


@click.command(help=__doc__)
@click.argument("source_directory", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--megabytes", default=500, show_default=True, help="The size of the threads.")
def main(source_directory: Path, megabytes: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        home = Path(name).resolve()
        workspace = scoring.create_workspace(home, "shop", {"CLAUDE.md": build_rules()})
        copy_threads(source_directory, home, workspace, megabytes * MEGABYTE)
        environment = scoring.build_environment(home)
        os.environ.clear()
        os.environ.update(environment)
        # While this process holds the lock, `check` starts no worker, and `--wait` does the worker's part.
        acquire_worker_lock()
        measure_check("first check", workspace)
        measure_check("check --wait", workspace, "--wait")
        for _ in range(3):
            measure_check("nothing new", workspace)


if __name__ == "__main__":
    main()
