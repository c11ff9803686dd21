"""The trunk of OML: six convolutions with ReLU, and neither norm nor pooling."""

import torch
from torch import Tensor, nn

from sim4c.nets.layers import he_initialised

STRIDES = (2, 1, 2, 1, 2, 2)


class StridedTrunk(nn.Module):
    """Takes 84 x 84 pixels in 0..255."""

    def __init__(self, channels: int, width: int, bfloat16: bool = False) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for stride in STRIDES:
            convolution = nn.Conv2d(width if layers else channels, width, 3, stride)
            layers += [he_initialised(convolution), nn.ReLU(inplace=True)]
        self.layers = nn.Sequential(*layers).to(memory_format=torch.channels_last)
        self.features, self.reduced = 9 * width, bfloat16

    def forward(self, images: Tensor) -> Tensor:
        exact = next(self.parameters()).dtype
        with torch.autocast(images.device.type, torch.bfloat16, enabled=self.reduced):
            return self.layers(images.to(exact) / 255).flatten(1).to(exact)
