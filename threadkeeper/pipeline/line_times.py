"""Asks git when the lines of a file were written."""

import re

from threadkeeper.core.git import run_git

_BLAME_ENTRY = r"(?m)^committer-time (\d+)\n(?:[^\t].*\n)*\t(.*)"


def read_line_times(workspace: str, path: str) -> dict[str, float]:
    """Map the stripped text of each line of `path` at HEAD to its commit time. Empty if the file is not tracked.

    It reads commits only: a query on the working tree could run the repository's filter programs.
    """
    output = run_git(workspace, "blame", "--line-porcelain", "-w", "--no-textconv", "HEAD", "--", path)
    return {line.lstrip("\ufeff").strip(): float(time) for time, line in re.findall(_BLAME_ENTRY, output or "")}
