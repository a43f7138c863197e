"""The interface to the local model. Cached results need neither onnxruntime nor the model's files."""

import contextlib
import functools
import itertools
import os
import struct
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from threadkeeper.core.errors import ThreadkeeperError
from threadkeeper.inference.cache import InferenceCache
from threadkeeper.inference.model_files import ModelMissingError, compute_model_version, is_model_downloaded

if TYPE_CHECKING:
    from threadkeeper.inference.model import Model, Task
    from threadkeeper.inference.tensors import FloatArray

__all__ = ["Inference", "InferenceTimeoutError", "ModelMissingError", "Neighbor", "RelationScores"]

# Inputs are sorted by length only within a chunk, so that a deadline leaves the first ones computed.
_CHUNK_SIZE = 128
_MAX_DEFAULT_THREAD_COUNT = 4


class InferenceTimeoutError(ThreadkeeperError):
    """The deadline passed before every result was computed. Those that were computed are cached."""


class RelationScores(NamedTuple):
    """The probabilities that a premise entails, and that it contradicts, a hypothesis."""

    entailment: float
    contradiction: float


class Neighbor(NamedTuple):
    """A candidate's index, and its similarity to the query: 1 for the same text, about 0 for an unrelated one."""

    index: int  # type: ignore[assignment]  # It shadows `tuple.index`, which nothing needs here.
    similarity: float


class Inference:
    """Scores and embeds text, and caches every result by content hash and model version.

    On a cache miss, a method raises `InferenceTimeoutError` once `deadline` (a value of `time.monotonic`) has passed,
    and `ModelMissingError` if the model is not downloaded. `on_progress` receives the numbers of computed and of all
    cache misses of the current call. The model reads at most 128 tokens of a text or a pair.
    """

    def __init__(
        self,
        model_directory: Path,
        cache_path: Path,
        *,
        deadline: float | None = None,
        on_progress: Callable[[int, int], None] | None = None,
        thread_count: int | None = None,
    ) -> None:
        self.model_directory = model_directory
        self.deadline = deadline
        self.on_progress = on_progress
        self.thread_count = thread_count or min(os.process_cpu_count() or 1, _MAX_DEFAULT_THREAD_COUNT)
        self._cache_path = cache_path

    @property
    def is_available(self) -> bool:
        """Whether the model's files are present."""
        return is_model_downloaded(self.model_directory)

    @property
    def version(self) -> str:
        """An identifier that changes whenever results can change."""
        return compute_model_version()

    def score_durability(self, texts: Sequence[str]) -> list[float]:
        """Return the probability that each text should still hold next week. `passages` prepares the texts."""
        return [struct.unpack("<f", result)[0] for result in self._get_results("durability", [(t,) for t in texts])]

    def score_relations(self, pairs: Sequence[tuple[str, str]]) -> list[RelationScores]:
        """Return the scores of each (premise, hypothesis), in that direction only."""
        rows = (struct.unpack("<3f", result) for result in self._get_results("relation", pairs))
        return [RelationScores(entailment, contradiction) for entailment, _, contradiction in rows]

    def embed_texts(self, texts: Sequence[str]) -> FloatArray:
        """Return a matrix with one unit row for each text."""
        import numpy as np

        from threadkeeper.inference.architecture import HIDDEN_SIZE

        results = self._get_results("embedding", [(text,) for text in texts])
        return np.frombuffer(b"".join(results), "<f2").reshape(len(texts), HIDDEN_SIZE).astype(np.float32)

    def embed_tokens(self, texts: Sequence[str]) -> list[bytes]:
        """Return for each text one binary vector per token, for `neighbors.align_tokens`."""
        return self._get_results("tokens", [(text,) for text in texts])

    def find_neighbors(self, queries: Sequence[str], candidates: Sequence[str], count: int) -> list[list[Neighbor]]:
        """Return each query's `count` most similar candidates, best first. A query among them finds itself."""
        if not queries or not candidates or count <= 0:
            return [[] for _ in queries]
        from threadkeeper.inference.neighbors import rank_candidates

        embeddings = self.embed_texts([*queries, *candidates])
        rankings = rank_candidates(queries, embeddings[: len(queries)], candidates, embeddings[len(queries) :], count)
        return [list(itertools.starmap(Neighbor, ranking)) for ranking in rankings]

    @functools.cached_property
    def _cache(self) -> InferenceCache:
        return InferenceCache(self._cache_path, self.version)

    @functools.cached_property
    def _model(self) -> Model:
        from threadkeeper.inference.model import Model

        return Model(self.model_directory)

    def _get_results(self, task: Task, inputs: Sequence[tuple[str, ...]]) -> list[bytes]:
        if not inputs:
            return []
        keys = [self._cache.compute_key(task, texts) for texts in inputs]
        with contextlib.closing(self._cache):
            results = self._cache.read_results(set(keys))
            if misses := {key: texts for key, texts in zip(keys, inputs, strict=True) if key not in results}:
                results |= self._compute_results(task, misses)
        return [results[key] for key in keys]

    def _compute_results(self, task: Task, misses: Mapping[bytes, tuple[str, ...]]) -> dict[bytes, bytes]:
        if not self.is_available:
            raise ModelMissingError(f"{self.model_directory} has no model. Run `threadkeeper model download`.")
        self._check_deadline(len(misses))
        results: dict[bytes, bytes] = {}
        for keys in itertools.batched(misses, _CHUNK_SIZE, strict=False):
            batches = self._model.compute_results(task, [misses[key] for key in keys], self.thread_count)
            with contextlib.closing(batches):
                for batch in batches:
                    batch_results = {keys[index]: result for index, result in batch.items()}
                    self._cache.write_results(batch_results)
                    results |= batch_results
                    if self.on_progress:
                        self.on_progress(len(results), len(misses))
                    self._check_deadline(len(misses) - len(results))
        return results

    def _check_deadline(self, remaining_count: int) -> None:
        if remaining_count and self.deadline is not None and time.monotonic() >= self.deadline:
            raise InferenceTimeoutError(
                f"The deadline passed with {remaining_count} inputs left. Run the command again."
            )
