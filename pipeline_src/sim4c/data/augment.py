"""Augmentation of whole batches on their device, drawn separately for each image."""

import torch
import torch.nn.functional as F
from torch import Tensor


def symmetric_views(images: Tensor) -> list[Tensor]:
    """The four quarter turns, starting with none, and then those of the mirror image."""
    return [side.rot90(turns, (-2, -1)) for side in (images, images.flip(-1)) for turns in range(4)]


def distort(images: Tensor, strength: float) -> Tensor:
    """A random affine map of dark ink on white, with pixels in 0..255."""
    if not strength:
        return images
    count, _, height, width = images.shape
    device = images.device
    maps = torch.empty(count, 2, 3, device=device).uniform_(-strength, strength)
    maps[:, :, 2] *= 0.6
    maps += torch.eye(2, 3, device=device)
    # The same grid as affine_grid's, which is several times slower on a CPU.
    xs, ys = (torch.linspace(-1, 1, size, device=device) for size in (width, height))
    by_x, by_y, shift = maps[:, None, None].unbind(-1)
    grid = by_x * xs[:, None] + (by_y * ys[:, None, None] + shift)
    return 255 - F.grid_sample(255 - images.float(), grid, align_corners=True)
