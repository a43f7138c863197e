"""Reading users' text files, and describing edits to them."""

import codecs
import io
import os
import re
import stat
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from threadkeeper.core.errors import UnreadableFileError
from threadkeeper.core.formatting import Text
from threadkeeper.core.network_paths import has_remote_link

MAX_TEXT_FILE_BYTES = 4 * 1024 * 1024
_LONE_CR_PATTERN = re.compile(r"\r(?!\n)")


class FileEdit(Struct, frozen=True):
    """The bytes of `path` before and after an edit. None means that the file does not exist."""

    path: str
    before: bytes | None
    after: bytes | None


def read_file_bytes(path: str, max_bytes: int = MAX_TEXT_FILE_BYTES) -> bytes | None:
    """Return the content of `path`, or None if it does not exist. Raise UnreadableFileError on any other failure."""
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise UnreadableFileError(path, Text("not a regular file", "它不是普通文件"))
        if status.st_size > max_bytes:
            raise UnreadableFileError(
                path,
                Text(
                    f"{status.st_size:,} bytes exceeds the limit of {max_bytes:,}; split the file",
                    f"它有 {status.st_size:,} 字节，超过了 {max_bytes:,} 的上限，请拆分",
                ),
            )
        with open(path, "rb") as stream:
            return stream.read()
    except FileNotFoundError, NotADirectoryError:
        return None
    except OSError as error:
        raise UnreadableFileError(path, error.strerror or str(error)) from error


def decode_text(path: str, content: bytes) -> str:
    """Return `content` without its BOM, and with LF for each lone CR. `build_text_edit` restores both."""
    try:
        return convert_lone_cr(content.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        line = len(error.object[: error.start + 1].splitlines())
        raise UnreadableFileError(
            path,
            Text(
                f"line {line} is not valid UTF-8; save the file as UTF-8",
                f"第 {line} 行不是有效的 UTF-8，请把文件另存为 UTF-8",
            ),
        ) from error


def convert_lone_cr(text: str) -> str:
    """Return `text` with LF for each CR that no LF follows. Every offset stays valid."""
    return _LONE_CR_PATTERN.sub("\n", text)


def detect_newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def build_text_edit(path: str, before: bytes | None, text: str) -> FileEdit:
    """Return the edit that replaces the content `before` with `text`, and keeps its BOM and its lone CRs."""
    prefix = codecs.BOM_UTF8 if before and before.startswith(codecs.BOM_UTF8) else b""
    return FileEdit(path, before, prefix + _restore_lone_cr((before or b"").decode("utf-8-sig"), text).encode())


def _restore_lone_cr(original: str, text: str) -> str:
    """Give each unchanged line of `text` its ending in `original`, and each new line a lone CR if most lines do."""
    cr_count, lf_count = len(_LONE_CR_PATTERN.findall(original)), original.count("\n")
    if not cr_count:
        return text
    if not lf_count:
        return text.replace("\r\n", "\n").replace("\n", "\r")
    import difflib

    old_lines, lines = (io.StringIO(item, newline="").readlines() for item in (original, text))
    matcher = difflib.SequenceMatcher(None, list(map(convert_lone_cr, old_lines)), lines, autojunk=False)
    blocks = matcher.get_matching_blocks()
    if cr_count > lf_count:
        lines = [re.sub(r"\r?\n", "\r", line) for line in lines]
    for old_start, start, size in blocks:
        lines[start : start + size] = old_lines[old_start : old_start + size]
    for index in range(1, len(lines)):
        if lines[index] == "\n" and lines[index - 1].endswith("\r"):
            lines[index] = "\r"  # The two endings would merge into one CRLF.
    return "".join(lines)


class FileView:
    """The file system as it would be after `edits`. Adapters read through it, so that a fix can be simulated."""

    def __init__(self, edits: Iterable[FileEdit] = ()) -> None:
        self._overrides = {os.path.realpath(edit.path): edit.after for edit in edits}

    def is_file(self, path: str) -> bool:
        if self._overrides and (resolved := os.path.realpath(path)) in self._overrides:
            return self._overrides[resolved] is not None
        return os.path.isfile(path)

    def is_directory(self, path: str) -> bool:
        if os.path.isdir(path):
            return True
        return any(edited.startswith(os.path.join(os.path.realpath(path), "")) for edited in self._overrides)

    def list_edited_paths(self) -> list[str]:
        return list(self._overrides)

    def read_bytes(self, path: str) -> bytes | None:
        if self._overrides and (resolved := os.path.realpath(path)) in self._overrides:
            return self._overrides[resolved]
        return read_file_bytes(path)

    def read_text(self, path: str) -> str | None:
        content = self.read_bytes(path)
        return None if content is None else decode_text(path, content)

    def list_files(self, directory: str, roots: tuple[str, ...]) -> list[str]:
        """Return the sorted paths of the files at any depth below `directory`, except remote links in `roots`."""
        # Unlike `os.walk`, this does not stat the target of a symlink.
        paths = {str(parent / name) for parent, _, names in Path(directory).walk() for name in names}
        prefix = os.path.join(os.path.realpath(directory), "")
        paths.update(
            os.path.join(directory, path.removeprefix(prefix)) for path in self._overrides if path.startswith(prefix)
        )
        return sorted(path for path in paths if not has_remote_link(path, roots) and self.is_file(path))
