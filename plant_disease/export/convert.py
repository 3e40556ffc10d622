"""From a TensorFlow function to a LiteRT flatbuffer."""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from tensorflow.lite.python import schema_py_generated as schema
from tensorflow.lite.tools import flatbuffer_utils
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from plant_disease.errors import UserError
from plant_disease.models.blocks import body_of


def frozen(function: Callable[..., Any], spec: tf.TensorSpec) -> Any:
    """One graph with its weights as constants, and outputs in the order that `function` returns them."""
    if keras.backend.backend() != "tensorflow":
        raise UserError(f"converting a model needs KERAS_BACKEND=tensorflow; it is {keras.backend.backend()}")
    return convert_variables_to_constants_v2(tf.function(function, autograph=False).get_concrete_function(spec))


def to_litert(converter: Any, quantize: str | None) -> bytes:
    if quantize:
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if quantize == "fp16":
        converter.target_spec.supported_types = [tf.float16]
    return bytes(converter.convert())


def arranged(content: bytes, outputs: Sequence[str], entries: dict[str, bytes]) -> bytes:
    """With the outputs under these names and in this order (the converter's is arbitrary), and added metadata."""
    model = flatbuffer_utils.convert_bytearray_to_object(content)
    (signature,) = model.signatureDefs
    signature.outputs.sort(key=lambda output: outputs.index(output.name.decode()))
    graph = model.subgraphs[signature.subgraphIndex]
    graph.outputs = [output.tensorIndex for output in signature.outputs]
    for output in signature.outputs:
        graph.tensors[output.tensorIndex].name = output.name
    for name, data in entries.items():
        entry, buffer = schema.MetadataT(), schema.BufferT()
        entry.name, entry.buffer, buffer.data = name, len(model.buffers), np.frombuffer(data, np.uint8)
        model.metadata.append(entry)
        model.buffers.append(buffer)
    return bytes(flatbuffer_utils.convert_object_to_bytearray(model))


def streamlined(body: keras.Model) -> keras.Model:
    """The same numbers from operations that LiteRT's CPU kernels are quicker at."""
    strides: dict[str, Any] = {}

    def call(layer: keras.Layer, *args: Any, **kwargs: Any) -> Any:
        if layer.name.endswith("_subsample"):  # Back into its convolution: XNNPACK has no 1x1 pooling.
            strides[layer.name.replace("_subsample", "_conv")] = layer.strides
            return args[0]
        if layer.name in strides:
            return keras.ops.conv(args[0], layer.kernel.numpy(), strides[layer.name], "same")
        if isinstance(layer, keras.layers.Rescaling):  # A row at a time: broadcasting over 3 channels is slow.
            scale, offset = (np.full(args[0].shape[2:], part, np.float32) for part in (layer.scale, layer.offset))
            return args[0] * scale + offset
        return layer(*args, **kwargs)

    return keras.models.clone_model(body, clone_function=lambda layer: layer, call_function=call)


def backbone(model: keras.Model) -> bytes:
    """backbone.tflite: one photo in, the last feature maps out."""
    body = streamlined(body_of(model))
    spec = tf.TensorSpec((1, *model.input_shape[1:]), name="photo")
    graph = frozen(lambda photo: tf.nest.flatten(body(photo, training=False)), spec)
    return to_litert(tf.lite.TFLiteConverter.from_concrete_functions([graph]), "fp16")
