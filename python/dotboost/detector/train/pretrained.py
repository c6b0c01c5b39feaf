"""The pretrained network that the last stage starts from, as layers that the core can train.

It is MobileNetV4-Conv-Small (Qin et al., ECCV 2024), as Ross Wightman trained it on ImageNet-1k
for the timm library. The weights are under the Apache-2.0 licence.
"""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from dotboost.arrays import Floats
from dotboost.errors import DotboostError
from dotboost.io.files import PathLike

REPOSITORY = "timm/mobilenetv4_conv_small.e2400_r224_in1k"
FILE = "model.safetensors"
SHA256 = "7a7102ec18f62bbfb555b6fe829bbb5af749516b84174926c29ffdfdfc03aec4"
_HOW_TO_GET = (
    f"download https://huggingface.co/{REPOSITORY}/resolve/main/{FILE} into a folder, "
    "and give that folder as the weights"
)

# The network was trained on (RGB - mean) / deviation. The core gives (BGR - 128) / 64.
_MEANS = 255 * np.array([0.485, 0.456, 0.406], np.float32)
_DEVIATIONS = 255 * np.array([0.229, 0.224, 0.225], np.float32)
_CORE_MEAN, _CORE_DEVIATION = 128, 64
# The plain convolutions that it starts with: their names, those of their batch norms, and strides.
_STEM = (
    ("conv_stem", "bn1", 2),
    ("blocks.0.0.conv", "blocks.0.0.bn1", 2),
    ("blocks.0.1.conv", "blocks.0.1.bn1", 1),
    ("blocks.1.0.conv", "blocks.1.0.bn1", 2),
    ("blocks.1.1.conv", "blocks.1.1.bn1", 1),
)
# The fewest and most cells along a side of the stem's output, which bound a thin object's input.
_STEM_CELLS = (4, 16)
# The layers that an inverted bottleneck may have, in order, and their activations.
_BOTTLENECK = {"dw_start": "none", "pw_exp": "relu", "dw_mid": "relu", "pw_proj": "none"}

Layer = dict[str, Any]
Tensors = Mapping[str, Floats]


def read_weights(folder: PathLike | None) -> Tensors:
    """The network's tensors by name, from a folder or else from the model hub."""
    path = _from_hub() if folder is None else Path(folder, FILE)
    try:
        contents = path.read_bytes()
    except OSError as error:
        raise DotboostError(f"cannot read {path} ({error.strerror}): {_HOW_TO_GET}") from error
    if hashlib.sha256(contents).hexdigest() != SHA256:
        raise DotboostError(f"{path} is damaged, or holds another network: {_HOW_TO_GET}")
    return safetensors.numpy.load(contents)


def _from_hub() -> Path:
    """The file in the hub's cache. Only if it is not there yet is the hub asked."""
    try:
        import huggingface_hub
    except ImportError as error:
        raise DotboostError(
            "the accurate recipe needs pretrained weights: "
            f"pip install 'dotboost[accurate]', which lets it fetch them; or {_HOW_TO_GET}"
        ) from error
    cached = huggingface_hub.try_to_load_from_cache(REPOSITORY, FILE)
    try:
        return Path(
            cached if isinstance(cached, str) else huggingface_hub.hf_hub_download(REPOSITORY, FILE)
        )
    # What it raises depends on its version, and on its HTTP client.
    except Exception as error:
        raise DotboostError(
            f"cannot fetch the pretrained weights ({type(error).__name__}): {_HOW_TO_GET}"
        ) from error


def fitted(pixels: Floats) -> tuple[list[int], list[int]]:
    """The width and height nearest to these that the backbone takes, and those of its output.

    The core pads no plain convolution, so a side of `8 * n + 7` pixels gives what `8 * n` would.
    """
    cells = np.rint((pixels - 7) / 8).clip(*_STEM_CELLS).astype(int)
    return (8 * cells + 7).tolist(), ((cells + 1) // 2).tolist()


def backbone(tensors: Tensors, bottlenecks: int) -> list[Layer]:
    """The network's layers down to a stride of 16, with so many inverted bottlenecks there."""
    layers = [_layer(tensors, weights, norm, stride, "relu") for weights, norm, stride in _STEM]
    _adapt_to_core_pixels(layers[0])
    for block in range(bottlenecks):
        block_input = len(layers) - 1
        for part, activation in _BOTTLENECK.items():
            name, stride = f"blocks.2.{block}.{part}", 2 if (block, part) == (0, "dw_mid") else 1
            if f"{name}.conv.weight" in tensors:
                layers.append(_layer(tensors, f"{name}.conv", f"{name}.bn", stride, activation))
        if block:
            layers[-1]["shortcut"] = block_input
    return layers


def _layer(tensors: Tensors, convolution: str, norm: str, stride: int, activation: str) -> Layer:
    # From output, input, row, column to the core's row, column, input, output.
    weights = tensors[f"{convolution}.weight"].transpose(2, 3, 1, 0)
    return {
        "type": "depthwise" if weights.shape[2] == 1 else "convolution",
        "stride": stride,
        "activation": activation,
        "weights": weights,
        "biases": tensors[f"{norm}.bias"],
        "batch_norm": {
            "scales": tensors[f"{norm}.weight"],
            "means": tensors[f"{norm}.running_mean"],
            "variances": tensors[f"{norm}.running_var"],
        },
    }


def _adapt_to_core_pixels(layer: Layer) -> None:
    """Change the first layer to give from the core's pixels what it gave from ImageNet's."""
    per_level = layer["weights"] / _DEVIATIONS[:, None]
    offsets = np.einsum("yxio,i->o", per_level, _CORE_MEAN - _MEANS)
    layer["weights"] = per_level[:, :, ::-1] * _CORE_DEVIATION
    layer["batch_norm"]["means"] = layer["batch_norm"]["means"] - offsets
