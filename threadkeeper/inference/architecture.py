"""The shape of the network and the base model's tensors, shared by training and the build step."""

from collections.abc import Sequence

import numpy as np

from threadkeeper.inference.tensors import FloatArray, TensorFile

HIDDEN_SIZE = 768
HEAD_COUNT = 12
HEAD_SIZE = HIDDEN_SIZE // HEAD_COUNT
LAYER_COUNT = 12
EMBEDDING_LAYER_COUNT = 7
DURABILITY_LAYER_COUNT = 10
# The base model buckets relative positions logarithmically beyond 128. Up to there, each has its own row.
MAX_TOKEN_COUNT = 128
LAYER_NORM_EPSILON = 1e-7
ATTENTION_SCALE = (3 * HEAD_SIZE) ** -0.5
_TOKEN_TABLE = "deberta.embeddings.word_embeddings.weight"

# Each projection of a layer, and the base model's modules that it concatenates.
PROJECTIONS = {
    "attention_input": ("attention.self.query_proj", "attention.self.key_proj", "attention.self.value_proj"),
    "attention_output": ("attention.output.dense",),
    "expansion": ("intermediate.dense",),
    "contraction": ("output.dense",),
}
NORMALIZATIONS = {"attention_norm": "attention.output.LayerNorm", "output_norm": "output.LayerNorm"}


def read_module(base: TensorFile, name: str) -> tuple[FloatArray, FloatArray]:
    """Return the weight and the bias of the module `name`."""
    return base.read_tensor(f"{name}.weight"), base.read_tensor(f"{name}.bias")


def read_layer_module(base: TensorFile, layer_index: int, name: str) -> tuple[FloatArray, FloatArray]:
    """Return the weight and the bias of `name`, a key of `PROJECTIONS` or `NORMALIZATIONS`, in a layer."""
    modules = PROJECTIONS.get(name) or (NORMALIZATIONS[name],)
    weights, biases = zip(
        *(read_module(base, f"deberta.encoder.layer.{layer_index}.{m}") for m in modules), strict=True
    )
    return np.concatenate(weights), np.concatenate(biases)


def compute_position_tables(base: TensorFile, layer_index: int) -> tuple[FloatArray, FloatArray]:
    """Return a layer's position queries and keys, which the adapter does not change.

    Both have the shape (head, `HEAD_SIZE`, 2 * `MAX_TOKEN_COUNT`). Column `MAX_TOKEN_COUNT + i - j` serves the token
    at index i when it attends to the token at index j.
    """
    table = base.read_tensor("deberta.encoder.rel_embeddings.weight")
    center = len(table) // 2
    table = table[center - MAX_TOKEN_COUNT : center + MAX_TOKEN_COUNT]
    table = _normalize_rows(table, read_module(base, "deberta.encoder.LayerNorm"))
    weight, bias = read_layer_module(base, layer_index, "attention_input")
    projected = weight[: 2 * HIDDEN_SIZE] @ table.T + bias[: 2 * HIDDEN_SIZE, None]
    queries, keys = projected.reshape(2, HEAD_COUNT, HEAD_SIZE, -1)
    return queries, keys


def embed_tokens(
    base: TensorFile, input_norm: tuple[FloatArray, FloatArray], batch: Sequence[Sequence[int]]
) -> tuple[FloatArray, FloatArray]:
    """Pad `batch`, and return the input of the first layer and a mask that is 0 for padding and 1 elsewhere."""
    length = max(map(len, batch))
    token_ids = np.array([[*ids, *[0] * (length - len(ids))] for ids in batch])
    rows = _normalize_rows(base.read_rows(_TOKEN_TABLE, token_ids.ravel().tolist()), input_norm)
    return rows.reshape(len(batch), length, HIDDEN_SIZE), (token_ids != 0).astype(np.float32)


def _normalize_rows(rows: FloatArray, norm: tuple[FloatArray, FloatArray]) -> FloatArray:
    deviations = np.sqrt(rows.var(1, keepdims=True) + LAYER_NORM_EPSILON)
    normalized: FloatArray = (rows - rows.mean(1, keepdims=True)) / deviations * norm[0] + norm[1]
    return normalized
