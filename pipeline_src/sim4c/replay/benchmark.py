"""A data set as a sequence of tasks."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from sim4c.data.crop_flip import crop_and_flip
from sim4c.data.imageset import TEST, TRAIN, VALIDATION, ImageSet
from sim4c.engine.hardware import Hardware
from sim4c.engine.seeds import generator

if TYPE_CHECKING:
    from sim4c.plan.replay import ReplaySettings

VALIDATION_SHARE = 0.1


class Batch(NamedTuple):
    images: Tensor
    """Pixels of 0..255 as drawn or stored, and the network's input after `Benchmark.present`."""
    labels: Tensor
    logits: Tensor = torch.empty(0)


@dataclass(frozen=True)
class Task:
    """`train` and `test` are rows of the data set."""

    number: int
    classes: range
    train: Tensor
    test: Tensor


class Benchmark:
    def __init__(self, data: ImageSet, settings: ReplaySettings, seed: int, hardware: Hardware) -> None:
        self.hardware, device = hardware, hardware.device
        self.settings, self.classes, self.shape = settings, len(data.classes), data.images.shape[1:]
        self.dtype = torch.bfloat16 if hardware.bfloat16 else torch.get_default_dtype()
        self.images, self.labels = torch.from_numpy(data.images).to(device), torch.from_numpy(data.labels).to(device)
        mean, std = (torch.tensor(values, device=device).view(-1, 1, 1) for values in (settings.mean, settings.std))
        self.offset, self.scale = -mean / std, 1 / (255 * std)
        train, test = (rows.to(device) for rows in _split(torch.from_numpy(data.parts), settings.validation))
        self.pixel_maps = None
        if settings.scenario == "split":
            edges = [t * self.classes // settings.tasks for t in range(settings.tasks + 1)]
            task_of = torch.bucketize(self.labels, torch.tensor(edges[1:], device=device), right=True)
            self.tasks = [
                Task(t, range(edges[t], edges[t + 1]), *(rows[task_of[rows] == t] for rows in (train, test)))
                for t in range(settings.tasks)
            ]
        else:
            draw = _permutation if settings.scenario == "permuted" else _rotation
            maps = [draw(self.shape[-1], generator(seed, "task", t)) for t in range(settings.tasks)]
            self.pixel_maps = torch.stack(maps).to(device)
            # One black pixel at the end, for a rotation's corners.
            self.images = F.pad(self.images.flatten(2), (0, 1))
            self.tasks = [Task(t, range(self.classes), train, test) for t in range(settings.tasks)]

    def fetch(self, rows: Tensor, task: int | Tensor) -> Batch:
        """These rows as they look in one task, or each in its own."""
        images = self.images.index_select(0, rows)
        if self.pixel_maps is not None:
            maps = self.pixel_maps[task].unsqueeze(-2).expand(*images.shape[:2], -1)
            images = images.gather(2, maps).view(-1, *self.shape)
        return Batch(images, self.labels.index_select(0, rows))

    def present(self, batch: Batch, augment: bool = True) -> Batch:
        """Turn pixels into the network's input. Each call augments afresh."""
        images = crop_and_flip(batch.images) if augment and self.settings.augment else batch.images
        if self.settings.mean == [0] and self.settings.std == [1]:
            return batch._replace(images=images.to(self.dtype).mul_(1 / 255))
        inputs = torch.addcmul(self.offset, images, self.scale)
        return batch._replace(images=inputs.to(self.dtype, memory_format=torch.channels_last))


def _split(parts: Tensor, validation: bool) -> tuple[Tensor, Tensor]:
    train, test = (parts != TEST).nonzero()[:, 0], (parts == TEST).nonzero()[:, 0]
    if not validation:
        return train, test
    if VALIDATION in parts:
        return (parts == TRAIN).nonzero()[:, 0], (parts == VALIDATION).nonzero()[:, 0]
    shuffled = train[torch.randperm(len(train), generator=generator(0, "validation"))]
    held_out = round(VALIDATION_SHARE * len(train))
    return shuffled[held_out:], shuffled[:held_out]


def _permutation(size: int, random: torch.Generator) -> Tensor:
    return torch.randperm(size * size, generator=random)


def _rotation(size: int, random: torch.Generator) -> Tensor:
    return rotation_map(size, math.pi * torch.rand((), generator=random).item())


def rotation_map(size: int, angle: float) -> Tensor:
    """For each pixel of the image turned counter-clockwise, its nearest source pixel, or one past the last."""
    centred = torch.arange(size, dtype=torch.float64) - (size - 1) / 2
    y, x = torch.meshgrid(centred, centred, indexing="ij")
    cos, sin = math.cos(angle), math.sin(angle)
    source = (torch.stack([sin * x + cos * y, cos * x - sin * y]) + size / 2).floor().long()
    inside = ((source >= 0) & (source < size)).all(0)
    return torch.where(inside, source[0] * size + source[1], size * size).flatten()
