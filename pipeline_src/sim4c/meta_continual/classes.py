"""The pools of classes that pre-training and meta-testing draw from."""

from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from sim4c.data.class_split import class_parts
from sim4c.data.imageset import PREPARED_FILE, TEST, TRAIN, VALIDATION, ImageSet


@dataclass(frozen=True)
class Pools:
    """Each is classes x drawings x channels x height x width, in pixels of 0..255."""

    train: Tensor
    test: Tensor


def load_pools(folder: Path, validation: bool, device: torch.device) -> Pools:
    """With `validation`, some of the meta-training classes stand in for the test classes, which go unused."""
    data = ImageSet.load(folder / PREPARED_FILE)
    images, parts = torch.from_numpy(data.images).unflatten(0, (len(data.classes), -1)), class_parts(data)
    pools = (parts == TRAIN, parts == VALIDATION) if validation else (parts != TEST, parts == TEST)
    return Pools(*(images[torch.from_numpy(chosen)].to(device) for chosen in pools))
