"""Follows `@path` imports."""

import os
import re
from collections.abc import Callable

from threadkeeper.core.formatting import Text
from threadkeeper.core.instructions import InstructionFile
from threadkeeper.runtimes.shared.instructions.loader import InstructionLoader
from threadkeeper.runtimes.shared.instructions.markdown_references import find_imports
from threadkeeper.runtimes.shared.origins import Origin

PROSE_SUFFIXES = (".md", ".mdc", ".mdx", ".markdown", ".txt", ".rst")
_PROSE_PATH_PREFIX = r"(?i).+?\.(?:mdc|mdx|md|txt)(?![\w/]|\.\w)"
_OPTIONAL_NAME = r"(?i)^~|local|personal|private"
_PLACEHOLDER = r"[<{$]|path/to/"


def add_file_with_imports(
    loader: InstructionLoader,
    path: str,
    origin: Origin,
    max_hops: int,
    is_excluded: Callable[[str], bool] = lambda path: False,
    globs: tuple[str, ...] = (),
) -> None:
    """Load `path` and then the prose files that it imports, depth first. Imported code and data hold no rules.

    `globs` restrict `path` alone: its imports load for all of `origin`.
    """
    file = None if is_excluded(path) else loader.add_file(path, origin.narrow_scopes(globs))
    if file is None:
        return
    for line, target in find_imports(file.text):
        imported = _resolve_target(file, target)
        if "\0" in target or not _is_prose_path(imported):
            _report_trailing_text(loader, file, line, target, origin)
        elif not origin.allows_path(imported):
            _report_external_import(loader, file, line, target)
        elif not loader.context.files.is_file(imported):
            _report_missing_import(loader, file, line, target)
        elif max_hops:
            add_file_with_imports(loader, imported, origin, max_hops - 1, is_excluded)
        elif not loader.is_loaded(imported):
            reason = Text("which is too many imports deep to load", "但导入层级过深，不会加载")
            advice = Text("Import it from the top-level instruction file.", "改为在顶层指令文件里导入它。")
            loader.problems.add_broken_import(file, line, target, reason, advice, True)


def _resolve_target(file: InstructionFile, target: str) -> str:
    expanded = os.path.expanduser(target) if target.startswith("~/") else target
    return os.path.normpath(os.path.join(os.path.dirname(os.path.realpath(file.path)), expanded))


def _is_prose_path(path: str) -> bool:
    name = os.path.basename(path)
    return name.lower().endswith(PROSE_SUFFIXES) or name in ("README", "CONTRIBUTING")


def _report_external_import(loader: InstructionLoader, file: InstructionFile, line: int, target: str) -> None:
    reason = Text("which is outside the workspace and was not checked", "该文件在工作区之外，未检查")
    advice = Text(
        f"{loader.problems.title} may ask for approval before it loads the file. Copy it here to have it checked.",
        f"{loader.problems.title} 加载该文件前可能需要你批准。把它复制到工作区内才能检查。",
    )
    loader.problems.add_broken_import(file, line, target, reason, advice, False)


def _report_missing_import(loader: InstructionLoader, file: InstructionFile, line: int, target: str) -> None:
    if re.search(_PLACEHOLDER, target):
        return
    advice = Text(
        "Correct or remove the import. Its path is relative to the importing file.",
        "更正或删除这个导入。它的路径相对于导入它的文件。",
    )
    is_certain = "." in target and not re.search(_OPTIONAL_NAME, target)
    reason = Text("which does not exist", "但该文件不存在")
    loader.problems.add_broken_import(file, line, target, reason, advice, is_certain)


def _report_trailing_text(
    loader: InstructionLoader, file: InstructionFile, line: int, target: str, origin: Origin
) -> None:
    """Only ASCII punctuation is stripped from the end of an import, so `@docs/style.md。` names no file."""
    prefix = re.match(_PROSE_PATH_PREFIX, target, re.ASCII)
    if prefix is None or "\0" in target:
        return
    intended = _resolve_target(file, prefix[0])
    if origin.allows_path(intended) and loader.context.files.is_file(intended) and not loader.is_loaded(intended):
        reason = Text("and the text after the file name is read as part of the path", "文件名后的文字被当作了路径")
        advice = Text(f"Put a space after @{prefix[0]}.", f"在 @{prefix[0]} 后面加一个空格。")
        loader.problems.add_broken_import(file, line, target, reason, advice, False)
