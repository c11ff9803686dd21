"""What GEM and A-GEM share: an equal part of the memory for each task, and gradients as flat vectors."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch
from torch import Tensor

from sim4c.nets.classifier import Classifier
from sim4c.replay.benchmark import Benchmark, Task
from sim4c.replay.method import MemoryMethod

if TYPE_CHECKING:
    from sim4c.plan.replay import MemorySettings


class EpisodicMethod(MemoryMethod):
    def __init__(self, settings: MemorySettings, net: Classifier, benchmark: Benchmark) -> None:
        super().__init__(settings, net, benchmark)
        self.task_sizes: list[int] = []

    def end_task(self, task: Task) -> None:
        items = self.random_items(task, self.settings.buffer // self.settings.tasks)
        self.memory.append(items)
        self.task_sizes.append(len(items.labels))

    def flat_gradient(self, loss: Tensor) -> Tensor:
        return torch.cat([part.flatten() for part in self.gradient(loss)])

    def apply_flat(self, gradient: Tensor) -> None:
        parts = gradient.split([weight.numel() for weight in self.weights])
        self.apply([part.view(weight.shape) for part, weight in zip(parts, self.weights, strict=True)])
