"""A small batch-normalised network that maps an image to a unit vector."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def _block(inputs: int, outputs: int, pool: bool) -> list[nn.Module]:
    # Pooling before the norm leaves it a quarter of the work.
    pooling = [nn.MaxPool2d(2)] if pool else []
    return [nn.Conv2d(inputs, outputs, 3, padding=1, bias=False), *pooling, nn.BatchNorm2d(outputs), nn.ReLU(True)]


class EmbeddingTrunk(nn.Module):
    """Takes pixels in 0..255."""

    def __init__(self, channels: int, size: int, width: int, bfloat16: bool = False) -> None:
        super().__init__()
        self.embedding_size = 4 * width
        self.layers = nn.Sequential(
            *_block(channels, width, pool=True),
            *_block(width, 2 * width, pool=True),
            *_block(2 * width, 4 * width, pool=False),
            *_block(4 * width, 4 * width, pool=True),
            nn.Flatten(),
            nn.Linear(4 * width * (size // 8) ** 2, self.embedding_size, bias=False),
            nn.BatchNorm1d(self.embedding_size),
        ).to(memory_format=torch.channels_last)
        self.reduced = bfloat16

    def forward(self, images: Tensor) -> Tensor:
        exact = next(self.parameters()).dtype
        with torch.autocast(images.device.type, torch.bfloat16, enabled=self.reduced):
            embeddings = self.layers(1 - images.to(exact) / 255)
        return F.normalize(embeddings.to(exact))
