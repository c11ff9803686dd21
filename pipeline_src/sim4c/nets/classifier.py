"""The replay study's networks. They compute in their input's precision, and keep their weights exact."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from sim4c.nets.convolution import Conv2d


class Linear(nn.Linear):
    def forward(self, inputs: Tensor) -> Tensor:
        return F.linear(inputs, self.weight.to(inputs.dtype), self.bias.to(inputs.dtype))


class BatchNorm2d(nn.BatchNorm2d):
    parts: ClassVar[tuple[int, ...]] = ()

    @classmethod
    @contextmanager
    def apart(cls, sizes: Sequence[int]) -> Iterator[None]:
        """In this block, a batch is several of these sizes, each normalised as if it had a pass of its own."""
        cls.parts = tuple(sizes)
        try:
            yield
        finally:
            cls.parts = ()

    def forward(self, maps: Tensor) -> Tensor:
        normalise = super().forward
        return torch.cat([normalise(part) for part in maps.split(self.parts)]) if self.parts else normalise(maps)


class Classifier(nn.Module):
    def __init__(self, body: nn.Module, head: Linear) -> None:
        super().__init__()
        self.body, self.head = body, head
        norms = [part for part in body.modules() if isinstance(part, nn.BatchNorm1d | nn.BatchNorm2d)]
        self.shares_passes = all(isinstance(norm, BatchNorm2d) for norm in norms)
        """Whether `BatchNorm2d.apart` keeps batches apart in it, which it cannot with stock batch norm."""
        self.mixes_images = bool(norms)
        """Whether an image's output depends on the rest of its batch during training."""

    def features(self, inputs: Tensor) -> Tensor:
        return self.body(inputs)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.head(self.features(inputs)).to(self.head.weight.dtype)


def mlp(pixels: int, width: int, classes: int) -> Classifier:
    first, second, head = (Linear(*pair) for pair in pairwise([pixels, width, width, classes]))
    for layer in (first, second, head):
        nn.init.xavier_uniform_(layer.weight)
        nn.init.zeros_(layer.bias)
    return Classifier(nn.Sequential(nn.Flatten(), first, nn.ReLU(), second, nn.ReLU()), head)


def _normalised(inputs: int, outputs: int, kernel: int, stride: int = 1) -> list[nn.Module]:
    return [Conv2d(inputs, outputs, kernel, stride), BatchNorm2d(outputs)]


class Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = 1 if inputs == outputs else 2
        self.path = nn.Sequential(
            *_normalised(inputs, outputs, 3, stride), nn.ReLU(), *_normalised(outputs, outputs, 3)
        )
        self.shortcut = nn.Sequential(*_normalised(inputs, outputs, 1, stride) if stride > 1 else [])

    def forward(self, maps: Tensor) -> Tensor:
        return (self.path(maps) + self.shortcut(maps)).relu_()


class GlobalMean(nn.Module):
    def forward(self, maps: Tensor) -> Tensor:
        return maps.mean((2, 3))


def resnet18(channels: int, width: int, classes: int) -> Classifier:
    """For small images: a 3 x 3 stem, and no pooling after it."""
    widths = [width * factor for factor in (1, 1, 1, 2, 2, 4, 4, 8, 8)]
    blocks = [Residual(*pair) for pair in pairwise(widths)]
    body = nn.Sequential(*_normalised(channels, width, 3), nn.ReLU(), *blocks, GlobalMean())
    return Classifier(body.to(memory_format=torch.channels_last), Linear(widths[-1], classes))
