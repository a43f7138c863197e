"""Finds the exchanges that are not classified yet, and classifies them."""

import heapq
import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence

import msgspec

from threadkeeper.core.commitments import Commitment
from threadkeeper.core.formatting import Text
from threadkeeper.core.threads import Exchange, Thread
from threadkeeper.pipeline.context import Context
from threadkeeper.storage.commitments import Classification
from threadkeeper.storage.result_cache import compute_fingerprint

CLASSIFIER_REVISION = 4
"""Increment it when a change of the code alters classifications, so that old exchanges are classified again."""
BATCH_SIZE = 24
MIN_BATCH_SIZE = 4


class Backlog:
    """The unclassified exchanges of `threads`, newest first."""

    def __init__(self, context: Context, threads: Sequence[Thread]) -> None:
        self._context = context
        self._threads = {(thread.runtime, thread.id): thread for thread in threads}
        self._has_model = context.inference is not None
        self._model_version = f"{context.inference.version}.{CLASSIFIER_REVISION}" if context.inference else ""
        self._generation = f"{context.index.epoch} {self._model_version}"
        self._watermarks = context.commitments.get_watermarks(self._has_model, self._generation)
        # Read before the exchanges, so that what another process indexes meanwhile stays above the watermark.
        self._revision = context.index.get_revision()
        self._known_commitments: list[Commitment] | None = None
        self._changed_thread_keys: set[tuple[str, str]] = set()

    def count_exchanges(self) -> int:
        return sum(1 for _ in self._read_unclassified())

    def classify_exchanges(self) -> None:
        """Classify batches until none is left or the deadline passes. An exchange is marked only with its result."""
        context, exchange_count = self._context, self.count_exchanges()
        exchanges, classified_count = self._read_unclassified(), 0
        # A timeout discards its batch, so the first ones are small and the newest messages always get a result.
        while batch := list(itertools.islice(exchanges, min(max(classified_count, MIN_BATCH_SIZE), BATCH_SIZE))):
            if context.is_past_deadline():
                context.has_pending_work = True
                return
            context.progress.update_progress(
                Text("Classifying messages", "正在分析消息"), classified_count, exchange_count
            )
            self._classify_batch(batch)
            classified_count += len(batch)
        self._record_unworded_withdrawals()
        keys = map(_get_thread_key, self._threads.values())
        changed = {key: self._revision for key in keys if self._watermarks.get(key) != self._revision}
        context.commitments.set_watermarks(self._has_model, self._generation, changed)

    def _read_unclassified(self) -> Iterator[Exchange]:
        threads_by_watermark = defaultdict(list)
        for thread in self._threads.values():
            threads_by_watermark[self._watermarks.get(_get_thread_key(thread), 0)].append(thread)
        streams = itertools.starmap(self._read_exchanges, threads_by_watermark.items())
        return heapq.merge(*streams, key=lambda exchange: -exchange.request.timestamp)

    def _read_exchanges(self, watermark: int, threads: list[Thread]) -> Iterator[Exchange]:
        store = self._context.commitments
        for _, exchange in self._context.index.read_exchanges(threads, watermark):
            self._changed_thread_keys.add((exchange.runtime, exchange.thread_id))
            if not store.is_classified(
                exchange.project, exchange.request.id, _hash_exchange(exchange), self._model_version
            ):
                yield exchange

    def _classify_batch(self, exchanges: Sequence[Exchange]) -> None:
        from threadkeeper.detectors.commitments.classification import classify_exchanges
        from threadkeeper.detectors.commitments.linking import link_occurrence
        from threadkeeper.detectors.commitments.withdrawals import find_worded_withdrawal

        store, inference = self._context.commitments, self._context.inference
        occurrences = classify_exchanges(exchanges, inference, self._find_previous_exchange)
        classifications = []
        for exchange, occurrence in zip(exchanges, occurrences, strict=True):
            commitment = None
            if occurrence:
                thread = self._threads[exchange.runtime, exchange.thread_id]
                located = msgspec.structs.replace(occurrence, is_group=thread.is_group)
                commitment = link_occurrence(exchange, located, self._list_known_commitments(), inference)
            retraction = find_worded_withdrawal(exchange, self._find_previous_exchange)
            identity = (exchange.project, exchange.request.id, _hash_exchange(exchange), self._model_version)
            classifications.append(Classification(*identity, commitment, retraction))
            if commitment:
                # Other exchanges of the batch can repeat this one, so it is stored before they are linked.
                store.record_classifications(classifications)
                classifications.clear()
                self._refresh_known_commitments(exchange.project)
        store.record_classifications(classifications)

    def _record_unworded_withdrawals(self) -> None:
        """Test the message after each open commitment. That message is classified before the commitment is known."""
        context = self._context
        if context.inference is None or not self._changed_thread_keys:
            return
        from threadkeeper.detectors.commitments.withdrawals import find_unworded_withdrawal

        by_thread: defaultdict[tuple[str, str], dict[str, Commitment]] = defaultdict(dict)
        for commitment in self._list_known_commitments():
            last = commitment.occurrences[-1]
            if commitment.state == "open" and (last.runtime, last.thread_id) in self._changed_thread_keys:
                by_thread[last.runtime, last.thread_id][last.request_id] = commitment
        for key, commitments in by_thread.items():
            for request_id, exchange in context.index.read_next_exchanges(self._threads[key], commitments):
                if retraction := find_unworded_withdrawal(
                    commitments[request_id], exchange, self._find_previous_exchange, context.inference
                ):
                    context.commitments.record_retraction(exchange.project, retraction)

    def _list_known_commitments(self) -> list[Commitment]:
        if self._known_commitments is None:
            self._known_commitments = self._context.commitments.list_commitments()
        return self._known_commitments

    def _refresh_known_commitments(self, project: str) -> None:
        others = [commitment for commitment in self._list_known_commitments() if commitment.project != project]
        self._known_commitments = others + self._context.commitments.list_commitments(project)

    def _find_previous_exchange(self, exchange: Exchange) -> Exchange | None:
        thread = self._threads[exchange.runtime, exchange.thread_id]
        return self._context.index.get_previous_exchange(thread, exchange.request.id)


def _get_thread_key(thread: Thread) -> str:
    return f"{thread.runtime} {thread.id} {thread.project}"


def _hash_exchange(exchange: Exchange) -> str:
    """The hash leaves out paths and lines, so that a fork's copy of an exchange has the same one."""
    texts = [message.text for message in (exchange.request, *exchange.replies)]
    return compute_fingerprint(texts, [(write.path, write.text, write.is_failed) for write in exchange.writes])
