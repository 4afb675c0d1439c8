"""Writes an ONNX graph one operator at a time, with its weights in a file beside it."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import DTypeLike, NDArray
from onnx import helper, numpy_helper

from nli_onnx.manifest import GRAPH_FILE, WEIGHTS_FILE

Array = NDArray[Any]
Value = str
"""The name of a tensor in a graph."""

_OPSETS = {"": 17, "com.microsoft": 1}
_IR_VERSION = 8
_RUNTIME_OPERATORS = {"FusedMatMul", "Gelu", "MatMulIntegerToFloat"}
"""ONNX Runtime's own operators. The others are standard."""

_INLINE_BYTES = 1024
_ALIGNMENT = 64


class Graph:
    """A graph that `save` writes to `folder`. `graph.Add(a, b)` adds an operator and returns its output.

    An input is a `Value`, or a constant: an array, an integer or a list of integers.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._names = (f"v{number}" for number in itertools.count())
        self._inputs: list[Any] = []
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        (folder / WEIGHTS_FILE).write_bytes(b"")

    def __getattr__(self, operator: str) -> Callable[..., Value]:
        return partial(self._add, operator)

    def input(self, name: str, dtype: DTypeLike, shape: Sequence[str | int]) -> Value:
        self._inputs.append(helper.make_tensor_value_info(name, element_type(dtype), shape))
        return name

    def shape(self, *sizes: Value | int) -> Value:
        """A shape from integers and from values that hold one integer each."""
        return self.Concat(*([size] if isinstance(size, int) else size for size in sizes), axis=0)

    def save(self, outputs: Mapping[str, Value]) -> None:
        """Writes the graph, with these float32 outputs by name."""
        nodes = self._nodes + [helper.make_node("Identity", [v], [name]) for name, v in outputs.items()]
        results = [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in outputs]
        model = helper.make_model(
            helper.make_graph(nodes, "nli", self._inputs, results, self._constants),
            opset_imports=[helper.make_opsetid(*opset) for opset in _OPSETS.items()],
            ir_version=_IR_VERSION,
        )
        (self._folder / GRAPH_FILE).write_bytes(model.SerializeToString())

    def _add(self, operator: str, *inputs: Any, **attributes: Any) -> Value:
        values = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = next(self._names)
        domain = "com.microsoft" if operator in _RUNTIME_OPERATORS else ""
        self._nodes.append(helper.make_node(operator, values, [output], output, domain=domain, **attributes))
        return output

    def _constant(self, content: Any) -> Value:
        array = np.asarray(content, dtype=np.int64 if isinstance(content, int | list) else None)
        name = next(self._names)
        if array.nbytes < _INLINE_BYTES:
            self._constants.append(numpy_helper.from_array(array, name))
            return name
        # Weights in a file of their own are mapped, not read: only the embeddings in use take memory.
        with (self._folder / WEIGHTS_FILE).open("ab") as file:
            file.write(bytes(-file.tell() % _ALIGNMENT))
            place = {"location": WEIGHTS_FILE, "offset": file.tell(), "length": array.nbytes}
            file.write(np.ascontiguousarray(array).data)
        tensor = onnx.TensorProto(name=name, dims=array.shape, data_type=element_type(array.dtype))
        tensor.data_location = onnx.TensorProto.EXTERNAL
        for key, value in place.items():
            tensor.external_data.add(key=key, value=str(value))
        self._constants.append(tensor)
        return name


def element_type(dtype: DTypeLike) -> int:
    """ONNX's number for a numpy type."""
    return int(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))
