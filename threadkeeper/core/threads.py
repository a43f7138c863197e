"""Threads and the events that adapters read from them. Paths are absolute; times are Unix seconds."""

from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from threadkeeper.core.principals import UNKNOWN_PRINCIPAL
from threadkeeper.core.units import SECONDS_PER_DAY

ACTIVE_SECONDS = 7 * SECONDS_PER_DAY
IDLE_SECONDS = 600
MAX_GROWTH_SAMPLES = 40

IMAGES = "images"
TOOL_RESULTS = "tool results"
COMPACTION_RECORDS = "compaction records"
MESSAGES = "messages"
BOOKKEEPING = "bookkeeping"

type Role = Literal["user", "assistant"]


class ThreadSource(Struct, frozen=True):
    """One transcript file, or one thread's rows in a database. Listing sources reads no transcript."""

    runtime: str
    path: str
    size_bytes: int
    """For rows, it may be an estimate that grows with each row, or 0 if only `read_statistics` can measure them."""
    modified_at: float
    signature: str
    """Changes whenever the content does."""
    row_key: str = ""
    """Selects the rows when `path` is a database."""

    @property
    def key(self) -> str:
        return f"{self.path}#{self.row_key}" if self.row_key else self.path


class ThreadHeader(Struct, frozen=True, kw_only=True):
    """What the start of a source says. Sources with one `thread_id` form one thread."""

    thread_id: str
    launch_directory: str
    """Empty if the format does not record it."""
    principal: str = UNKNOWN_PRINCIPAL
    started_at: float = 0.0
    parent_id: str | None = None
    """For a subagent, the thread that it is aggregated under."""
    bookmark_key: str | None = None
    """The key of the runtime's own bookmark, if it keeps one per chat."""
    is_group: bool = False
    is_fork: bool = False
    """The runtime marks the source as derived from another thread."""
    history_offset: int | None = None
    """The number of the thread's lines before this source. Later lines of its earlier sources are abandoned."""


class Compaction(Struct, frozen=True, kw_only=True):
    """One compaction attempt. A figure that the runtime does not record is None."""

    id: str
    """Equal in every fork that copied the record."""
    line: int
    timestamp: float
    is_failed: bool = False
    is_manual: bool = False
    duration_seconds: float | None = None
    tokens_before: int | None = None
    tokens_after: int | None = None
    input_tokens: int | None = None
    """Uncached input of the summary call."""
    cached_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None
    path: str = ""
    """The source that `line` refers to. The pipeline sets it."""


class ThreadStatistics(Struct, kw_only=True):
    """The result of the fast scan that `status` needs."""

    size_bytes: int = 0
    context_tokens: int = 0
    initial_context_tokens: int = 0
    """The context of the first reply: what a new thread would cost per turn."""
    compaction_threshold: int | None = None
    """The context size at which the runtime compacts."""
    model: str | None = None
    compactions: list[Compaction] = []
    is_superseded: bool = False
    """The runtime has archived or reset the thread, so no message continues it."""
    cursor: bytes = b""
    """The adapter's state for resuming the scan."""


class Message(Struct, frozen=True, kw_only=True):
    """An authored message: text that the user typed, or the assistant's visible reply."""

    id: str
    """Equal in every fork that copied the record, and unique otherwise."""
    line: int
    timestamp: float
    role: Role
    text: str
    principal: str | None = None
    """The sender, if the record names one. None means the thread's principal."""


class FileWrite(Struct, frozen=True, kw_only=True):
    """A tool call that wrote `path`, or tried to. Shell redirections count."""

    line: int
    path: str
    text: str = ""
    """The added text, if the call shows it."""
    is_failed: bool = False


class Summary(Struct, frozen=True):
    """The readable summary that a compaction produced."""

    line: int
    text: str


class TaskList(Struct, frozen=True):
    """The agent's latest plan or to-do list."""

    line: int
    done: tuple[str, ...]
    open: tuple[str, ...]


class BranchChange(Struct, frozen=True):
    """Events from `first_line` to `last_line`, inclusive, left the live branch (or rejoined it)."""

    first_line: int
    last_line: int
    is_abandoned: bool = True


class Restart(Struct, frozen=True):
    """The source was replaced or truncated. Earlier events are void, and the following ones start over."""


class SkippedCounts(Struct, kw_only=True):
    """The lines of a source that produced no event."""

    invalid_line_count: int = 0
    """Not JSON, incomplete, or a message that does not decode."""
    oversized_line_count: int = 0
    unknown_record_count: int = 0

    def add_counts(self, other: SkippedCounts) -> None:
        self.invalid_line_count += other.invalid_line_count
        self.oversized_line_count += other.oversized_line_count
        self.unknown_record_count += other.unknown_record_count


class ContentProfile(SkippedCounts, kw_only=True):
    """What fills a source, cumulatively."""

    bytes_by_category: dict[str, int] = {}
    """Keys: IMAGES, TOOL_RESULTS, COMPACTION_RECORDS, MESSAGES and BOOKKEEPING."""
    largest_line: int = 0
    largest_line_bytes: int = 0
    growth: tuple[tuple[float, int], ...] = ()
    """At most MAX_GROWTH_SAMPLES pairs of a time and the size at that time."""

    def add_growth_sample(self, timestamp: float) -> None:
        """Record the current size. Samples are spread evenly over the bytes, so the older ones are thinned."""
        size_bytes = sum(self.bytes_by_category.values())
        if timestamp and (not self.growth or size_bytes - self.growth[-1][1] >= size_bytes / MAX_GROWTH_SAMPLES):
            kept = self.growth if len(self.growth) < MAX_GROWTH_SAMPLES else self.growth[::2]
            self.growth = (*kept, (timestamp, size_bytes))

    def copy_profile(self) -> ContentProfile:
        return replace(self, bytes_by_category=dict(self.bytes_by_category))

    def add_bytes(self, category: str, size_bytes: int) -> None:
        self.bytes_by_category[category] = self.bytes_by_category.get(category, 0) + size_bytes


class Checkpoint(Struct, frozen=True):
    """Reading can resume from `cursor` without losing or repeating an event."""

    cursor: bytes
    profile: ContentProfile


type ThreadEvent = Message | FileWrite | Summary | TaskList | BranchChange | Restart | Checkpoint


class Thread(Struct, kw_only=True):
    """One conversation, with its continuation files and subagents aggregated."""

    runtime: str
    id: str
    path: str
    workspace: str
    project: str
    launch_directory: str
    principal: str
    sources: list[ThreadSource]
    """The thread's own sources, oldest first, then those of its subagents."""
    history_offsets: list[int | None] = []
    """The `history_offset` of each own source."""
    size_bytes: int = 0
    """The size of the thread's own sources."""
    subagent_count: int = 0
    subagent_bytes: int = 0
    context_tokens: int = 0
    initial_context_tokens: int = 0
    compaction_threshold: int | None = None
    model: str | None = None
    compactions: list[Compaction] = []
    profile: ContentProfile = field(default_factory=ContentProfile)
    """Empty until the thread's messages are indexed."""
    started_at: float = 0.0
    updated_at: float = 0.0
    bookmark_key: str | None = None
    is_group: bool = False
    is_fork: bool = False
    is_rotated: bool = False
    is_trusted: bool = True
    """False if a workspace's `.threadkeeper.yaml` named it: it stays out of notes and hooks."""

    @property
    def compaction_count(self) -> int:
        return sum(not compaction.is_failed for compaction in self.compactions)

    @property
    def own_sources(self) -> list[ThreadSource]:
        return self.sources[: len(self.sources) - self.subagent_count]

    @property
    def origin_rank(self) -> tuple[bool, float, str]:
        """Among threads that hold copies of one record, the original has the lowest rank."""
        return self.is_fork, self.started_at, self.id

    def is_active(self, now: float) -> bool:
        return not self.is_rotated and now - self.updated_at < ACTIVE_SECONDS

    def is_current(self, now: float) -> bool:
        """Return whether findings about it are reported. The dates of a workspace's own transcripts do not matter."""
        return self.is_active(now) or not (self.is_trusted or self.is_rotated)


class Exchange(Struct, frozen=True, kw_only=True):
    """One user message with the replies and file writes up to the next one, redacted. Forks share one exchange."""

    runtime: str
    thread_id: str
    path: str
    workspace: str
    project: str
    principal: str
    is_trusted: bool
    request: Message
    replies: tuple[Message, ...] = ()
    writes: tuple[FileWrite, ...] = ()
