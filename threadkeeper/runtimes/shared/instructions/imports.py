"""Follows `@path` imports."""

import os
import re
from collections.abc import Callable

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
            reason, reason_zh = "which is too many imports deep to load", "但导入层级过深，不会加载"
            advice = "Import it from the top-level instruction file."
            loader.problems.add_broken_import(file, line, target, reason, reason_zh, advice, True)


def _resolve_target(file: InstructionFile, target: str) -> str:
    expanded = os.path.expanduser(target) if target.startswith("~/") else target
    return os.path.normpath(os.path.join(os.path.dirname(os.path.realpath(file.path)), expanded))


def _is_prose_path(path: str) -> bool:
    name = os.path.basename(path)
    return name.lower().endswith(PROSE_SUFFIXES) or name in ("README", "CONTRIBUTING")


def _report_external_import(loader: InstructionLoader, file: InstructionFile, line: int, target: str) -> None:
    reason, reason_zh = "which is outside the workspace and was not checked", "该文件在工作区之外，未检查"
    advice = f"{loader.problems.title} may ask for approval before it loads the file. Copy it here to have it checked."
    loader.problems.add_broken_import(file, line, target, reason, reason_zh, advice, False)


def _report_missing_import(loader: InstructionLoader, file: InstructionFile, line: int, target: str) -> None:
    if re.search(_PLACEHOLDER, target):
        return
    advice = "Correct or remove the import. Its path is relative to the importing file."
    is_certain = "." in target and not re.search(_OPTIONAL_NAME, target)
    loader.problems.add_broken_import(file, line, target, "which does not exist", "但该文件不存在", advice, is_certain)


def _report_trailing_text(
    loader: InstructionLoader, file: InstructionFile, line: int, target: str, origin: Origin
) -> None:
    """Only ASCII punctuation is stripped from the end of an import, so `@docs/style.md。` names no file."""
    prefix = re.match(_PROSE_PATH_PREFIX, target, re.ASCII)
    if prefix is None or "\0" in target:
        return
    intended = _resolve_target(file, prefix[0])
    if origin.allows_path(intended) and loader.context.files.is_file(intended) and not loader.is_loaded(intended):
        reason, reason_zh = "and the text after the file name is read as part of the path", "文件名后的文字被当作了路径"
        advice = f"Put a space after @{prefix[0]}."
        loader.problems.add_broken_import(file, line, target, reason, reason_zh, advice, False)
