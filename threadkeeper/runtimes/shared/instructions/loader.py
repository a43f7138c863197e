"""Collects the instruction files of one runtime, each once, without leaving the roots of their origins."""

import contextlib
import os
from collections.abc import Iterable

from msgspec.structs import replace

from threadkeeper.core.errors import UnreadableFileError
from threadkeeper.core.formatting import Text, escape_control_characters
from threadkeeper.core.instructions import InstructionFile, InstructionSet
from threadkeeper.core.paths import has_invalid_name, is_within
from threadkeeper.runtimes.protocol import LoadContext
from threadkeeper.runtimes.shared.instructions.load_problems import ProblemList
from threadkeeper.runtimes.shared.origins import Origin

MAX_LINE_COUNT = 20_000
MAX_CHARACTER_COUNT = 1_000_000


class InstructionLoader:
    def __init__(self, runtime: str, title: str, context: LoadContext) -> None:
        self.runtime = runtime
        self.context = context
        self.problems = ProblemList(title, context.workspace)
        self.files: dict[str, InstructionFile] = {}
        """The loaded files by resolved path, in load order."""

    def build_result(self) -> InstructionSet:
        return InstructionSet(files=list(self.files.values()), problems=list(dict.fromkeys(self.problems.items)))

    def is_loaded(self, path: str) -> bool:
        return os.path.realpath(path) in self.files

    def read_text(self, path: str, origin: Origin) -> str | None:
        """Return None if `path` does not exist. Do the same, and report it, if it cannot or must not be read."""
        if origin.is_remote(path):
            return None
        if has_invalid_name(path) or (os.path.islink(path) and has_invalid_name(os.readlink(path))):
            name = escape_control_characters(path)
            self.problems.add_unreadable(
                name,
                Text("its name is not valid UTF-8", "文件名不是有效的 UTF-8"),
                Text("Rename the file.", "重命名该文件。"),
                False,
            )
            return None
        if not self.context.files.is_file(path):
            if os.path.islink(path) and origin.allows_path(path):
                self.problems.add_unreadable(
                    path,
                    Text("it is a broken symlink", "它是失效的符号链接"),
                    Text("Correct or remove the symlink.", "更正或删除这个符号链接。"),
                    True,
                )
            return None
        if not self._check_containment(path, origin):
            return None
        try:
            text = self.context.files.read_text(path)
            if text and (len(text) > MAX_CHARACTER_COUNT or text.count("\n") > MAX_LINE_COUNT):
                limit = f"{MAX_LINE_COUNT:,} lines or {MAX_CHARACTER_COUNT:,} characters"
                raise UnreadableFileError(
                    path,
                    Text(
                        f"it exceeds the limit of {limit}; split the file",
                        f"它超过了 {MAX_LINE_COUNT:,} 行或 {MAX_CHARACTER_COUNT:,} 个字符的上限，请拆分",
                    ),
                )
            return text
        except UnreadableFileError as error:
            self.problems.add_unreadable(
                path,
                error.cause,
                Text("Correct the file, then run the check again.", "修正该文件，然后重新检查。"),
                True,
            )
            return None

    def add_file(self, path: str, origin: Origin) -> InstructionFile | None:
        """Load `path` and return it, or return None if it is unavailable or already loaded with this scope."""
        text = self.read_text(path, origin)
        if text is None:
            return None
        resolved = os.path.realpath(path)
        file = InstructionFile(
            # Git knows a repository's file by its resolved path, and the user knows a dotfile by its symlink.
            path=resolved if origin.roots else os.path.normpath(path),
            text=text,
            layer=origin.layer,
            runtimes=(self.runtime,),
            path_scopes=origin.path_scopes,
            is_on_demand=origin.is_on_demand,
            is_owner_only=origin.is_owner_only,
            modified_at=_get_modification_time(resolved),
        )
        previous = self.files.get(resolved)
        self.files[resolved] = previous.merge_with(file) if previous else file
        return None if self.files[resolved] == previous else self.files[resolved]

    def list_rule_files(self, directory: str, suffixes: str | tuple[str, ...], origin: Origin) -> list[str]:
        """Return the files with `suffixes` at any depth below `directory` and below its symlinked subdirectories."""
        files = self.context.files
        if origin.is_remote(directory) or not (
            files.is_directory(directory) and self._check_containment(directory, origin)
        ):
            return []
        paths = files.list_files(directory, origin.roots)
        with contextlib.suppress(OSError), os.scandir(directory) as entries:
            links = (entry.path for entry in entries if entry.is_symlink() and not origin.is_remote(entry.path))
            for link in sorted(filter(os.path.isdir, links)):
                is_cycle = is_within(os.path.realpath(directory), os.path.realpath(link))
                if not is_cycle and self._check_containment(link, origin):
                    paths += files.list_files(link, origin.roots)
        return [path for path in paths if path.endswith(suffixes)]

    def cut_text(self, file: InstructionFile, start: int, end: int, limit: Text) -> None:
        """Mark the text between the character offsets `start` and `end` as unloaded, and report it."""
        if line_range := self.mark_unloaded(file, start, end):
            self.problems.add_limit(file, *line_range, limit)

    def mark_unloaded(self, file: InstructionFile, start: int, end: int) -> tuple[int, int] | None:
        """Mark and return the range of the lines that have text between the character offsets `start` and `end`."""
        lost = file.text[start:end]
        if not lost.strip():
            return None
        first_line = file.text.count("\n", 0, start + len(lost) - len(lost.lstrip())) + 1
        last_line = file.text.count("\n", 0, start + len(lost.rstrip())) + 1
        self.files[os.path.realpath(file.path)] = replace(file, unloaded_ranges=((first_line, last_line),))
        return first_line, last_line

    def _check_containment(self, path: str, origin: Origin) -> bool:
        if origin.allows_path(path):
            return True
        advice = Text("Copy the target into the workspace to have it checked.", "把目标文件复制到工作区内才能检查。")
        self.problems.add_unreadable(
            path,
            Text("it is a symlink that leads outside the workspace", "它是指向工作区之外的符号链接"),
            advice,
            False,
        )
        return False


def list_existing_files(context: LoadContext, directory: str, names: Iterable[str]) -> list[str]:
    """Return the paths of those `names` that are files in `directory`, in the order of `names`."""
    paths = (os.path.join(directory, name) for name in names)
    return [path for path in paths if not context.has_remote_link(path) and context.files.is_file(path)]


def resolve_targets(context: LoadContext, paths: Iterable[str]) -> list[str]:
    """Return the distinct resolved `paths` of a workspace, without those that lead outside it."""
    origin = Origin("project", roots=(context.workspace, context.project))
    return list(dict.fromkeys(os.path.realpath(path) for path in paths if origin.allows_path(path)))


def _get_modification_time(path: str) -> float:
    try:
        return os.stat(path).st_mtime
    except OSError:  # The file exists only in a simulated edit.
        return 0.0
