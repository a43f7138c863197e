"""The JavaScript files that `install` copies into a runtime. A copy keeps working after threadkeeper is deleted."""

from threadkeeper.core.paths import get_hook_resource_path
from threadkeeper.core.text_files import FileEdit, read_file_bytes

CALLER_NAME = "call-hook.mjs"


def read_shim(name: str) -> bytes:
    return get_hook_resource_path(name).read_bytes()


def plan_file_contents(contents_by_path: dict[str, bytes | None]) -> list[FileEdit]:
    """Return the edits that give each file its content. None deletes the file."""
    edits = (FileEdit(path, read_file_bytes(path), content) for path, content in contents_by_path.items())
    return [edit for edit in edits if edit.before != edit.after]
