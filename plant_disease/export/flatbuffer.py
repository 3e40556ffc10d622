"""A LiteRT model opened for rewriting. Tensors are known by their numbers."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter

KIND, FUSED = schema.BuiltinOperator, schema.ActivationFunctionType
Operator = Any
Shape = tuple[int, ...]


class Graph:
    """`operators` are the model's own. `add` and `keep` build the list that replaces them."""

    def __init__(self, content: bytes) -> None:
        self.model = schema.ModelT.InitFromPackedBuf(content, 0)
        self.body = self.model.subgraphs[0]
        self.halves = {  # The fp16 constant that each float one is made from.
            op.outputs[0]: op.inputs[0]
            for op in self.body.operators
            if self.body.tensors[op.inputs[0]].type == schema.TensorType.FLOAT16 and self.kind(op) == KIND.DEQUANTIZE
        }
        self.operators = [op for op in self.body.operators if op.outputs[0] not in self.halves]
        self.body.operators = []

    def kind(self, operator: Operator) -> int:
        return int(self.model.operatorCodes[operator.opcodeIndex].builtinCode)

    def shape(self, tensor: int) -> Shape:
        return tuple(self.body.tensors[tensor].shape)

    def stored(self, tensor: int) -> Any:
        """A constant's bytes; None for a tensor that is computed."""
        return self.model.buffers[self.body.tensors[self.halves.get(tensor, tensor)].buffer].data

    def values(self, tensor: int) -> np.ndarray:
        """Of a float constant, which may be stored as fp16."""
        flat = self.stored(tensor).view(np.float16 if tensor in self.halves else np.float32)
        return np.array(flat.reshape(self.shape(tensor)), np.float32)

    def tensor(self, shape: Shape, dtype: str = "float32", scale: Any = None, zero: int = 0, axis: int = 0) -> int:
        """An integer tensor has one `scale`, or one for each step along `axis`."""
        made = schema.TensorT(shape=list(shape), type=getattr(schema.TensorType, dtype.upper()))
        if scale is not None:
            scales = np.atleast_1d(scale).astype(np.float32)
            made.quantization = schema.QuantizationParametersT(
                scale=scales, zeroPoint=np.full(len(scales), zero, np.int64), quantizedDimension=axis
            )
        self.body.tensors.append(made)
        return len(self.body.tensors) - 1

    def constant(self, values: np.ndarray, dtype: str = "float32", scale: Any = None, axis: int = 0) -> int:
        tensor = self.tensor(values.shape, dtype, scale, 0, axis)
        self.body.tensors[tensor].buffer = len(self.model.buffers)
        self.model.buffers.append(schema.BufferT(np.frombuffer(values.astype(dtype).tobytes(), np.uint8)))
        return tensor

    def add(self, kind: int, inputs: Sequence[int], output: int, options: Any = None) -> int:
        self.model.operatorCodes.append(schema.OperatorCodeT(deprecatedBuiltinCode=min(kind, 127), builtinCode=kind))
        made = schema.OperatorT(len(self.model.operatorCodes) - 1, builtinOptions=options)
        if options:
            made.builtinOptionsType = getattr(schema.BuiltinOptions, type(options).__name__.removesuffix("T"))
        return self.add_like(made, inputs, output)

    def add_like(self, operator: Operator, inputs: Sequence[int], output: int, **options: int) -> int:
        made = copy(operator)
        made.inputs = [self.constant(self.values(one)) if one in self.halves else one for one in inputs]
        made.outputs, made.builtinOptions = [output], copy(operator.builtinOptions)
        for name, value in options.items():
            setattr(made.builtinOptions, name, value)
        self.body.operators.append(made)
        return output

    def keep(self, operator: Operator) -> None:
        self.add_like(operator, operator.inputs, operator.outputs[0])
        self.body.operators[-1].outputs = operator.outputs

    def packed(self) -> bytes:
        """Without the constants that are no longer read."""
        read = {tensor for operator in self.body.operators for tensor in operator.inputs}
        for number, tensor in enumerate(self.body.tensors):
            if number not in read:
                tensor.buffer = 0
        used = {tensor.buffer for tensor in self.body.tensors}
        self.model.buffers = [one if i in used else schema.BufferT() for i, one in enumerate(self.model.buffers)]
        self.model.metadata = None
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        return bytes(builder.Output())


def activations(content: bytes, tensors: set[int], photos: Iterable[np.ndarray]) -> Iterator[dict[int, np.ndarray]]:
    """What these tensors hold for each prepared photo."""
    graph = Graph(content)
    for operator in graph.operators:
        graph.keep(operator)
    graph.body.outputs = sorted(tensors - set(graph.body.inputs))
    interpreter = Interpreter(model_content=graph.packed(), num_threads=1)
    interpreter.allocate_tensors()
    for photo in photos:
        interpreter.set_tensor(graph.body.inputs[0], photo[None])
        interpreter.invoke()
        yield {tensor: interpreter.get_tensor(tensor) for tensor in tensors}
