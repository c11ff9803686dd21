"""The usual augmentation of small photographs, for a whole batch on its device."""

import torch
import torch.nn.functional as F
from torch import Tensor

PADDING = 4


def crop_and_flip(images: Tensor) -> Tensor:
    """Pad with black, crop back at a random offset and mirror half of the time, each image by its own draw."""
    count, _, height, width = images.shape
    device = images.device
    top, left = torch.randint(2 * PADDING + 1, (2, count, 1), device=device)
    across = torch.arange(width, device=device)
    columns = left + torch.where(torch.rand(count, 1, device=device) < 0.5, across.flip(0), across)
    rows = top + torch.arange(height, device=device)
    padded = F.pad(images, (PADDING,) * 4).permute(0, 2, 3, 1)
    each = torch.arange(count, device=device)[:, None, None]
    return padded[each, rows[:, :, None], columns[:, None]].permute(0, 3, 1, 2)
