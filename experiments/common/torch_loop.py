"""A network of ours as plain PyTorch modules, for the training benchmark alone. The weights are not copied."""

from collections.abc import Callable
from functools import reduce
from operator import add, mul
from typing import Any

import keras
import torch
from torch import nn

ACTIVATIONS = {"relu": nn.ReLU, "hard_silu": nn.Hardswish, "sigmoid": nn.Sigmoid, "linear": nn.Identity}


def convolution(layer: keras.Layer) -> nn.Module:
    side, _, inputs, _ = layer.kernel.shape
    groups, spread = inputs if isinstance(layer, keras.layers.DepthwiseConv2D) else 1, layer.dilation_rate[0]
    return nn.Conv2d(inputs, layer.output.shape[-1], side, layer.strides, side // 2 * spread, spread, groups, False)


def dense(layer: keras.Layer) -> nn.Module:
    return nn.Sequential(nn.Conv2d(*layer.kernel.shape, 1), ACTIVATIONS[layer.activation.__name__]())


MAKERS: dict[str, Callable[[keras.Layer], Any]] = {
    "Conv2D": convolution,
    "DepthwiseConv2D": convolution,
    "Dense": dense,
    "BatchNormalization": lambda layer: nn.BatchNorm2d(layer.output.shape[-1]),
    "Activation": lambda layer: ACTIVATIONS[layer.activation.__name__](inplace=True),
    "ReLU": lambda layer: (nn.ReLU6 if layer.max_value else nn.ReLU)(inplace=True),
    "LeakyReLU": lambda layer: nn.LeakyReLU(layer.negative_slope),
    "MaxPooling2D": lambda layer: nn.MaxPool2d(layer.pool_size, layer.strides, int(layer.padding == "same")),
    "AveragePooling2D": lambda layer: nn.AvgPool2d(layer.pool_size),
    "GlobalAveragePooling2D": lambda _: nn.AdaptiveAvgPool2d(1),
    "Dropout": lambda layer: nn.Dropout(layer.rate),
    "Concatenate": lambda _: lambda *parts: torch.cat(parts, 1),
    "Add": lambda _: lambda *parts: reduce(add, parts),
    "Multiply": lambda _: mul,
    "Rescaling": lambda _: nn.Identity(),
    "ZeroPadding2D": lambda _: nn.Identity(),  # The convolution after it pads.
}


class Mirror(nn.Module):
    def __init__(self, network: keras.Model) -> None:
        super().__init__()
        self.source = id(network.input)
        self.steps = [
            (MAKERS[type(layer).__name__](layer), [id(x) for x in keras.tree.flatten(layer.input)], id(layer.output))
            for layer in network.layers[1:]
        ]
        self.parts = nn.ModuleList(work for work, _, _ in self.steps if isinstance(work, nn.Module))
        self.last_use = {name: i for i, (_, inputs, _) in enumerate(self.steps) for name in inputs}

    def forward(self, photos: torch.Tensor) -> torch.Tensor:
        made = {self.source: photos}
        for i, (work, inputs, output) in enumerate(self.steps):
            made[output] = work(*(made.pop(name) if self.last_use[name] == i else made[name] for name in inputs))
        return made[output].flatten(1)


def torch_step(network: keras.Model, batch: int, bfloat16: bool) -> Callable[[], object]:
    model = Mirror(network).to(memory_format=torch.channels_last)
    optimizer = torch.optim.Adam(model.parameters(), fused=True)
    photos, labels = torch.rand(batch, *network.input.shape[1:]).permute(0, 3, 1, 2), torch.arange(batch) % 2

    def step() -> None:
        with torch.autocast("cpu", enabled=bfloat16):
            loss = nn.functional.cross_entropy(model(photos), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

    return step
