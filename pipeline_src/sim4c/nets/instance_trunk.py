"""The trunk of SiM4C and ANML: three blocks of convolution, instance norm and ReLU, two of them pooled."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from sim4c.nets.pooling import max_pool
from sim4c.nets.spectral import spectral_conv2d, spectral_pays

EPSILON = 1e-5
# The authors divide by 256 once too often. The first norm undoes that, except that EPSILON then matters.
PIXEL_MEAN, PIXEL_SCALE = 236.047, 5522.06
# With fewer, the transforms cost more than they save.
SPECTRAL_IMAGES, SPECTRAL_WIDTH = 40, 96


class Moments(torch.autograd.Function):
    """Each map's mean and variance. Their gradient takes one pass over the maps, where autograd's takes six."""

    @staticmethod
    def forward(context: Any, maps: Tensor) -> tuple[Tensor, Tensor]:
        exact = maps.to(torch.promote_types(maps.dtype, torch.float32), copy=True)
        mean = exact.mean((2, 3), keepdim=True)
        context.save_for_backward(maps, mean)
        return mean, exact.sub_(mean).square_().mean((2, 3), keepdim=True)

    @staticmethod
    def backward(context: Any, to_mean: Tensor, to_variance: Tensor) -> Tensor:
        maps, mean = context.saved_tensors
        pixels = maps.shape[2] * maps.shape[3]
        slope = to_variance * (2 / pixels)
        return (maps * slope.to(maps.dtype)).add_((to_mean / pixels - slope * mean).to(maps.dtype))


class Block(nn.Module):
    """Has no convolution bias: the norm would subtract it again."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        filters = nn.init.kaiming_normal_(torch.empty(outputs, inputs, 3, 3))
        self.filters = nn.Parameter(filters.contiguous(memory_format=torch.channels_last))
        self.scale = nn.Parameter(torch.ones(outputs))
        self.shift = nn.Parameter(torch.zeros(outputs))

    def forward(self, maps: Tensor, pool: bool) -> Tensor:
        """Pool first and normalise the quarter of the pixels that remain.

        The maximum commutes only with a positive factor, so the scale's sign goes into the filters.
        """
        sign = torch.ones_like(self.scale).copysign(self.scale.detach())
        large = spectral_pays(maps) and len(maps) >= SPECTRAL_IMAGES and len(sign) >= SPECTRAL_WIDTH
        maps = (spectral_conv2d if large else F.conv2d)(maps, (self.filters * sign.view(-1, 1, 1, 1)).to(maps.dtype))
        mean, variance = Moments.apply(maps)
        factor = (self.scale * sign).view(-1, 1, 1) * (variance + EPSILON).rsqrt()
        kept = (max_pool(maps) if pool else maps).to(mean.dtype)
        return torch.addcmul(self.shift.view(-1, 1, 1), kept - mean, factor).relu_()

    def single(self, maps: Tensor) -> Tensor:
        """For one image, where the number of operations is the cost. Its batch norm is its instance norm."""
        maps = F.conv2d(maps, self.filters)
        return torch.batch_norm(maps, self.scale, self.shift, None, None, True, 0, EPSILON, False).relu_()


class FirstBlock(Block):
    def forward(self, maps: Tensor, dtype: torch.dtype) -> Tensor:  # type: ignore[override]
        """Fold each image's norm into its own copy of the filters, so that the largest map is written once.

        A filter's variance over an image is w'Cw, where C is the covariance of the image's patches.
        """
        count, channels, height, width = maps.shape
        # Three equal channels are one channel under the summed filters.
        filters = (self.filters.sum(1) if channels == 1 else self.filters).flatten(1).T
        patches = maps.unfold(2, 3, 1).unfold(3, 3, 1).permute(0, 1, 4, 5, 2, 3).reshape(count, len(filters), -1)
        patches = patches - patches.mean(2, keepdim=True)
        covariance = patches @ patches.mT / patches.shape[2]
        variance = (covariance @ filters * filters).sum(1, keepdim=True)
        normalised = filters * (self.scale * (variance + EPSILON).rsqrt())
        maps = (patches.mT.to(dtype) @ normalised.to(dtype)).view(count, height - 2, width - 2, -1)
        pooled = max_pool(maps.permute(0, 3, 1, 2))
        return (pooled + self.shift.to(dtype).view(-1, 1, 1)).relu_()


class InstanceTrunk(nn.Module):
    """Takes 28 x 28 pixels in 0..255, grey or colour."""

    def __init__(self, width: int, bfloat16: bool = False) -> None:
        super().__init__()
        self.first, self.second, self.third = FirstBlock(3, width), Block(width, width), Block(width, width)
        self.features, self.reduced = 9 * width, bfloat16

    def forward(self, images: Tensor) -> Tensor:
        exact = self.first.scale.dtype
        dtype = torch.bfloat16 if self.reduced else exact
        maps = (images.to(exact) - PIXEL_MEAN) / PIXEL_SCALE
        if len(images) == 1:
            maps = F.max_pool2d(self.first.single(maps.expand(-1, 3, -1, -1)), 2)
            return self.third.single(F.max_pool2d(self.second.single(maps), 2)).flatten(1)
        maps = self.second(self.first(maps, dtype), pool=True)
        return self.third(maps.to(dtype), pool=False).flatten(1)
