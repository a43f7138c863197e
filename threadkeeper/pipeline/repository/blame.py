"""Asks git which commit wrote each line of a file."""

import re
from typing import NamedTuple

from threadkeeper.core.git import run_git

_BLAME_ENTRY = (
    r"(?m)^([0-9a-f]{40,64}) .*\n(?:[^\t].*\n)*?author-time (\d+)\n(?:[^\t].*\n)*?committer-time (\d+)\n"
    r"(?:[^\t].*\n)*\t(.*)"
)


class LineCommit(NamedTuple):
    id: str
    authored_at: float
    committed_at: float


def read_line_commits(workspace: str, path: str) -> dict[str, LineCommit]:
    """Map the stripped text of each non-blank line of `path` at HEAD to its commit. Empty if `path` is not tracked.

    It reads commits only: a query on the working tree could run the repository's filter programs.
    """
    output = run_git(workspace, "blame", "--line-porcelain", "-w", "--no-textconv", "HEAD", "--", path)
    return {
        text: LineCommit(commit_id, float(authored_at), float(committed_at))
        for commit_id, authored_at, committed_at, git_line in re.findall(_BLAME_ENTRY, output or "")
        for line in git_line.split("\r")  # Git does not take a lone CR for a line ending.
        if (text := line.lstrip("\ufeff").strip())
    }
