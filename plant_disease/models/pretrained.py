"""Pretrained weights from huggingface.co, put into our Keras graphs. No PyTorch is needed."""

import sys
from collections.abc import Iterable
from contextlib import redirect_stdout
from math import isqrt

import cv2
import keras
import numpy as np
from safetensors.numpy import load_file

from plant_disease.diagnosis.card import Card
from plant_disease.errors import WeightsError
from plant_disease.models.blocks import layers_up_to
from plant_disease.models.dinov2 import DEPTH, HEAD_WIDTH

Tensors = dict[str, np.ndarray]
REVISIONS = {  # A repository's main branch may change under a recipe.
    "facebook/dinov2-base": "f9e44c814b77203eaa57a6bdbbd535f21ede1415",
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "google/siglip-base-patch16-224": "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    "timm/mobilenetv2_100.ra_in1k": "5afa12513b048c79b9147a5d210e9bdc50035481",
    "timm/resnet18.a1_in1k": "491b427b45c94c7fb0e78b5474cc919aff584bbf",
    "timm/resnet50.a1_in1k": "767268603ca0cb0bfe326fa87277f19c419566ef",
}


def download(repository: str) -> Tensors:
    from huggingface_hub import hf_hub_download

    try:
        return load_file(hf_hub_download(repository, "model.safetensors", revision=REVISIONS[repository]))
    except Exception as error:  # The client raises its own errors, its HTTP library's and the system's.
        raise WeightsError(
            f"the pretrained weights {repository} could not be fetched from huggingface.co: {error}"
        ) from error


def copy_timm(model: keras.Model, tensors: Tensors, pairs: Iterable[tuple[str, str, str, str]]) -> None:
    """Copy (our convolution, our batch norm, theirs, theirs).

    timm pads a stride-2 convolution on both sides and Keras on one. With every kernel turned by 180 degrees,
    the Keras network on a photo equals timm's on the turned photo.
    """
    for conv, norm, their_conv, their_norm in pairs:
        axes = (2, 3, 0, 1) if "depthwise" in conv else (2, 3, 1, 0)
        model.get_layer(conv).set_weights([tensors[f"{their_conv}.weight"].transpose(axes)[::-1, ::-1]])
        parts = ("weight", "bias", "running_mean", "running_var")
        model.get_layer(norm).set_weights([tensors[f"{their_norm}.{part}"] for part in parts])


def load_mobilenetv2(model: keras.Model, card: Card) -> list[keras.Layer]:
    if "mobilenet" not in card.network_paths:
        return []
    pairs = [
        ("Conv1", "bn_Conv1", "conv_stem", "bn1"),
        ("expanded_conv_depthwise", "expanded_conv_depthwise_BN", "blocks.0.0.conv_dw", "blocks.0.0.bn1"),
        ("expanded_conv_project", "expanded_conv_project_BN", "blocks.0.0.conv_pw", "blocks.0.0.bn2"),
        ("Conv_1", "Conv_1_bn", "conv_head", "bn2"),
    ]
    parts = {"expand": ("conv_pw", "bn1"), "depthwise": ("conv_dw", "bn2"), "project": ("conv_pwl", "bn3")}
    blocks = [f"blocks.{stage}.{i}" for stage, count in enumerate((2, 3, 4, 3, 3, 1), 1) for i in range(count)]
    for number, block in enumerate(blocks, 1):
        for part, (conv, norm) in parts.items():
            ours = f"block_{number}_{part}"
            pairs.append((ours, f"{ours}_BN", f"{block}.{conv}", f"{block}.{norm}"))
    copy_timm(model, download("timm/mobilenetv2_100.ra_in1k"), pairs)
    return layers_up_to(model, "out_relu")


def regridded(positions: np.ndarray, side: int) -> np.ndarray:
    """A square grid's position vectors, a row each, for a grid of another side."""
    planes = positions.T.reshape(-1, isqrt(len(positions)), isqrt(len(positions)))
    return np.stack([cv2.resize(plane, (side, side), interpolation=cv2.INTER_CUBIC).ravel() for plane in planes], -1)


def load_dinov2(model: keras.Model, card: Card) -> list[keras.Layer]:
    _, side, _, width = model.get_layer("patch_grid").output.shape
    tensors = download({384: "facebook/dinov2-small", 768: "facebook/dinov2-base"}[width])

    def pair(name: str) -> list[np.ndarray]:
        return [tensors[f"{name}.weight"].T, tensors[f"{name}.bias"]]

    kernel, bias = pair("embeddings.patch_embeddings.projection")
    model.get_layer("patches").set_weights([kernel.transpose(1, 0, 2, 3), bias])
    positions = tensors["embeddings.position_embeddings"][0]
    first = tensors["embeddings.cls_token"] + positions[0]
    model.get_layer("tokens").set_weights([first, regridded(positions[1:], side)[None]])
    model.get_layer("norm").set_weights(pair("layernorm"))
    for i in range(DEPTH):
        block = f"encoder.layer.{i}"
        qkv = [pair(f"{block}.attention.attention.{part}") for part in ("query", "key", "value")]
        scale1, scale2 = (tensors[f"{block}.layer_scale{n}.lambda1"] for n in (1, 2))
        weights = {
            "norm1": pair(f"{block}.norm1"),
            "qkv": [np.concatenate(parts, -1) for parts in zip(*qkv, strict=True)],
            "mix": [part * scale1 for part in pair(f"{block}.attention.output.dense")],  # LayerScale, folded in.
            "norm2": pair(f"{block}.norm2"),
            "fc1": pair(f"{block}.mlp.fc1"),
            "fc2": [part * scale2 for part in pair(f"{block}.mlp.fc2")],
        }
        for name, values in weights.items():
            model.get_layer(f"block{i}_{name}").set_weights(values)
    return layers_up_to(model, "features")


def load_siglip(model: keras.Model, card: Card) -> list[keras.Layer]:
    tensors = download("google/siglip-base-patch16-224")

    def pair(name: str, joint: str = ".") -> list[np.ndarray]:
        return [tensors[f"vision_model.{name}{joint}{part}"].T for part in ("weight", "bias")]

    kernel, bias = pair("embeddings.patch_embedding")
    query, key, value = zip(*(np.split(part, 3, -1) for part in pair("head.attention.in_proj", "_")), strict=True)
    asked = tensors["vision_model.head.probe"].ravel() @ query[0] + query[1]  # The one query folds into the keys.
    weights = {
        "patches": [kernel.transpose(1, 0, 2, 3), bias],
        "tokens": [regridded(tensors["vision_model.embeddings.position_embedding.weight"], card.size // len(kernel))],
        "norm": pair("post_layernorm"),
        "pool_scores": [(key[0] * asked).reshape(len(asked), -1, HEAD_WIDTH).sum(2) * HEAD_WIDTH**-0.5],
        "pool_values": list(value),
        "pool_mix": pair("head.attention.out_proj"),
        "pool_norm2": pair("head.layernorm"),
        **{f"pool_{part}": pair(f"head.mlp.{part}") for part in ("fc1", "fc2")},
    }
    names = {"norm1": "layer_norm1", "mix": "self_attn.out_proj", "norm2": "layer_norm2"}
    for i in range(DEPTH):
        qkv = [pair(f"encoder.layers.{i}.self_attn.{part}_proj") for part in "qkv"]
        weights[f"block{i}_qkv"] = [np.concatenate(parts, -1) for parts in zip(*qkv, strict=True)]
        for ours, theirs in (names | {"fc1": "mlp.fc1", "fc2": "mlp.fc2"}).items():
            weights[f"block{i}_{ours}"] = pair(f"encoder.layers.{i}.{theirs}")
    for name, values in weights.items():
        model.get_layer(name).set_weights(values)
    return layers_up_to(model, "features")


def load_resnet(model: keras.Model, card: Card) -> list[keras.Layer]:
    pairs = []
    for name in (layer.name.removesuffix("_conv") for layer in model.layers if layer.name.endswith("_conv")):
        block, dot, step = name.rpartition(".")
        theirs = (
            (f"{name}.0", f"{name}.1") if step == "downsample" else (f"{block}{dot}conv{step}", f"{block}{dot}bn{step}")
        )
        pairs.append((f"{name}_conv", f"{name}_bn", *theirs))
    copy_timm(model, download(f"timm/{model.name}.a1_in1k"), pairs)
    return layers_up_to(model, "features")


def load_application(model: keras.Model, card: Card) -> list[keras.Layer]:
    body, network = model.get_layer("body"), card.options["network"]
    try:
        with redirect_stdout(sys.stderr):  # Keras prints its progress.
            trained = getattr(keras.applications, str(network))(input_shape=body.input_shape[1:], include_top=False)
    except Exception as error:  # Keras raises a bare Exception for a failed download.
        raise WeightsError("Keras could not download its ImageNet weights") from error
    body.set_weights(trained.get_weights())
    return layers_up_to(model, "features")
