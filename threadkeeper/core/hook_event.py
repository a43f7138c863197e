"""The runtime-independent form of one hook call. Hooks import this module, so it has no dataclass."""

SESSION_START = "session_start"
BEFORE_TURN = "before_turn"
MID_TURN = "mid_turn"
AFTER_TURN = "after_turn"
BEFORE_COMPACTION = "before_compaction"
AFTER_COMPACTION = "after_compaction"
SESSION_END = "session_end"


class HookEvent:
    """One hook call. An adapter sets the optional attributes that its runtime supplies."""

    transcript_path: str | None = None
    size_bytes: int | None = None
    """The thread's size, for a thread in a database. None means the size of `transcript_path`."""
    is_size_partial: bool = False
    """Measuring the whole thread would be too slow, so the size that the worker last published may be larger."""
    start_reason: str | None = None
    """For SESSION_START, or the first event of a new thread: `startup`, `resume`, `clear` or `fork`."""
    prompt: str | None = None
    """For BEFORE_TURN: what the user typed, without the runtime's wrappers. None if nobody typed it."""
    principal: str | None = None
    """The sender, `local` or `unknown`, if the payload or the environment shows it."""
    should_record_principal: bool = False
    """The thread is new, and its transcript will not show what `principal` says about the client that started it."""
    bookmark_key: str | None = None
    """The key of the runtime's own bookmark, if it keeps one per chat."""
    is_group: bool = False
    """Several principals read this thread."""
    context_tokens: int | None = None
    compaction_threshold: int | None = None
    """Applies if the worker has published none."""
    can_inject: bool = False
    """Text for the agent reaches the model from this event, with no extra model call."""
    can_notify_user: bool = False
    """The runtime displays text to the user from this event."""

    def __init__(self, kind: str, native_name: str, thread_id: str, launch_directory: str) -> None:
        self.kind = kind
        self.native_name = native_name
        self.thread_id = thread_id
        self.launch_directory = launch_directory
