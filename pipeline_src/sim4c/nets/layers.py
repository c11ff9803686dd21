"""Small pieces that several networks share."""

from typing import TypeVar

import torch
from torch import Tensor, nn

Layer = TypeVar("Layer", nn.Conv2d, nn.Linear)


def he_initialised(layer: Layer) -> Layer:
    """Weights from N(0, 2 / fan_in) and zero biases."""
    nn.init.kaiming_normal_(layer.weight)
    if layer.bias is not None:
        nn.init.zeros_(layer.bias)
    return layer


def apply_linear(layer: nn.Linear, inputs: Tensor, bfloat16: bool) -> Tensor:
    """Take a large product in bfloat16, and give it back in the inputs' precision."""
    with torch.autocast(inputs.device.type, torch.bfloat16, enabled=bfloat16):
        return layer(inputs).to(inputs.dtype)
