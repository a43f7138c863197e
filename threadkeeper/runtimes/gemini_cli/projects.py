"""Gemini CLI's project directories. Each belongs to one launch directory, which its marker file names."""

import contextlib
import hashlib
import itertools
import json
import os
import re
from pathlib import Path

from threadkeeper.core.atomic_files import write_file_atomically
from threadkeeper.runtimes.gemini_cli.locations import get_project_registry_path, get_projects_directory

MARKER_NAME = ".project_root"


def read_launch_directory(transcript_path: str) -> str:
    """Return an empty string for a transcript outside the project directories, or of an unknown directory."""
    chats_directory = next((parent for parent in Path(transcript_path).parents[:2] if parent.name == "chats"), None)
    if chats_directory is None:
        return ""
    if launch_directory := _read_marker(chats_directory.parent):
        return launch_directory
    name = chats_directory.parent.name
    # Earlier versions name the project directory by the hash and write no marker.
    return next((path for path, slug in _read_registry() if name in (slug, compute_project_hash(path))), "")


def find_project_directory(launch_directory: str) -> Path | None:
    """Return None if Gemini CLI has never started in `launch_directory`."""
    root, expected = Path(get_projects_directory()), os.path.normcase(launch_directory)
    registered = (root / slug for path, slug in _read_registry() if path == expected)
    candidates = itertools.chain(registered, root.glob("*/"))
    return next((directory for directory in candidates if _read_marker(directory) == expected), None)


def choose_project_directory(launch_directory: str) -> Path:
    """Return the project directory of `launch_directory`, else an unused name for it."""
    slug = re.sub("[^a-z0-9]+", "-", os.path.basename(launch_directory).lower()).strip("-") or "project"
    taken_names = {name for _, name in _read_registry()}
    names = (f"{slug}-{index}" if index else slug for index in itertools.count())
    candidates = (Path(get_projects_directory(), name) for name in names if name not in taken_names)
    return find_project_directory(launch_directory) or next(path for path in candidates if not path.exists())


def claim_project_directory(directory: Path, launch_directory: str) -> None:
    """Gemini CLI adopts a directory whose marker names its launch directory, and registers it itself."""
    if not _read_marker(directory):
        write_file_atomically(str(directory / MARKER_NAME), os.fsencode(os.path.normcase(launch_directory)))


def compute_project_hash(launch_directory: str) -> str:
    return hashlib.sha256(launch_directory.encode(errors="replace")).hexdigest()


def _read_marker(project_directory: Path) -> str:
    try:
        return os.fsdecode((project_directory / MARKER_NAME).read_bytes()).strip()
    except OSError:
        return ""


def _read_registry() -> list[tuple[str, str]]:
    """Return each launch directory with the name of its project directory."""
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        projects = json.loads(Path(get_project_registry_path()).read_bytes())["projects"]
        return [(path, slug) for path, slug in projects.items() if isinstance(slug, str)]
    return []
