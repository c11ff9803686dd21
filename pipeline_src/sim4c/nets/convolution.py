"""A convolution whose second derivative is as fast as its first.

A convolution, its input gradient and its weight gradient are the three derivatives of one trilinear form,
so each one's gradients are the other two. Stock PyTorch instead takes a second derivative as a convolution
with the batch and channel axes swapped, for which the CPU has no fast kernel.
"""

from typing import Any

import torch
from torch import Tensor, nn

from sim4c.nets.spectral import spectral_conv2d, spectral_pays

INPUT, WEIGHT, OUTPUT = range(3)


class _Derivative(torch.autograd.Function):
    """The form's derivative by operand `which`. That operand only lends its shape."""

    @staticmethod
    def forward(context: Any, which: int, geometry: tuple[Any, ...], *operands: Any) -> Tensor:
        context.which, context.geometry = which, geometry
        context.save_for_backward(*operands)
        maps, weight, output = operands
        if which == OUTPUT:
            return torch.convolution(maps, weight, None, *geometry)
        wanted = [which == INPUT, which == WEIGHT, False]
        return torch.ops.aten.convolution_backward(output, maps, weight, None, *geometry, wanted)[which]

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        operands = list(context.saved_tensors)
        operands[context.which] = gradient.contiguous(memory_format=torch.channels_last)
        gradients: list[Tensor | None] = [None] * 3
        for other in (INPUT, WEIGHT, OUTPUT):
            if other != context.which and context.needs_input_grad[2 + other]:
                shape_only = None if other == OUTPUT else operands[other].detach()
                arguments = [shape_only if index == other else each for index, each in enumerate(operands)]
                gradients[other] = _Derivative.apply(other, context.geometry, *arguments)
        return None, None, *gradients


def convolve(maps: Tensor, filters: Tensor, stride: int = 1, groups: int = 1) -> Tensor:
    """Keeps the size apart from the stride, and computes in the maps' precision."""
    padding = filters.shape[-1] // 2
    geometry = (stride, stride), (padding, padding), (1, 1), False, (0, 0), groups
    return _Derivative.apply(OUTPUT, geometry, maps, filters.to(maps.dtype), None)


class Conv2d(nn.Conv2d):
    """`convolve` as a layer, without a bias."""

    def __init__(self, inputs: int, outputs: int, kernel: int, stride: int = 1) -> None:
        super().__init__(inputs, outputs, kernel, stride, padding=kernel // 2, bias=False)

    def forward(self, maps: Tensor) -> Tensor:
        # Evaluation keeps the direct form, whose rounding error is half as large.
        if self.training and (self.kernel_size[0], self.stride[0]) == (3, 1) and _suits_spectral(maps):
            return spectral_conv2d(maps, self.weight.to(maps.dtype), padding=1)
        return convolve(maps, self.weight, self.stride[0])


def _suits_spectral(maps: Tensor) -> bool:
    """The filters' transform has to serve many images, and that of the maps many channels."""
    count, channels, height, width = maps.shape
    return spectral_pays(maps) and count >= 96 and channels >= max(128, 4 * height**2) and height == width
