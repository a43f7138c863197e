"""Read-only git queries."""

import os

TIMEOUT_SECONDS = 20
# A repository's own config must not make a query run a program or reach the network.
# A clone can contain a bare repository, config included, as ordinary files.
_SAFE_SETTINGS = ("core.fsmonitor=false", "log.showSignature=false", "safe.bareRepository=explicit")
_SAFE_OPTIONS = tuple(word for setting in (*_SAFE_SETTINGS, "core.quotePath=false") for word in ("-c", setting))
_SAFE_ENVIRONMENT = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}
# Git sets these for its hooks, where they would override `-C`.
_REPOSITORY_VARIABLES = frozenset({"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"})


def run_git(workspace: str, *arguments: str) -> str | None:
    """Return the output of `git arguments` in `workspace`, or None if git is missing, fails or times out."""
    import subprocess

    environment = {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES}
    try:
        process = subprocess.run(
            ["git", *_SAFE_OPTIONS, "-C", workspace, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=environment | _SAFE_ENVIRONMENT,
            timeout=TIMEOUT_SECONDS,
        )
    except OSError, subprocess.TimeoutExpired:
        return None
    return process.stdout.decode("utf-8", "replace") if process.returncode == 0 else None
