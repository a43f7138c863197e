"""Runs the `opencode` command, through which alone threadkeeper changes the database."""

import os
import subprocess
import tempfile
from pathlib import Path

from threadkeeper.core.directories import get_home_directory
from threadkeeper.core.errors import ThreadkeeperError
from threadkeeper.runtimes.shared.processes import find_command

TIMEOUT_SECONDS = 120
# The command loads no plugin and no setting of the repository, and downloads nothing.
_ENVIRONMENT = dict.fromkeys(
    (
        "OPENCODE_PURE",
        "OPENCODE_DISABLE_PROJECT_CONFIG",
        "OPENCODE_DISABLE_DEFAULT_PLUGINS",
        "OPENCODE_DISABLE_MODELS_FETCH",
        "OPENCODE_DISABLE_AUTOUPDATE",
    ),
    "1",
)


def find_executable() -> str:
    """A service's PATH lacks the directory of OpenCode's own installer."""
    if executable := find_command("opencode", os.path.join(get_home_directory(), ".opencode", "bin")):
        return executable
    raise ThreadkeeperError("rotation in OpenCode needs the `opencode` command; put it on PATH and try again")


def import_session(document: str, launch_directory: str) -> None:
    """Importing an existing session changes only its `time_updated`, to the current time."""
    with tempfile.TemporaryDirectory() as directory:
        (path := Path(directory, "session.json")).write_text(document, encoding="utf-8")
        _run_command(["import", str(path)], launch_directory)


def delete_session(session_id: str, launch_directory: str) -> None:
    _run_command(["session", "delete", session_id], launch_directory)


def _run_command(arguments: list[str], directory: str) -> None:
    try:
        result = subprocess.run(
            [find_executable(), *arguments],
            cwd=directory,
            env=os.environ | _ENVIRONMENT | {"PWD": directory},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=TIMEOUT_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise ThreadkeeperError(f"`opencode {arguments[0]}` failed ({error}); correct that and try again") from error
    if result.returncode:
        cause = " ".join((result.stderr or result.stdout).split())[-300:]
        raise ThreadkeeperError(f"`opencode {arguments[0]}` failed ({cause}); correct that and try again")
