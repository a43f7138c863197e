"""A small builder of ONNX graphs, with the quantized matrix multiplication that training and inference share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray
from onnx import helper, numpy_helper

from threadkeeper.inference.quantization import ROTATION_BLOCK_SIZE, build_rotation

_CONTRIB_DOMAIN = "com.microsoft"
_CONTRIB_OPERATORS = {"MatMulIntegerToFloat", "Gelu"}


class GraphBuilder:
    """Collects nodes and initializers. Each `add_*` method returns the name of the value that it defines."""

    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._initializers: list[onnx.TensorProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []
        self._rotation = self.add_constant(build_rotation())

    def add_input(self, name: str, shape: Sequence[int | str], element_type: int = onnx.TensorProto.FLOAT) -> str:
        """Add an input of the graph."""
        self._inputs.append(helper.make_tensor_value_info(name, element_type, shape))
        return name

    def add_constant(self, value: ArrayLike, dtype: type | None = None) -> str:
        """Add an initializer that the graph file holds."""
        self._initializers.append(numpy_helper.from_array(np.asarray(value, dtype), f"c{len(self._initializers)}"))
        return self._initializers[-1].name

    def add_external_initializer(self, name: str, template: NDArray[Any]) -> str:
        """Add an initializer with the type and the shape of `template`, whose data each session supplies."""
        data_type = helper.np_dtype_to_tensor_dtype(template.dtype)
        tensor = onnx.TensorProto(name=name, data_type=data_type, dims=template.shape)
        tensor.data_location = onnx.TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value=name)
        self._initializers.append(tensor)
        return name

    def add_node(self, operator: str, *inputs: str | list[int], **attributes: Any) -> str:
        """Add a node with one output. An input that is a list becomes an int64 constant."""
        names = [value if isinstance(value, str) else self.add_constant(value, np.int64) for value in inputs]
        output = f"v{len(self._nodes)}"
        domain = _CONTRIB_DOMAIN if operator in _CONTRIB_OPERATORS else None
        self._nodes.append(helper.make_node(operator, names, [output], domain=domain, **attributes))
        return output

    def add_quantized_product(self, rows: str, input_size: int, levels: str, scales: str) -> str:
        """Multiply the matrix `rows` by a result of `quantize_weight`.

        Each row has its own scale, so a text's result does not depend on the other texts in its batch.
        """
        blocks = self.add_node("Reshape", rows, [-1, ROTATION_BLOCK_SIZE])
        rotated = self.add_node("Reshape", self.add_node("MatMul", blocks, self._rotation), [-1, input_size])
        peaks = self.add_node(
            "Max",
            self.add_node("ReduceMax", rotated, [1]),
            self.add_node("Neg", self.add_node("ReduceMin", rotated, [1])),
            self.add_constant(1e-20, np.float32),
        )
        step, zero_point = self.add_constant(1 / 127, np.float32), self.add_constant(128, np.uint8)
        normalized = self.add_node("Mul", rotated, self.add_node("Reciprocal", peaks))
        quantized = self.add_node("QuantizeLinear", normalized, step, zero_point)
        product = self.add_node("MatMulIntegerToFloat", quantized, levels, step, scales, zero_point)
        return self.add_node("Mul", product, peaks)

    def serialize_model(self, output: str) -> bytes:
        """Return the model that computes the float value `output`."""
        outputs = [helper.make_tensor_value_info(output, onnx.TensorProto.FLOAT, None)]
        graph = helper.make_graph(self._nodes, "threadkeeper", self._inputs, outputs, self._initializers)
        operator_sets = [helper.make_opsetid("", 21), helper.make_opsetid(_CONTRIB_DOMAIN, 1)]
        return bytes(helper.make_model(graph, opset_imports=operator_sets, ir_version=10).SerializeToString())
