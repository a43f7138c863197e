"""Maps a directory to its workspace and project without running git. Hooks import this module."""

import os

from threadkeeper.core.network_paths import is_remote_path

WORKSPACE_CONFIG_NAME = ".threadkeeper.yaml"


def find_workspace_root(directory: str) -> str:
    """Return the git working tree that contains `directory`, else `directory`, with symlinks resolved.

    Inside a working tree, a subdirectory with its own `.threadkeeper.yaml` is a workspace too.
    """
    current = os.path.realpath(directory)
    git_root = find_git_root(current) or current
    while current != git_root and not os.path.lexists(os.path.join(current, WORKSPACE_CONFIG_NAME)):
        current = os.path.dirname(current)
    return current


def find_git_root(directory: str) -> str | None:
    """Return the git working tree that contains the absolute path `directory`."""
    while not os.path.exists(os.path.join(directory, ".git")):
        parent = os.path.dirname(directory)
        if parent == directory:
            return None
        directory = parent
    return directory


def find_git_directory(workspace: str) -> str | None:
    """Return the git directory that all worktrees of `workspace` share, or None outside a repository."""
    git_path = os.path.join(workspace, ".git")
    if os.path.isdir(git_path):
        return git_path
    git_directory = _follow_pointer_file(git_path)
    shared_directory = git_directory and _follow_pointer_file(os.path.join(git_directory, "commondir"))
    # An unpacked archive can hold pointer files, which must not make another directory its project.
    if git_directory and shared_directory and os.path.dirname(os.path.dirname(git_directory)) == shared_directory:
        return shared_directory
    return git_directory


def find_project_root(workspace: str) -> str:
    """Return the main worktree of `workspace`: the key under which worktrees share commitments and notes."""
    git_directory = find_git_directory(workspace)
    # A submodule is its own project.
    if git_directory is None or git_directory == _follow_pointer_file(os.path.join(workspace, ".git")):
        return workspace
    # A bare repository has no main worktree.
    return os.path.dirname(git_directory) if os.path.basename(git_directory) == ".git" else git_directory


def read_head_signature(workspace: str) -> str | None:
    """Return a string that changes whenever HEAD names another commit, or None outside a repository."""
    from threadkeeper.core.file_signatures import get_file_signature

    shared_directory = find_git_directory(workspace)
    if shared_directory is None:
        return None
    own_directory = _follow_pointer_file(os.path.join(workspace, ".git")) or shared_directory
    paths = [os.path.join(directory, "reftable", "tables.list") for directory in (own_directory, shared_directory)]
    paths += [head_path := os.path.join(own_directory, "HEAD"), os.path.join(shared_directory, "packed-refs")]
    try:
        with open(head_path, "rb") as stream:
            paths.append(os.path.join(shared_directory, os.fsdecode(stream.readline(4096).split()[-1])))
        return " ".join(map(get_file_signature, paths))
    except OSError, IndexError, ValueError:
        return None


def _follow_pointer_file(path: str) -> str | None:
    try:
        with open(path, "rb") as stream:
            target = os.fsdecode(stream.readline(4096).strip().removeprefix(b"gitdir: "))
        directory = os.path.dirname(path)
        target = os.path.join(directory, target)
        return None if is_remote_path(target, (directory,)) else os.path.realpath(target)
    except OSError, ValueError:
        return None
