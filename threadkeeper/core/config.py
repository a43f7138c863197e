"""The schemas of the user's config and of a workspace's `.threadkeeper.yaml`."""

import os
from typing import Annotated, Literal

from msgspec import Meta, Struct

from threadkeeper.core import defaults
from threadkeeper.core.exclusions import is_excluded_path
from threadkeeper.core.findings import FindingKind
from threadkeeper.core.units import BYTES_PER_MEGABYTE
from threadkeeper.core.workspace import find_project_root

type PositiveNumber = Annotated[float, Meta(gt=0, le=1e9)]
type PositiveInteger = Annotated[int, Meta(gt=0)]
type Command = Annotated[tuple[str, ...], Meta(min_length=1)]


class Section(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """A mapping in which an unknown key is an error."""


class Thresholds(Section, frozen=True):
    thread_size_mb: PositiveNumber = defaults.THREAD_SIZE_MB
    context_ratio: Annotated[float, Meta(gt=0, le=1)] = defaults.CONTEXT_RATIO
    """The share of the runtime's compaction threshold from which the context is reported."""
    compaction_count: PositiveInteger = 3
    instruction_file_tokens: PositiveInteger = 5000

    @property
    def thread_size_bytes(self) -> int:
        return int(self.thread_size_mb * BYTES_PER_MEGABYTE)


class Budgets(Section, frozen=True):
    notification_tokens: Annotated[int, Meta(ge=150)] = defaults.NOTIFICATION_TOKENS
    retrieval_tokens: PositiveInteger = defaults.RETRIEVAL_TOKENS
    handoff_tokens: Annotated[int, Meta(ge=300)] = 2000
    consolidation_seconds: PositiveNumber = 600


class AnthropicOptions(Section, frozen=True):
    enabled: bool = False
    model: str = "claude-haiku-5-5"
    daily_budget_usd: Annotated[float, Meta(ge=0)] = 0.5
    timeout_seconds: PositiveNumber = 30
    base_url: str | None = None


class AutomaticActions(Section, frozen=True):
    rotate: bool = False
    consolidate: bool = True


class BookmarkStore(Section, frozen=True):
    """Where a chat bridge stores its bookmarks. Exactly one of `sqlite`, `json` and `list_command` is set."""

    sqlite: str | None = None
    """A path, which may contain `*`. The path components that match `*` start the key."""
    table: str = ""
    key_columns: tuple[str, ...] = ()
    thread_column: str = ""
    where: dict[str, str | int] = {}
    """Column values that select the rows."""
    order_column: str | None = None
    """Among the rows of one key, the greatest value selects the bookmark."""

    json: str | None = None
    """A path, which may contain `*`."""
    thread_path: tuple[str | int, ...] = ()
    """The object keys that lead to a thread ID. `*` matches any key; `{entry}` is the value at `entry_path`."""
    entry_path: tuple[str | int, ...] = ()

    list_command: Command | None = None
    """Prints one JSON object that maps keys to thread IDs."""
    replace_command: Command | None = None
    """Receives three more arguments: the key, the expected thread ID and the new thread ID."""

    stop_command: Command | None = None
    """With `start_command`, runs around a write, for a bridge that caches its bookmarks."""
    start_command: Command | None = None

    def __post_init__(self) -> None:
        required_fields = {
            "sqlite": ("table", "key_columns", "thread_column"),
            "json": ("thread_path",),
            "list_command": ("replace_command",),
        }
        kinds = [kind for kind in required_fields if getattr(self, kind)]
        if len(kinds) != 1:
            raise ValueError("a bookmark store needs exactly one of `sqlite`, `json` and `list_command`")
        if missing := [name for name in required_fields[kinds[0]] if not getattr(self, name)]:
            raise ValueError(f"a store with `{kinds[0]}` also needs `{'`, `'.join(missing)}`")
        if (path := self.sqlite or self.json) and not os.path.isabs(os.path.expanduser(path)):
            raise ValueError(f"`{kinds[0]}` must be an absolute path or start with `~`, not {path!r}")
        if bool(self.entry_path) != ("{entry}" in self.thread_path):
            raise ValueError("`entry_path` and the key `{entry}` in `thread_path` need each other")
        if bool(self.stop_command) != bool(self.start_command):
            raise ValueError("`stop_command` and `start_command` need each other")


class UserConfig(Section, frozen=True):
    language: Literal["auto", "en", "zh"] = "auto"
    thresholds: Thresholds = Thresholds()
    budgets: Budgets = Budgets()
    exclude: tuple[str, ...] = ()
    owners: tuple[str | int, ...] = ()
    bookmarks: tuple[BookmarkStore, ...] = ()
    anthropic: AnthropicOptions = AnthropicOptions()
    automatic: AutomaticActions = AutomaticActions()
    notify_command: Command | None = None

    @property
    def owner_names(self) -> tuple[str, ...]:
        return tuple(map(str, self.owners))

    def is_excluded(self, path: str) -> bool:
        """A linked worktree is excluded with its repository, wherever it is."""
        return bool(self.exclude) and any(
            is_excluded_path(item, self.exclude) for item in {path, find_project_root(path)}
        )


class NamedThread(Section, frozen=True):
    runtime: str
    path: str


class Suppression(Section, frozen=True):
    """Matches the findings that satisfy every given field. `path` is a glob relative to the workspace."""

    id: str | None = None
    kind: FindingKind | None = None
    path: str | None = None
    reason: str = ""

    def __post_init__(self) -> None:
        if not (self.id or self.kind or self.path):
            raise ValueError("a suppression needs `id`, `kind` or `path`")


class WorkspaceConfig(Section, frozen=True):
    """A cloned repository is untrusted, so this schema has no command, endpoint, store or automatic action."""

    thresholds: Thresholds = Thresholds()
    threads: tuple[NamedThread, ...] = ()
    suppress: tuple[Suppression, ...] = ()
