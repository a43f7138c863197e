"""The JavaScript files that `install` copies into a runtime. A copy keeps working after threadkeeper is deleted."""

from pathlib import Path

from threadkeeper.core.text_files import FileEdit, read_file_bytes

CALLER_NAME = "call-hook.mjs"


def read_shim(name: str) -> bytes:
    """Return the file `name` of `hooks/`, which is inside the package in a wheel and beside it in a checkout."""
    package_directory = Path(__file__).parents[2]
    packaged_path = package_directory / "hooks" / name
    return (packaged_path if packaged_path.exists() else package_directory.with_name("hooks") / name).read_bytes()


def plan_file_contents(contents_by_path: dict[str, bytes | None]) -> list[FileEdit]:
    """Return the edits that give each file its content. None deletes the file."""
    edits = (FileEdit(path, read_file_bytes(path), content) for path, content in contents_by_path.items())
    return [edit for edit in edits if edit.before != edit.after]
