"""The instruction files that Codex loads."""

import os

from threadkeeper.core.formatting import Text
from threadkeeper.core.instructions import InstructionFile, InstructionSet, Scope
from threadkeeper.core.network_paths import is_remote_path
from threadkeeper.runtimes.codex.locations import get_codex_home
from threadkeeper.runtimes.codex.settings_layers import get_trust_level, read_active_layers
from threadkeeper.runtimes.protocol import LoadContext
from threadkeeper.runtimes.shared.instructions.hidden_files import report_hidden_file
from threadkeeper.runtimes.shared.instructions.loader import InstructionLoader, list_existing_files, resolve_targets
from threadkeeper.runtimes.shared.origins import (
    USER_ORIGIN,
    Origin,
    get_directory_origin,
    list_ancestors,
    list_nested_directories,
)
from threadkeeper.runtimes.shared.settings.files import get_strongest_value, list_strings

OVERRIDE_NAME = "AGENTS.override.md"
DEFAULT_NAME = "AGENTS.md"
DEFAULT_MAX_PROJECT_BYTES = 32_768
MAX_MEMORY_SUMMARY_BYTES = 10_000
_OVERRIDE_ADVICE = Text(
    f"Delete {OVERRIDE_NAME}, or copy the rules that still apply into it.",
    f"删除 {OVERRIDE_NAME}，或者把仍然有效的规则复制进去。",
)


def load_instructions(context: LoadContext) -> InstructionSet:
    loader = _Loader(context)
    loader.add_global_file()
    for directory in list_ancestors(context.launch_directory, context.workspace):
        loader.add_directory(directory)
    loader.add_memory_summary()
    for directory in list_nested_directories(context, *loader.names):
        loader.add_directory(directory)
    return loader.build_result()


def list_persistence_targets(context: LoadContext, scope: Scope) -> list[str]:
    """Codex has no private project file: `AGENTS.override.md` would disable `AGENTS.md`."""
    if scope == "project":
        return []
    loader = _Loader(context)
    if scope == "user":
        return [loader.find_global_path()]
    existing = list_existing_files(context, context.workspace, loader.names)
    return resolve_targets(context, existing[:1] or [os.path.join(context.workspace, DEFAULT_NAME)])


class _Loader(InstructionLoader):
    def __init__(self, context: LoadContext) -> None:
        super().__init__("codex", "Codex", context)
        self.trust_level = get_trust_level(context)
        layers = read_active_layers(context, self.trust_level)
        fallbacks = list_strings(get_strongest_value(layers, ("project_doc_fallback_filenames",), list[str]()))
        self.names = [OVERRIDE_NAME, DEFAULT_NAME, *(name for name in fallbacks if not is_remote_path(name, ()))]
        self.max_bytes = get_strongest_value(layers, ("project_doc_max_bytes",), DEFAULT_MAX_PROJECT_BYTES)
        self.has_memories = get_strongest_value(layers, ("features", "memories"), False)
        self.bytes_by_directory: dict[str, int] = {}

    def find_global_path(self) -> str:
        override_path = os.path.join(get_codex_home(), OVERRIDE_NAME)
        has_override = (self.read_text(override_path, USER_ORIGIN) or "").strip()
        return override_path if has_override else os.path.join(get_codex_home(), DEFAULT_NAME)

    def add_global_file(self) -> None:
        path = self.find_global_path()
        self.add_file(path, USER_ORIGIN)
        report_hidden_file(self, os.path.join(get_codex_home(), DEFAULT_NAME), USER_ORIGIN, path, _OVERRIDE_ADVICE)

    def add_directory(self, directory: str) -> None:
        """Load the first file that exists. Call this for a parent before its subdirectories."""
        paths = list_existing_files(self.context, directory, self.names)
        if not paths:
            return
        origin = get_directory_origin(self.context, directory)
        if self.trust_level == "untrusted":
            reason = Text("the project is marked as untrusted", "该项目被标记为不受信任")
            advice = Text(
                "Change the project's trust_level in Codex's config.toml if you trust it.",
                "如果你信任该项目，在 Codex 的 config.toml 里修改它的 trust_level。",
            )
            self.problems.add_disabled(paths[0], self.read_text(paths[0], origin) or "", reason, advice, False)
            return
        is_override = os.path.basename(paths[0]) == OVERRIDE_NAME
        if file := self.add_file(paths[0], origin.make_private() if is_override else origin):
            self._apply_budget(file, directory)
        if is_override and len(paths) > 1:
            report_hidden_file(self, paths[1], origin, paths[0], _OVERRIDE_ADVICE)

    def add_memory_summary(self) -> None:
        """The summary is generated and shared by all projects. An oversized one loses its middle."""
        path = os.path.join(get_codex_home(), "memories", "memory_summary.md")
        if self.has_memories and (file := self.add_file(path, Origin("memory"))):
            content, kept = file.text.encode(), MAX_MEMORY_SUMMARY_BYTES // 2
            start, end = _count_characters(content, kept), _count_characters(content, max(len(content) - kept, 0))
            self.mark_unloaded(file, start, end)

    def _apply_budget(self, file: InstructionFile, directory: str) -> None:
        content = file.text.encode()
        parents = list_ancestors(directory, self.context.workspace)[:-1]
        remaining = max(self.max_bytes - sum(self.bytes_by_directory.get(parent, 0) for parent in parents), 0)
        self.bytes_by_directory[directory] = len(content)
        limit = Text(
            f"project instructions share {self.max_bytes:,} bytes (project_doc_max_bytes)",
            f"项目指令总共只读取 {self.max_bytes:,} 字节（project_doc_max_bytes）",
        )
        # Below the launch directory, the budget matters only if Codex is ever started there.
        is_certain = directory in list_ancestors(self.context.launch_directory)
        if line_range := self.mark_unloaded(file, _count_characters(content, remaining), len(file.text)):
            self.problems.add_limit(file, *line_range, limit, is_certain)


def _count_characters(content: bytes, byte_count: int) -> int:
    return len(content[:byte_count].decode(errors="ignore"))
