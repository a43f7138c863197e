"""Run the local model: onnxruntime executes the encoder's layers, and numpy its input and its heads."""

import math
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from threadkeeper.inference import architecture
from threadkeeper.inference.derived import DerivedArrays
from threadkeeper.inference.model_files import ADAPTER_PATH, LAYER_GRAPH_PATH, WEIGHTS_FILE
from threadkeeper.inference.tensors import FloatArray, TensorFile

type Task = Literal["durability", "relation", "embedding", "tokens"]

_LAYER_COUNTS: dict[Task, int] = {
    "tokens": architecture.EMBEDDING_LAYER_COUNT - 1,
    "embedding": architecture.EMBEDDING_LAYER_COUNT,
    "durability": architecture.DURABILITY_LAYER_COUNT,
    "relation": architecture.LAYER_COUNT,
}
_BATCH_TOKEN_COUNT = 192
_MAX_PADDING_RATIO = 1.15


class Model:
    """The base model with the adapter. A layer is loaded when a task first needs it."""

    def __init__(self, model_directory: Path) -> None:
        onnxruntime.disable_telemetry_events()
        self._derived = DerivedArrays(model_directory)
        self._tokenizer = self._derived.load_tokenizer()
        self._sessions: list[onnxruntime.InferenceSession] = []
        self._base = TensorFile(model_directory / WEIGHTS_FILE.name)
        self._input_norm = architecture.read_module(self._base, "deberta.embeddings.LayerNorm")
        self._pooler = architecture.read_module(self._base, "pooler.dense")
        adapter = TensorFile(ADAPTER_PATH)
        head_tasks = _LAYER_COUNTS.keys() - {"tokens"}
        self._heads = {task: architecture.read_module(adapter, f"{task}_head") for task in head_tasks}

    def load_layers(self, task: Task) -> None:
        """Load the layers that `task` needs."""
        for layer_index in range(len(self._sessions), _LAYER_COUNTS[task]):
            arrays = self._derived.load_layer(layer_index)
            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads = 1  # One batch per thread scales better, above all on a busy machine.
            options.enable_cpu_mem_arena = False  # Each layer's session would retain an arena of its own.
            options.enable_mem_pattern = False
            values = [onnxruntime.OrtValue.ortvalue_from_numpy(array) for array in arrays.values()]
            options.add_external_initializers(list(arrays), values)
            self._sessions.append(
                onnxruntime.InferenceSession(LAYER_GRAPH_PATH.read_bytes(), options, ["CPUExecutionProvider"])
            )

    def compute_results(
        self, task: Task, inputs: Sequence[tuple[str, ...]], thread_count: int
    ) -> Generator[dict[int, bytes]]:
        """Yield, batch by batch, the results by index into `inputs`. Closing the iterator cancels the rest.

        A result is little-endian: float32 probabilities (durable; or entailment, neutral and contradiction), or a
        float16 unit vector. For `tokens`, it is the packed sign bits of each token's hidden state.
        """
        self.load_layers(task)
        encode = self._tokenizer.encode_pair if task == "relation" else self._tokenizer.encode_text
        token_ids = [encode(*texts) for texts in inputs]

        def compute_batch(indexes: list[int]) -> dict[int, bytes]:
            if task == "tokens":
                hidden, _ = self._encode_batch([token_ids[index] for index in indexes], _LAYER_COUNTS[task])
                signs = zip(indexes, np.packbits(hidden > 0, axis=2), strict=True)
                return {index: bits[1 : len(token_ids[index]) - 1].tobytes() for index, bits in signs}
            rows = self._compute_outputs(task, [token_ids[index] for index in indexes])
            return dict(zip(indexes, map(bytes, rows.astype("<f2" if task == "embedding" else "<f4")), strict=True))

        with ThreadPoolExecutor(thread_count) as pool:
            yield from pool.map(compute_batch, _build_batches(token_ids), buffersize=thread_count)

    def _compute_outputs(self, task: Task, batch: list[list[int]]) -> FloatArray:
        hidden, mask = self._encode_batch(batch, _LAYER_COUNTS[task])
        features: NDArray[np.floating]
        if task == "relation":
            pooled = _apply_linear(hidden[:, 0], self._pooler)
            features = pooled * (1 + np.vectorize(math.erf)(pooled / math.sqrt(2))) / 2
        else:
            features = (hidden * mask[..., None]).sum(1) / mask.sum(1, keepdims=True)
        outputs = _apply_linear(features, self._heads[task])
        if task == "durability":
            return (1 + np.tanh(outputs / 2)) / 2
        if task == "relation":
            outputs = np.exp(outputs - outputs.max(1, keepdims=True))
        outputs /= np.linalg.norm(outputs, ord=1 if task == "relation" else 2, axis=1, keepdims=True)
        return outputs

    def _encode_batch(self, batch: list[list[int]], layer_count: int) -> tuple[FloatArray, FloatArray]:
        hidden, mask = architecture.embed_tokens(self._base, self._input_norm, batch)
        mask_bias = (mask[:, None, None, :] - 1) * 1e4
        for layer_index, session in enumerate(self._sessions[:layer_count]):
            # The relation head reads only the first token of the last layer.
            output_length = 1 if layer_index == architecture.LAYER_COUNT - 1 else mask.shape[1]
            feed = {"hidden": hidden, "mask_bias": mask_bias, "output_length": np.array([output_length], np.int64)}
            (hidden,) = session.run(None, feed)
        return hidden, mask


def _apply_linear(rows: NDArray[np.floating], module: tuple[FloatArray, FloatArray]) -> FloatArray:
    # Unlike `@`, einsum does not start BLAS threads, which would spin on the cores that the encoder needs.
    product: FloatArray = np.einsum("ij,kj->ik", rows, module[0])
    return product + module[1]


def _build_batches(token_ids: Sequence[list[int]]) -> list[list[int]]:
    """Group the indexes of inputs that have nearly one length."""
    batches: list[list[int]] = []
    for index in sorted(range(len(token_ids)), key=lambda index: len(token_ids[index])):
        length = len(token_ids[index])
        if (
            batches
            and (len(batches[-1]) + 1) * length <= _BATCH_TOKEN_COUNT
            and length <= len(token_ids[batches[-1][0]]) * _MAX_PADDING_RATIO
        ):
            batches[-1].append(index)
        else:
            batches.append([index])
    return batches
