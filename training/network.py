"""The DeBERTa-v2 encoder with a LoRA adapter, written for training on a CPU.

The frozen matrices are multiplied in 8 bits by onnxruntime, forwards and backwards. On AVX2 that is more than twice as
fast as float32 in torch, and the adapter is trained under the quantization noise that it meets in the product.
"""

from collections.abc import Sequence
from typing import Any

import onnxruntime
import torch
from torch import Tensor, nn
from torch.nn import functional

from threadkeeper.inference import architecture
from threadkeeper.inference.architecture import HEAD_COUNT, HEAD_SIZE, HIDDEN_SIZE, MAX_TOKEN_COUNT
from threadkeeper.inference.quantization import quantize_weight
from threadkeeper.inference.tensors import FloatArray, TensorFile
from training.graph_builder import GraphBuilder

FIRST_ADAPTED_LAYER = 4
LORA_RANK = 16
LORA_SCALE = 2.0

type TokenBatch = Sequence[Sequence[int]]


class QuantizedMatrix:
    """A constant matrix (outputs by inputs) that multiplies the last axis of a tensor."""

    def __init__(self, weight: FloatArray) -> None:
        builder = GraphBuilder()
        input_size = weight.shape[1]
        levels, scales = map(builder.add_constant, quantize_weight(weight))
        product = builder.add_quantized_product(
            builder.add_input("rows", ["row", input_size]), input_size, levels, scales
        )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_cpu_mem_arena = False
        self._session = onnxruntime.InferenceSession(builder.serialize_model(product), options)

    def multiply_rows(self, values: Tensor) -> Tensor:
        """Return the product, which has no gradient."""
        rows = values.detach().reshape(-1, values.shape[-1]).contiguous().numpy()
        return torch.from_numpy(self._session.run(None, {"rows": rows})[0])


class _AdaptedProduct(torch.autograd.Function):
    """rows @ (frozen + LORA_SCALE * up @ down).T + bias, accumulated in place."""

    @staticmethod
    def forward(context: Any, rows: Tensor, down: Tensor, up: Tensor, projection: Projection) -> Tensor:
        reduced = rows @ down.T * LORA_SCALE
        context.save_for_backward(rows, reduced, down, up)
        context.projection = projection
        return projection.matrix.multiply_rows(rows).add_(projection.bias).addmm_(reduced, up.T)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, Tensor, Tensor, None]:
        rows, reduced, down, up = context.saved_tensors
        (gradient,) = gradients
        reduced_gradient = gradient @ up * LORA_SCALE
        rows_gradient = None
        if context.needs_input_grad[0]:
            rows_gradient = context.projection.transpose.multiply_rows(gradient).addmm_(reduced_gradient, down)
        return rows_gradient, reduced_gradient.T @ rows, (reduced.T @ gradient).T, None


class Projection(nn.Module):
    """A frozen linear module, with a low-rank update from `FIRST_ADAPTED_LAYER` on."""

    def __init__(self, base: TensorFile, layer_index: int, name: str) -> None:
        super().__init__()
        weight, bias = architecture.read_layer_module(base, layer_index, name)
        self.matrix = QuantizedMatrix(weight)
        self.bias = torch.from_numpy(bias)
        self.is_adapted = layer_index >= FIRST_ADAPTED_LAYER
        if self.is_adapted:
            output_size, input_size = weight.shape
            rank = LORA_RANK * (2 if name == "attention_input" else 1)  # It holds the queries, keys and values.
            self.transpose = QuantizedMatrix(weight.T)
            self.down = nn.Parameter(torch.empty(rank, input_size).uniform_(-1, 1) * input_size**-0.5)
            self.up = nn.Parameter(torch.zeros(output_size, rank))

    def forward(self, values: Tensor) -> Tensor:
        """Project the last axis of `values`."""
        rows = values.reshape(-1, values.shape[-1])
        if self.is_adapted:
            product: Tensor = _AdaptedProduct.apply(rows, self.down, self.up, self)  # type: ignore[no-untyped-call]
        else:
            product = self.matrix.multiply_rows(rows).add_(self.bias)
        return product.reshape(*values.shape[:-1], -1)


class Layer(nn.Module):
    """One encoder layer with disentangled attention."""

    def __init__(self, base: TensorFile, index: int) -> None:
        super().__init__()
        self.attention_input = Projection(base, index, "attention_input")
        self.attention_output = Projection(base, index, "attention_output")
        self.expansion = Projection(base, index, "expansion")
        self.contraction = Projection(base, index, "contraction")
        self._attention_norm = _convert_arrays(architecture.read_layer_module(base, index, "attention_norm"))
        self._output_norm = _convert_arrays(architecture.read_layer_module(base, index, "output_norm"))
        self._position_queries, self._position_keys = _convert_arrays(architecture.compute_position_tables(base, index))
        self._is_last = index == architecture.LAYER_COUNT - 1

    def forward(self, hidden: Tensor, mask: Tensor) -> Tensor:
        """Return the next hidden state. The last layer returns only the first token, which its head reads."""
        context = self._compute_attention(hidden, mask)
        if self._is_last:
            hidden, context = hidden[:, :1], context[:, :1]
        hidden = _normalize_rows(hidden + self.attention_output(context), self._attention_norm)
        return _normalize_rows(hidden + self.contraction(functional.gelu(self.expansion(hidden))), self._output_norm)

    def _compute_attention(self, hidden: Tensor, mask: Tensor) -> Tensor:
        batch_size, length, _ = hidden.shape
        projected = self.attention_input(hidden).view(batch_size, length, 3, HEAD_COUNT, HEAD_SIZE)
        queries, keys, values = projected.permute(2, 3, 0, 1, 4).contiguous()  # (head, text, token, channel)
        columns = slice(MAX_TOKEN_COUNT - length, MAX_TOKEN_COUNT + length)
        offsets = torch.arange(length)[:, None] - torch.arange(length) + length

        def score_positions(content: Tensor, table: Tensor, indexes: Tensor) -> Tensor:
            scores = (content.flatten(1, 2) @ table[:, :, columns]).view(HEAD_COUNT, batch_size, length, -1)
            return scores.gather(-1, indexes.expand(HEAD_COUNT, batch_size, -1, -1))

        scores = (
            queries @ keys.mT
            + score_positions(queries, self._position_keys, offsets)
            + score_positions(keys, self._position_queries, offsets.T).mT
        )
        weights = (scores * architecture.ATTENTION_SCALE + (mask[:, None, :] - 1) * 1e4).softmax(-1)
        context: Tensor = (weights @ values).permute(1, 2, 0, 3).flatten(2)
        return context


class Network(nn.Module):
    """The encoder and its heads. Its parameters are exactly the weights that are trained."""

    def __init__(self, base: TensorFile) -> None:
        super().__init__()
        self._base = base
        self._input_norm = architecture.read_module(base, "deberta.embeddings.LayerNorm")
        self._pooler = _convert_arrays(architecture.read_module(base, "pooler.dense"))
        self.layers = nn.ModuleList(Layer(base, index) for index in range(architecture.LAYER_COUNT))
        self.durability_head = nn.Linear(HIDDEN_SIZE, 1)
        self.relation_head = nn.Linear(HIDDEN_SIZE, 3)
        weight, bias = _convert_arrays(architecture.read_module(base, "classifier"))
        self.relation_head.load_state_dict({"weight": weight, "bias": bias})

    def compute_token_mean(self, batch: TokenBatch, layer_count: int) -> Tensor:
        """Return each text's mean hidden state after `layer_count` layers."""
        hidden, mask = self._encode_batch(batch, layer_count)
        return (hidden * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)

    def compute_durability_logits(self, batch: TokenBatch) -> Tensor:
        """Return the logits of (not durable, durable); the first is always zero."""
        logits = self.durability_head(self.compute_token_mean(batch, architecture.DURABILITY_LAYER_COUNT))
        return functional.pad(logits, (1, 0))

    def compute_relation_logits(self, batch: TokenBatch) -> Tensor:
        """Return the logits of (entailment, neutral, contradiction)."""
        hidden, _ = self._encode_batch(batch, architecture.LAYER_COUNT)
        logits: Tensor = self.relation_head(functional.gelu(functional.linear(hidden[:, 0], *self._pooler)))
        return logits

    def _encode_batch(self, batch: TokenBatch, layer_count: int) -> tuple[Tensor, Tensor]:
        hidden, mask = _convert_arrays(architecture.embed_tokens(self._base, self._input_norm, batch))
        for layer in list(self.layers)[:layer_count]:
            hidden = layer(hidden, mask)
        return hidden, mask


def _convert_arrays(arrays: tuple[FloatArray, FloatArray]) -> tuple[Tensor, Tensor]:
    return torch.from_numpy(arrays[0]), torch.from_numpy(arrays[1])


def _normalize_rows(values: Tensor, norm: tuple[Tensor, Tensor]) -> Tensor:
    return functional.layer_norm(values, (HIDDEN_SIZE,), *norm, architecture.LAYER_NORM_EPSILON)
