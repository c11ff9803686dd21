"""A 2 x 2 maximum whose second derivative is cheap. Stock PyTorch's adds a map of zeros at the full size."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor


class _MaxPool(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, maps: Tensor) -> Tensor:
        pooled, places = F.max_pool2d(maps, 2, return_indices=True)
        context.save_for_backward(maps, places)
        return pooled

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        maps, places = context.saved_tensors
        return _Spread.apply(gradient, maps.detach(), places)


class _Spread(torch.autograd.Function):
    """Puts each value where its maximum was."""

    @staticmethod
    def forward(context: Any, values: Tensor, maps: Tensor, places: Tensor) -> Tensor:
        context.save_for_backward(places)
        if maps.is_cpu:
            # The stock kernel adds where this one assigns, and takes twice as long.
            return torch.ops.aten.max_unpool2d(
                values.contiguous(memory_format=torch.channels_last), places, maps.shape[2:]
            )
        return torch.ops.aten.max_pool2d_with_indices_backward(values, maps, 2, 2, 0, 1, False, places)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        places = context.saved_tensors[0].permute(0, 2, 3, 1)
        picked = gradient.permute(0, 2, 3, 1).flatten(1, 2).gather(1, places.flatten(1, 2))
        return picked.view_as(places).permute(0, 3, 1, 2), None, None


def max_pool(maps: Tensor) -> Tensor:
    return _MaxPool.apply(maps)
