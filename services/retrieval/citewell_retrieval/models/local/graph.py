"""Builds an ONNX graph in memory, one operator at a time."""

from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import ArrayLike, NDArray
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from citewell_retrieval.models.local.weights import Floats

_OPSET = 20  # the first with Gelu
_IR_VERSION = 9
_RUNTIME_OPERATORS = "com.microsoft"  # those that ONNX Runtime adds to the standard
_LARGEST_INT8 = 127
_TINY = np.array([1e-12], np.float32)  # added to a scale, since a row of zeros would make it 0


class Graph:
    """Each method adds a value, and returns its name."""

    def __init__(self, *, quantize: bool) -> None:
        """With `quantize`, linear layers compute in 8 bits, which is quicker and takes less memory."""
        self._quantize = quantize
        self._inputs: list[ValueInfoProto] = []
        self._nodes: list[NodeProto] = []
        self._tensors: list[TensorProto] = []
        self._weights: dict[str, onnxruntime.OrtValue] = {}

    def add_input(self, name: str, *, width: int | None = None) -> str:
        """It has an integer for each token, or with a `width` a vector."""
        if width is None:
            self._inputs.append(helper.make_tensor_value_info(name, TensorProto.INT64, [1, "tokens"]))
        else:
            self._inputs.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, "tokens", width]))
        return name

    def add_integers(self, values: ArrayLike) -> str:
        name = f"tensor{len(self._tensors)}"
        self._tensors.append(numpy_helper.from_array(np.asarray(values, np.int64), name))
        return name

    def add_weights(self, values: NDArray[Any]) -> str:
        """They are handed to ONNX Runtime apart from the graph, which can't hold more than 2 GB."""
        name = f"tensor{len(self._tensors)}"
        data_type = helper.np_dtype_to_tensor_dtype(values.dtype)
        tensor = TensorProto(
            name=name, data_type=data_type, dims=values.shape, data_location=TensorProto.EXTERNAL
        )
        tensor.external_data.add(key="location", value=name)
        self._tensors.append(tensor)
        self._weights[name] = onnxruntime.OrtValue.ortvalue_from_numpy(np.ascontiguousarray(values))
        return name

    def apply(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"value{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def apply_linear(self, states: str, matrix: Floats, bias: Floats) -> str:
        if self._quantize:
            product = self._multiply_in_8_bits(states, matrix)
        else:
            product = self.apply("MatMul", states, self.add_weights(matrix))
        return self.apply("Add", product, self.add_weights(bias))

    def _multiply_in_8_bits(self, states: str, matrix: Floats) -> str:
        """Each token is scaled by itself, or one token's outliers would leave the others few levels."""
        column_scales = _scale_columns(matrix)
        integers = np.rint(matrix / column_scales).astype(np.int8)
        largest = self.apply("ReduceMax", self.apply("Abs", states), self.add_integers([-1]))
        token_scales = self.apply("Add", largest, self.add_weights(_TINY))
        product = self.apply(
            "DynamicQuantizeMatMul",
            self.apply("Div", states, token_scales),
            self.add_weights(integers),
            self.add_weights(column_scales),
            domain=_RUNTIME_OPERATORS,
        )
        return self.apply("Mul", product, token_scales)

    def open_session(self, output: str, options: onnxruntime.SessionOptions) -> onnxruntime.InferenceSession:
        outputs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)]
        graph = helper.make_graph(self._nodes, "encoder", self._inputs, outputs, self._tensors)
        opsets = [helper.make_opsetid("", _OPSET), helper.make_opsetid(_RUNTIME_OPERATORS, 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)
        options.add_external_initializers(list(self._weights), list(self._weights.values()))
        return onnxruntime.InferenceSession(
            model.SerializeToString(), options, providers=["CPUExecutionProvider"]
        )


def _scale_columns(matrix: Floats) -> Floats:
    """Return what to divide each column by, so that each weight and each sum of two neighbours fits 8 bits.

    x86 processors without VNNI add two neighbouring products in 16 bits, which larger sums would overflow.
    """
    neighbours = matrix[:-1] + matrix[1:]
    largest = np.maximum(np.abs(matrix).max(axis=0), np.abs(neighbours).max(axis=0))
    return np.asarray(largest / _LARGEST_INT8 + _TINY, np.float32)
