"""quick.tflite: backbone.tflite with narrower, int8 convolutions, fitted to what they get from real photos."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from ai_edge_litert.schema_py_generated import DepthwiseConv2DOptionsT, Padding

from plant_disease.datasets.reading import read_each
from plant_disease.diagnosis.card import Card
from plant_disease.diagnosis.runner import Runner, prepare
from plant_disease.export.flatbuffer import FUSED, KIND, Graph, Operator, activations
from plant_disease.export.rounding import main_directions, rounded
from plant_disease.progress import log

PHOTOS, CHECKED = 48, 16  # To fit on, and the fewest others to check on.
MOST_CHECKED = 80  # On few, one odd photo can rule out a quicker graph.
MAX_GAP = 0.07  # From the backbone's features, as a share of their length. Up to this, close calls catch the errors.
HEADROOM = 1.2  # Over the largest value seen: clipping costs far more than coarser steps do.
LANES = 16  # Channels that are computed at a time. With fewer, int8 gains nothing.
LOST = (0.03, 0.01, 0.003)  # The shares of its outputs' variance that a narrowed convolution may lose, tried in turn.
NARROW_ENOUGH = 0.7  # Of its width, to pay for the convolution that widens it again.


class Seen(NamedTuple):
    ranges: dict[int, np.ndarray]  # By tensor, the lowest and highest value.
    patches: dict[int, np.ndarray]  # By a convolution's output, what it read: samples x height x width x channels.


def quick_backbone(backbone: bytes, card: Card, paths: Sequence[str]) -> bytes | None:
    """None with too few photos, no convolutions to gain on, or features that stray too far from the backbone's."""
    if len(paths) < PHOTOS + CHECKED or not convolutions(Graph(backbone)):
        return None
    chosen = np.random.default_rng(0).permutation(paths)[: PHOTOS + MOST_CHECKED].tolist()
    photos = [one for one in read_each(chosen, card.size, np.asarray, "Quantising") if isinstance(one, np.ndarray)]
    if len(photos) <= PHOTOS:
        return None
    fitted, checked = [prepare(pixels, card) for pixels in photos[:PHOTOS]], photos[PHOTOS:]
    tries = map(partial(narrowed, backbone, watch(backbone, fitted)), LOST)
    wanted = path_features(backbone, card, checked)

    def gap(changed: bytes) -> float:
        """Of the path whose features moved most."""
        pairs = zip(path_features(changed, card, checked), wanted, strict=True)
        gaps = [np.linalg.norm(got - own, axis=1) / (np.linalg.norm(own, axis=1) + 1e-30) for got, own in pairs]
        return float(np.mean(gaps, 1).max())

    source = next((one for one in tries if gap(one) < 0.75 * MAX_GAP), backbone)
    del tries  # And with it the patches, before more are taken.
    quick = Quantiser(source, watch(source, fitted)).packed()
    if (found := gap(quick)) < MAX_GAP:
        return quick
    log.info(f"This model will run in float: int8 moves its features by {found:.1%}, and the limit is {MAX_GAP:.0%}.")
    return None


def path_features(backbone: bytes, card: Card, photos: Sequence[np.ndarray]) -> list[np.ndarray]:
    """For each path, a row a photo."""
    runner = Runner(backbone, card)
    rows = ([grid.mean((0, 1)) for grid in runner.maps(pixels)] for pixels in photos)
    return [np.array(path) for path in zip(*rows, strict=True)]


def convolutions(graph: Graph) -> list[Operator]:
    """Those worth rounding: plain or depthwise, with constant weights and enough channels."""
    return [
        op
        for op in graph.operators
        if graph.kind(op) in (KIND.CONV_2D, KIND.DEPTHWISE_CONV_2D)
        and all(graph.stored(tensor) is not None for tensor in op.inputs[1:])
        and graph.shape(op.inputs[0])[3] == graph.shape(op.inputs[1])[3] >= LANES
    ]


def sums(graph: Graph) -> list[Operator]:
    """Those that join a convolution to a shortcut."""
    made = {op.outputs[0] for op in convolutions(graph)}
    return [
        op
        for op in graph.operators
        if graph.kind(op) == KIND.ADD and made & set(op.inputs) and all(graph.stored(one) is None for one in op.inputs)
    ]


def watch(content: bytes, photos: Sequence[np.ndarray]) -> Seen:
    graph, rng = Graph(content), np.random.default_rng(0)
    convs, patches = convolutions(graph), defaultdict(list)
    extremes: dict[int, list[float]] = defaultdict(list)
    tensors = {one for op in convs + sums(graph) for one in (*op.inputs, *op.outputs) if graph.stored(one) is None}
    for found in activations(content, tensors, photos):
        for tensor, values in found.items():
            extremes[tensor] += [values.min(), values.max()]
        for conv in convs:
            patches[conv.outputs[0]].append(sampled(graph, conv, found[conv.inputs[0]][0], rng))
    return Seen(
        {tensor: np.array([min(own), max(own)]) for tensor, own in extremes.items()},
        {tensor: np.concatenate(patches.pop(tensor)) for tensor in list(patches)},
    )


def sampled(graph: Graph, conv: Operator, grid: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Patches around random cells, with zeros beyond the edge. A depthwise kernel has few weights, so needs few."""
    count, options = 64 if graph.kind(conv) == KIND.CONV_2D else 16, conv.builtinOptions
    sides = zip(
        grid.shape, graph.shape(conv.inputs[1])[1:], (options.dilationHFactor, options.dilationWFactor), strict=False
    )
    rows, columns = (rng.integers(side, size=(count, 1)) + (np.arange(n) - n // 2) * step for side, n, step in sides)
    rows, columns = rows[:, :, None], columns[:, None]
    inside = (rows >= 0) & (rows < grid.shape[0]) & (columns >= 0) & (columns < grid.shape[1])
    return np.asarray(grid[rows * inside, columns * inside] * inside[..., None])


def narrowed(content: bytes, seen: Seen, lost: float) -> bytes:
    """A convolution whose outputs vary in few directions becomes a narrow one, and a 1x1 that widens it again."""
    graph = Graph(content)
    for op in graph.operators:
        out = op.outputs[0]
        if out in seen.patches and graph.kind(op) == KIND.CONV_2D and graph.shape(op.inputs[1])[1] > 1:
            kernel, bias = map(graph.values, op.inputs[1:])
            outputs = np.tensordot(seen.patches[out], kernel, ((1, 2, 3), (1, 2, 3)))
            basis, mean = main_directions(outputs, lost, LANES), outputs.mean(0)
            if basis.shape[1] <= NARROW_ENOUGH * len(basis):
                first = map(graph.constant, (np.tensordot(basis.T, kernel, 1), -mean @ basis))
                second = map(graph.constant, (basis[:, None, None], bias + mean))
                middle = graph.tensor((*graph.shape(out)[:3], basis.shape[1]))
                graph.add_like(op, [op.inputs[0], *first], middle, fusedActivationFunction=FUSED.NONE)
                graph.add_like(op, [middle, *second], out, strideH=1, strideW=1, dilationHFactor=1, dilationWFactor=1)
                continue
        graph.keep(op)
    return graph.packed()


def keep_in_float(graph: Graph, op: Operator) -> None:
    """XNNPACK averages a photo's few channels sooner as a depthwise convolution than as a pooling."""
    own = op.builtinOptions
    if graph.kind(op) != KIND.AVERAGE_POOL_2D or own.padding != Padding.VALID or graph.shape(op.inputs[0])[3] >= LANES:
        return graph.keep(op)
    shape = 1, own.filterHeight, own.filterWidth, graph.shape(op.inputs[0])[3]
    weights = map(graph.constant, (np.full(shape, 1 / (shape[1] * shape[2])), np.zeros(shape[3])))
    options = DepthwiseConv2DOptionsT(own.padding, own.strideW, own.strideH, 1, own.fusedActivationFunction)
    graph.add(KIND.DEPTHWISE_CONV_2D, [op.inputs[0], *weights], op.outputs[0], options)


class Quantiser:
    """Convolutions and their sums go to int8. All else stays in float, with a conversion wherever the two meet."""

    def __init__(self, content: bytes, seen: Seen) -> None:
        self.graph, self.seen = Graph(content), seen
        self.twins: dict[int, int] = {}  # A float tensor's int8 one.
        self.steps: dict[int, float] = {}
        self.only_int8: set[int] = set()

    def packed(self) -> bytes:
        graph, joins = self.graph, sums(self.graph)
        for op in graph.operators:
            out = op.outputs[0]
            if out in self.seen.patches or op in joins:
                top = 6 if op.builtinOptions.fusedActivationFunction == FUSED.RELU6 else None
                inputs = [self.as_int8(one) for one in op.inputs if one in self.seen.ranges]
                twin = self.new_twin(out, top)
                graph.add_like(op, inputs if op in joins else inputs + self.weights(op), twin)
                self.only_int8.add(out)
            else:
                self.restore_floats(op.inputs)
                keep_in_float(graph, op)
        self.restore_floats(graph.body.outputs)
        return graph.packed()

    def new_twin(self, tensor: int, top: float | None = None) -> int:
        low, high = (HEADROOM * self.seen.ranges[tensor]).clip((-np.inf, 0.01), (0, top or np.inf))
        self.steps[tensor] = step = (high - low) / 255
        self.twins[tensor] = self.graph.tensor(self.graph.shape(tensor), "int8", step, round(-low / step) - 128)
        return self.twins[tensor]

    def as_int8(self, tensor: int) -> int:
        if tensor not in self.twins:
            self.graph.add(KIND.QUANTIZE, [tensor], self.new_twin(tensor))
        return self.twins[tensor]

    def restore_floats(self, tensors: Sequence[int]) -> None:
        for tensor in self.only_int8.intersection(tensors):
            self.graph.add(KIND.DEQUANTIZE, [self.twins[tensor]], tensor)
            self.only_int8.remove(tensor)

    def weights(self, conv: Operator) -> list[int]:
        """The kernel, with a step for each output channel, and a bias that makes up for its mean error."""
        graph, out = self.graph, conv.outputs[0]
        kernel, bias = map(graph.values, conv.inputs[1:])
        patches, source = self.seen.patches[out], self.steps[conv.inputs[0]]
        if depthwise := graph.kind(conv) == KIND.DEPTHWISE_CONV_2D:
            rows, patches = (np.moveaxis(one.reshape(len(one), -1, len(bias)), 2, 0) for one in (kernel, patches))
        else:
            rows, patches = (one.reshape(1, len(one), -1) for one in (kernel, patches))
        least = np.maximum(np.abs(bias) / 2**30, 1e-6 * self.steps[out]) / source  # A dead channel's bias must fit.
        steps = np.maximum(np.abs(rows).max(2).ravel() / 127, least).astype(np.float32)
        rows = rows / steps.reshape(*rows.shape[:2], 1)
        whole = rounded(rows, patches)
        offsets = bias / steps + ((rows - whole) * patches.mean(1, keepdims=True)).sum(2).ravel()
        return [
            graph.constant((whole.T if depthwise else whole).reshape(kernel.shape), "int8", steps, 3 * depthwise),
            graph.constant((offsets / source).round(), "int32", steps * source),
        ]
