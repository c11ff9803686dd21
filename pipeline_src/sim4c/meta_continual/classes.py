"""The pools of classes that pre-training and meta-testing draw from."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from sim4c.data.imageset import PREPARED_FILE, TEST, ImageSet

VALIDATION_STRIDE = 4


@dataclass(frozen=True)
class Pools:
    """Each is classes x drawings x channels x height x width, in pixels of 0..255."""

    train: Tensor
    test: Tensor


def load_pools(folder: Path, validation: bool, device: torch.device) -> Pools:
    """With `validation`, every fourth meta-training alphabet stands in for the test classes, which go unused."""
    data = ImageSet.load(folder / PREPARED_FILE)
    count = len(data.classes)
    images = torch.from_numpy(data.images).unflatten(0, (count, -1))
    tested = data.parts.reshape(count, -1)[:, 0] == TEST
    trained = ~tested
    if validation:
        alphabets = np.array([name.partition("/")[0] for name in data.classes])
        tested = trained & np.isin(alphabets, np.unique(alphabets[trained])[1::VALIDATION_STRIDE])
        trained = trained & ~tested
    return Pools(*(images[torch.from_numpy(chosen)].to(device) for chosen in (trained, tested)))
