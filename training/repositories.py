"""Clone public repositories and read files from them.

A clones directory holds a git directory at `OWNER+NAME/*/` for each repository.
"""

import os
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

GITHUB_URL = "https://github.com"


def find_git_directories(clones_directory: Path, repo: str) -> list[Path]:
    """Return the git directories of `repo` ("OWNER/NAME"), or an empty list if it is not cloned."""
    return sorted(head.parent for head in _get_clone_directory(clones_directory, repo).glob("*/HEAD"))


def read_repository_file(clones_directory: Path, repo: str, commit: str, path: str) -> str:
    """Return the text of `path` at `commit`, with CRLF converted to LF.

    Raises FileNotFoundError if `repo` is not cloned, or if its clone lacks the file.
    """
    for git_directory in find_git_directories(clones_directory, repo):
        command = ["git", f"--git-dir={git_directory}", "cat-file", "blob", f"{commit}:{path}"]
        result = subprocess.run(command, capture_output=True, check=False)
        if result.returncode == 0:
            return result.stdout.decode("utf-8", errors="replace").replace("\r\n", "\n")
    raise FileNotFoundError(f"no clone of {repo} in {clones_directory} has {commit}:{path}; clone the repository")


def clone_repositories(repos: Iterable[str], clones_directory: Path, base_url: str = GITHUB_URL) -> list[str]:
    """Make a bare clone of each repository that has none, and return the names of those that failed.

    An interrupted or failed clone leaves no git directory, so the next call retries it.
    """
    clones_directory.mkdir(parents=True, exist_ok=True)
    missing_repos = [repo for repo in sorted(set(repos)) if not find_git_directories(clones_directory, repo)]
    return [repo for repo in missing_repos if not _clone_repository(repo, clones_directory, base_url)]


def _clone_repository(repo: str, clones_directory: Path, base_url: str) -> bool:
    # GitHub answers a request for a deleted repository with an authentication challenge.
    environment = os.environ | {"GIT_TERMINAL_PROMPT": "0"}
    with tempfile.TemporaryDirectory(dir=clones_directory) as temporary_directory:
        git_directory = Path(temporary_directory, "clone", "repo")
        command = ["git", "clone", "--bare", "--quiet", "--", f"{base_url}/{repo}", str(git_directory)]
        if subprocess.run(command, env=environment, check=False).returncode != 0:
            return False
        git_directory.parent.rename(_get_clone_directory(clones_directory, repo))
    return True


def _get_clone_directory(clones_directory: Path, repo: str) -> Path:
    return clones_directory / repo.replace("/", "+")
