"""The ONNX graph of one encoder layer. It holds no weights: the product runs it once for each layer."""

import numpy as np
import onnx

from threadkeeper.inference import architecture
from threadkeeper.inference.architecture import HEAD_COUNT, HEAD_SIZE, HIDDEN_SIZE, MAX_TOKEN_COUNT
from threadkeeper.inference.derived import Arrays
from training.graph_builder import GraphBuilder


def build_layer_graph(templates: Arrays) -> bytes:
    """Return the graph for initializers like `templates`, a result of `derived.build_layer`."""
    builder = GraphBuilder()
    for name, template in templates.items():
        builder.add_external_initializer(name, template)
    hidden = builder.add_input("hidden", ["text", "token", HIDDEN_SIZE])
    mask_bias = builder.add_input("mask_bias", ["text", 1, 1, "token"])
    output_length = builder.add_input("output_length", [1], onnx.TensorProto.INT64)

    def add_projection(name: str, rows: str) -> str:
        input_size = len(templates[f"{name}.levels"])
        product = builder.add_quantized_product(rows, input_size, f"{name}.levels", f"{name}.scales")
        return builder.add_node("Add", product, f"{name}.bias")

    def add_residual_norm(name: str, rows: str, update: str) -> str:
        total = builder.add_node("Add", rows, update)
        epsilon = architecture.LAYER_NORM_EPSILON
        return builder.add_node("LayerNormalization", total, f"{name}.weight", f"{name}.bias", epsilon=epsilon)

    context = _add_attention(builder, hidden, add_projection("attention_input", hidden), mask_bias)
    hidden, context = (builder.add_node("Slice", value, [0], output_length, [1]) for value in (hidden, context))
    rows = builder.add_node("Flatten", hidden, axis=2)
    rows = add_residual_norm("attention_norm", rows, add_projection("attention_output", context))
    expanded = builder.add_node("Gelu", add_projection("expansion", rows))
    rows = add_residual_norm("output_norm", rows, add_projection("contraction", expanded))
    return builder.serialize_model(builder.add_node("Reshape", rows, builder.add_node("Shape", hidden)))


def _add_attention(builder: GraphBuilder, hidden: str, projected: str, mask_bias: str) -> str:
    """Return the context as (text, token, head, channel)."""
    add_node = builder.add_node
    length = add_node("Shape", hidden, start=1, end=2)
    shape = add_node("Concat", add_node("Shape", hidden, end=2), [3, HEAD_COUNT, HEAD_SIZE], axis=0)
    parts = add_node("Transpose", add_node("Reshape", projected, shape), perm=[2, 0, 3, 1, 4])
    queries, keys, values = (add_node("Gather", parts, builder.add_constant(i, np.int64)) for i in range(3))
    scores = add_node(
        "Sum",
        add_node("MatMul", queries, add_node("Transpose", keys, perm=[0, 1, 3, 2])),
        _add_position_scores(builder, queries, "position_keys", length),
        add_node("Transpose", _add_position_scores(builder, keys, "position_queries", length), perm=[0, 1, 3, 2]),
    )
    scores = add_node("Mul", scores, builder.add_constant(architecture.ATTENTION_SCALE, np.float32))
    weights = add_node("Softmax", add_node("Add", scores, mask_bias))
    return add_node("Transpose", add_node("MatMul", weights, values), perm=[0, 2, 1, 3])


def _add_position_scores(builder: GraphBuilder, content: str, table: str, length: str) -> str:
    """Return scores whose entry (i, j) is row i of `content` times column `MAX_TOKEN_COUNT + j - i` of `table`."""
    add_node = builder.add_node
    first_column, end_column = (add_node(operator, [MAX_TOKEN_COUNT], length) for operator in ("Sub", "Add"))
    scores = add_node("MatMul", content, add_node("Slice", table, first_column, end_column, [2]))
    # Rereading the rows with one column fewer shifts row i by i columns, which is faster than a gather.
    flattened = add_node("Slice", add_node("Reshape", scores, [0, 0, -1]), length, [2 * MAX_TOKEN_COUNT**2], [2])
    shifted = add_node("Reshape", flattened, add_node("Concat", [0, 0], length, [-1], axis=0))
    return add_node("Slice", shifted, [0], length, [3])
