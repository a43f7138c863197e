"""The modules that make up an adapter. Each is imported on use, so a command pays only for what it needs."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, runtime_checkable

from threadkeeper.core.formatting import Text
from threadkeeper.core.hook_event import HookEvent
from threadkeeper.core.instructions import InstructionSet, Scope
from threadkeeper.core.network_paths import has_remote_link
from threadkeeper.core.rotation import Activity, ArchiveMember, RotationPlan
from threadkeeper.core.settings import SettingsSet
from threadkeeper.core.text_files import FileEdit, FileView
from threadkeeper.core.threads import Thread, ThreadEvent, ThreadHeader, ThreadSource, ThreadStatistics


class LoadContext(NamedTuple):
    """Where a runtime starts, and the file system that it sees."""

    workspace: str
    project: str
    launch_directory: str
    files: FileView
    directories_by_name: Mapping[str, Sequence[str]] = {}
    """For the name of a Markdown file or hidden entry, the subdirectories of the workspace that hold it."""

    def has_remote_link(self, path: str) -> bool:
        """Call it before any other access to a path in the repository."""
        return has_remote_link(path, (self.workspace, self.project))


def build_thread_load_context(thread: Thread) -> LoadContext:
    return LoadContext(thread.workspace, thread.project, thread.launch_directory, FileView())


class Diagnosis(NamedTuple):
    """One line of `doctor`. `repair` is None if nothing is wrong."""

    subject: str
    result: str
    repair: str | None = None


class ThreadsModule(Protocol):
    """`threads.py`. A source that cannot be read raises UnreadableFileError or OSError."""

    def get_storage_directories(self) -> list[str]:
        """Return the directories that hold the threads, whether or not they exist yet."""

    def list_sources(self) -> Iterator[ThreadSource]: ...

    def read_header(self, source: ThreadSource) -> ThreadHeader | None:
        """Return None if the source holds no thread yet."""

    def read_statistics(self, source: ThreadSource, previous: ThreadStatistics | None) -> ThreadStatistics:
        """Continue from `previous`, or start over if the source was replaced or truncated."""

    def read_events(self, source: ThreadSource, cursor: bytes) -> Iterator[ThreadEvent]:
        """Yield the events after `cursor` (empty at first), with a Checkpoint at intervals and at the end."""

    def resolve_compaction_threshold(self, thread: Thread) -> int | None:
        """Return `thread.compaction_threshold` as the runtime's current settings change it."""


class RuleSourceModule(Protocol):
    """A module in `editors/`, or an adapter's `instructions.py`. It reads files through `context.files`."""

    def load_instructions(self, context: LoadContext) -> InstructionSet: ...


class InstructionsModule(RuleSourceModule, Protocol):
    """`instructions.py`."""

    def list_persistence_targets(self, context: LoadContext, scope: Scope) -> list[str]:
        """Return the files that could hold a new rule, best first. Empty if the runtime has none for `scope`."""


class SettingsModule(Protocol):
    """`settings.py`."""

    def list_settings_paths(self, context: LoadContext) -> list[str]:
        """Return every file that `load_settings` would read, whether or not it exists."""

    def load_settings(self, context: LoadContext) -> SettingsSet:
        """A file that cannot be read or parsed is listed as ignored."""


class HookProtocolModule(Protocol):
    """`hook_protocol.py`, which imports only `os`, `json`, `sqlite3` and modules that do the same."""

    INJECTED_TEXT_PERSISTS: bool
    """Whether injected text stays in the context after its turn."""

    def parse_event(self, payload: dict[str, Any]) -> HookEvent | None:
        """Return None for a call that needs no handling."""

    def format_response(self, event: HookEvent, agent_text: str, user_text: str) -> str:
        """Return the hook's stdout. At least one of the texts is not empty."""

    def get_calling_thread_id(self) -> str | None:
        """Return the thread whose agent started this process, according to the environment."""


class InstallationModule(Protocol):
    """`installation.py`."""

    INSTALL_NOTICE: Text
    """What the user must still do after `install`."""

    def is_present(self) -> bool: ...

    def plan_install(self, hook_executable: str) -> list[FileEdit]:
        """Return no edits if the hooks are up to date. Raise UnreadableFileError if a settings file does not parse."""

    def plan_uninstall(self) -> list[FileEdit]: ...

    def diagnose_hooks(self) -> Sequence[Diagnosis]: ...


@runtime_checkable
class StatusLineModule(Protocol):
    """The `installation.py` of a runtime that has a status line."""

    def plan_status_line(self, hook_executable: str) -> list[FileEdit]:
        """Return no edits if a status line is set, because an existing one is never replaced."""


class BookmarkModule(Protocol):
    """`bookmark.py`. No function alters a byte of an existing transcript."""

    RESUME_COMMAND: str
    """What opens a new thread that no chat continues. It is a format string with the plan's `token`."""
    CLEAR_COMMAND: str | None
    """What starts a new thread in a running process, so that a hook can deliver the handoff. None if nothing does."""

    def get_activity(self, thread: Thread) -> Activity: ...

    def get_bookmarked_thread_id(self, launch_directory: str, bookmark_key: str | None) -> str | None:
        """Return the thread that the next message would continue."""

    def list_archive_members(self, thread: Thread) -> list[ArchiveMember]: ...

    def prepare_rotation(self, plan: RotationPlan) -> None:
        """Record in `plan.state` what `revert_rotation` needs, and change nothing else."""

    def apply_rotation(self, plan: RotationPlan) -> None:
        """Create the new thread, move the bookmark to it, and set `plan.new_thread_id` and `plan.new_path`."""

    def revert_rotation(self, plan: RotationPlan) -> None:
        """Restore the bookmark and keep the new thread if it was used.

        It is idempotent, and accepts the plan as prepared, because `apply_rotation` can be killed at any point.
        After CLEAR_COMMAND, `apply_rotation` never ran, and `plan.new_thread_id` is the thread that the user started.
        """
