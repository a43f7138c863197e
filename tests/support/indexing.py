"""Reads the threads of the scratch home directory through the pipeline, as a new process would."""

from typing import NamedTuple

from threadkeeper.pipeline.context import Context
from threadkeeper.pipeline.threads.indexing import index_messages
from threadkeeper.pipeline.threads.loading import load_threads


class IndexedThreads(NamedTuple):
    context: Context
    threads: list
    exchanges: list
    """Oldest first."""

    @property
    def thread(self):
        [thread] = self.threads
        return thread

    @property
    def requests(self):
        return [exchange.request.text for exchange in self.exchanges]

    @property
    def replies(self):
        return [reply.text for exchange in self.exchanges for reply in exchange.replies]

    @property
    def writes(self):
        return [write for exchange in self.exchanges for write in exchange.writes]


def index_threads(*workspaces):
    """Index the threads of `workspaces`, or all threads."""
    context = Context(use_model=False)
    threads = load_threads(context, list(map(str, workspaces)) or None)
    index_messages(context, threads)
    return IndexedThreads(context, threads, [item for _, item in context.index.read_exchanges(threads)][::-1])
