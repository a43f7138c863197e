"""The resources that one command or one worker job shares. Each opens on first use."""

import contextlib
import functools
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from threadkeeper.core.config import UserConfig, WorkspaceConfig
from threadkeeper.core.config_files import load_user_config, load_workspace_config
from threadkeeper.core.formatting import Text
from threadkeeper.core.paths import get_cache_path, get_model_directory
from threadkeeper.core.principals import Viewer, is_owner
from threadkeeper.runtimes.registry import RUNTIME_NAMES, load_hook_protocol_module
from threadkeeper.storage.thread_records import ThreadRecords

if TYPE_CHECKING:
    from threadkeeper.core.threads import Thread
    from threadkeeper.inference.adjudication.adjudicator import Adjudicator
    from threadkeeper.inference.engine import Inference
    from threadkeeper.storage.commitments import CommitmentStore
    from threadkeeper.storage.dismissals import Dismissals
    from threadkeeper.storage.finding_origins import FindingOrigins
    from threadkeeper.storage.index.thread_index import ThreadIndex
    from threadkeeper.storage.jobs import JobQueue
    from threadkeeper.storage.journal import Journal
    from threadkeeper.storage.memory_state import MemoryState
    from threadkeeper.storage.notifications.store import NotificationStore
    from threadkeeper.storage.result_cache import ResultCache


class ProgressReporter:
    """Receives the progress of long work. This base class displays nothing."""

    def update_progress(self, description: Text, completed: int, total: int) -> None:
        pass

    def close(self) -> None:
        """Remove the display before any other output. A later update shows it again."""


class Context:
    def __init__(self, *, use_model: bool = True, progress: ProgressReporter | None = None) -> None:
        self.use_model = use_model
        self.progress = progress or ProgressReporter()
        self.now = time.time()
        self.deadline: float | None = None
        """A `time.monotonic` value after which indexing and inference stop and report an incomplete result."""
        self.has_pending_work = False
        """Set by any stage that stopped at `deadline`."""
        self.job_token = ""
        """Identifies the worker's job. A command has none."""
        self.skipped_inputs: list[str] = []
        """One message for each input that could not be read."""
        self.excluded_thread_ids: set[str] = set()
        """The threads that `load_threads` left out because of `exclude`."""
        self.listed_threads: list[Thread] = []
        """The latest result of `list_runtime_threads`."""
        self._workspace_configs: dict[str, WorkspaceConfig] = {}

    @functools.cached_property
    def config(self) -> UserConfig:
        return load_user_config()

    def get_workspace_config(self, workspace: str) -> WorkspaceConfig:
        if workspace not in self._workspace_configs:
            self._workspace_configs[workspace] = load_workspace_config(workspace, self.config.thresholds)
        return self._workspace_configs[workspace]

    @functools.cached_property
    def thread_records(self) -> ThreadRecords:
        return ThreadRecords()

    @functools.cached_property
    def index(self) -> ThreadIndex:
        from threadkeeper.storage.index.thread_index import ThreadIndex

        return ThreadIndex()

    @functools.cached_property
    def result_cache(self) -> ResultCache:
        from threadkeeper.storage.result_cache import ResultCache

        return ResultCache()

    @functools.cached_property
    def journal(self) -> Journal:
        from threadkeeper.storage.journal import Journal

        return Journal()

    @functools.cached_property
    def notifications(self) -> NotificationStore:
        from threadkeeper.storage.notifications.store import NotificationStore

        return NotificationStore()

    @functools.cached_property
    def jobs(self) -> JobQueue:
        """The worker's queue. A command that has opened it starts the worker when it ends."""
        from threadkeeper.storage.jobs import JobQueue

        return JobQueue()

    @functools.cached_property
    def dismissals(self) -> Dismissals:
        from threadkeeper.storage.dismissals import Dismissals

        return Dismissals()

    @functools.cached_property
    def finding_origins(self) -> FindingOrigins:
        from threadkeeper.storage.finding_origins import FindingOrigins

        return FindingOrigins()

    @functools.cached_property
    def commitments(self) -> CommitmentStore:
        from threadkeeper.storage.commitments import CommitmentStore

        return CommitmentStore()

    @functools.cached_property
    def memory_state(self) -> MemoryState:
        from threadkeeper.storage.memory_state import MemoryState

        return MemoryState()

    @functools.cached_property
    def inference(self) -> Inference | None:
        """The local model, or None if it is not downloaded or `use_model` is false."""
        if not self.use_model:
            return None
        from threadkeeper.inference.engine import Inference

        inference = Inference(get_model_directory(), get_cache_path("inference.db"))
        inference.deadline = self.deadline
        return inference if inference.is_available else None

    @functools.cached_property
    def calling_thread_id(self) -> str | None:
        """The thread whose agent runs this command, or None in the user's own terminal.

        A bridge that an agent started inherits that agent's thread ID, so a thread of a non-owner takes precedence.
        """
        thread_ids = (load_hook_protocol_module(runtime).get_calling_thread_id() for runtime in RUNTIME_NAMES)
        return min(
            filter(None, thread_ids),
            key=lambda thread_id: is_owner(self.thread_records.get_principal(thread_id), self.config.owner_names),
            default=None,
        )

    @functools.cached_property
    def viewer(self) -> Viewer:
        """Read it after `load_threads`, which records the principal of a new thread."""
        from threadkeeper.pipeline.viewer import build_viewer

        return build_viewer(self)

    @functools.cached_property
    def adjudicator(self) -> Adjudicator | None:
        """The Anthropic back end, or None unless the user's own config enables it."""
        if not self.config.anthropic.enabled:
            return None
        from threadkeeper.inference.adjudication.adjudicator import Adjudicator

        return Adjudicator(self.config.anthropic, self.skipped_inputs.append, lambda: self.deadline)

    @contextlib.contextmanager
    def report_inference_progress(self, description: Text) -> Iterator[None]:
        """Report the progress of each model call in the block, for a stage that cannot count its own work."""
        if self.inference:
            self.inference.on_progress = functools.partial(self.progress.update_progress, description)
        try:
            yield
        finally:
            self.progress.close()
            if self.inference:
                self.inference.on_progress = None

    def set_deadline(self, deadline: float | None) -> None:
        self.deadline = deadline
        # The worker calls this from another thread, which must not open the inference cache.
        if inference := vars(self).get("inference"):
            inference.deadline = deadline

    @contextlib.contextmanager
    def limit_time(self, share: float) -> Iterator[None]:
        """Shorten the deadline of the block to `share` of the remaining time."""
        deadline = self.deadline
        if deadline is not None:
            now = time.monotonic()
            self.set_deadline(now + (deadline - now) * share)
        try:
            yield
        finally:
            self.set_deadline(deadline)

    def is_past_deadline(self) -> bool:
        return self.deadline is not None and time.monotonic() > self.deadline
