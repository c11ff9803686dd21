"""Conv-4, for many tasks at once, each with its own weights and its own batch statistics.

Tasks lie side by side in the channels, so a task is a convolution group. Each block pools first and normalises the
quarter of the pixels that remain. The maximum commutes only with a positive factor, so the sign goes into the filters.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from sim4c.nets.convolution import convolve
from sim4c.nets.pooling import max_pool

BLOCKS, EPSILON, MOMENTUM = 4, 1e-5, 0.1
Weights = dict[str, Tensor]
"""By name, each with a leading axis of tasks."""


class _Moments(torch.autograd.Function):
    """Each channel's mean and variance, with a gradient that takes one pass and can be differentiated again."""

    @staticmethod
    def forward(context: Any, maps: Tensor) -> tuple[Tensor, Tensor]:
        # The running statistics are only there to ask for the result in full precision.
        unused = maps.new_zeros(2, maps.shape[1], dtype=torch.promote_types(maps.dtype, torch.float32))
        mean, variance = torch.batch_norm_update_stats(maps, unused[0], unused[1], 0)
        context.save_for_backward(maps, mean)
        return mean, variance

    @staticmethod
    def backward(context: Any, to_mean: Tensor, to_variance: Tensor) -> Tensor:
        maps, mean = context.saved_tensors
        share = maps.shape[1] / maps.numel()
        slope = to_variance * (2 * share)
        offset = to_mean * share - slope * mean
        return _channels_first(torch.addcmul(offset.to(maps.dtype), _channels_last(maps), slope.to(maps.dtype)))


def _channels_last(maps: Tensor) -> Tensor:
    return maps.permute(0, 2, 3, 1)


def _channels_first(maps: Tensor) -> Tensor:
    return maps.permute(0, 3, 1, 2)


class Conv4(nn.Module):
    """Four times convolution, batch norm, ReLU and pooling, then a linear layer if there are `outputs`.

    With `running`, evaluation uses running statistics. The convolutions have no bias: the norm would subtract it.
    """

    means: Tensor
    variances: Tensor

    def __init__(
        self,
        shape: tuple[int, ...],
        width: int,
        outputs: int = 0,
        *,
        running: bool = False,
        leak: float = 0.0,
        bfloat16: bool = False,
    ) -> None:
        super().__init__()
        self.features = width * (shape[-1] // 2**BLOCKS) ** 2
        self.running, self.leak, self.reduced = running, leak, bfloat16
        for block in range(BLOCKS):
            filters = nn.Conv2d(width if block else shape[0], width, 3).weight.detach()
            self.register_parameter(f"filters{block}", nn.Parameter(_channels_last(filters).contiguous()))
            self.register_parameter(f"scale{block}", nn.Parameter(torch.ones(width)))
            self.register_parameter(f"shift{block}", nn.Parameter(torch.zeros(width)))
        if outputs:
            head = nn.Linear(self.features, outputs)
            self.head, self.bias = head.weight, head.bias
        self.register_buffer("means", torch.zeros(BLOCKS, width))
        self.register_buffer("variances", torch.ones(BLOCKS, width))

    def weights(self, tasks: int) -> Weights:
        """A view for each task, so that a gradient by these is each task's own."""
        return {name: weight.expand(tasks, *weight.shape) for name, weight in self.named_parameters()}

    def forward(self, images: Tensor, weights: Weights | None = None) -> Tensor:
        """From tasks x images x channels x height x width to tasks x images x features, or outputs."""
        tasks, count = images.shape[:2]
        weights = weights or self.weights(tasks)
        exact = weights["scale0"].dtype
        dtype = torch.bfloat16 if self.reduced else exact
        maps = self._first_block(images.to(exact), weights, dtype)
        for block in range(1, BLOCKS):
            maps = self._block(block, maps.to(dtype), weights)
        features = maps.reshape(count, tasks, -1).transpose(0, 1)
        if "head" not in weights:
            return features
        return torch.baddbmm(weights["bias"][:, None], features, weights["head"].mT)

    def _first_block(self, images: Tensor, weights: Weights, dtype: torch.dtype) -> Tensor:
        """A filter's variance is w'Cw, where C is the patches' covariance: the largest map needs no pass for it."""
        tasks, count, _, height, width = images.shape
        windows = F.pad(images, (1, 1, 1, 1)).unfold(3, 3, 1).unfold(4, 3, 1)
        patches = windows.permute(0, 5, 6, 2, 1, 3, 4).reshape(tasks, -1, count * height * width)
        filters, centre = weights["filters0"].flatten(2), patches.mean(2, keepdim=True)
        covariance = patches @ patches.mT / patches.shape[2] - centre * centre.mT
        mean, variance = self._statistics(0, (filters @ centre)[..., 0], (filters @ covariance * filters).sum(2))
        factor = weights["scale0"] * (variance + EPSILON).rsqrt()
        maps = patches.mT.to(dtype) @ (filters * factor[..., None]).mT.to(dtype)
        pooled = _channels_last(max_pool(_channels_first(maps.view(tasks * count, height, width, -1))))
        side_by_side = pooled.unflatten(0, (tasks, count)).permute(1, 2, 3, 0, 4).flatten(3)
        return self._activate(side_by_side + (weights["shift0"] - mean * factor).flatten().to(dtype))

    def _block(self, block: int, maps: Tensor, weights: Weights) -> Tensor:
        filters, scale, shift = (weights[f"{name}{block}"] for name in ("filters", "scale", "shift"))
        sign = torch.ones_like(scale).copysign(scale.detach())
        signed = filters.to(maps.dtype) * sign.to(maps.dtype)[..., None, None, None]
        maps = convolve(maps, _channels_first(signed.flatten(0, 1)), groups=len(scale))
        mean, variance = (each.view_as(scale) for each in _Moments.apply(maps))
        mean, variance = self._statistics(block, mean * sign, variance)
        factor = scale * (variance + EPSILON).rsqrt()
        pooled = _channels_last(max_pool(maps)).to(scale.dtype)
        return self._activate(torch.addcmul((shift - mean * factor).flatten(), pooled, (factor * sign).flatten()))

    def _activate(self, maps: Tensor) -> Tensor:
        return _channels_first(F.leaky_relu(maps, self.leak) if self.leak else maps.relu())

    def _statistics(self, block: int, mean: Tensor, variance: Tensor) -> tuple[Tensor, Tensor]:
        if self.running and not self.training:
            return self.means[block], self.variances[block]
        if self.running:
            self.means[block].lerp_(mean.detach().mean(0), MOMENTUM)
            self.variances[block].lerp_(variance.detach().mean(0), MOMENTUM)
        return mean, variance
