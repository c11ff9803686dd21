"""Function distance regularisation (Benjamin et al. 2019): keep the outputs that each task ended with."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch
import torch.nn.functional as F
from torch import Tensor

from sim4c.nets.classifier import Classifier
from sim4c.replay.benchmark import Batch, Benchmark, Task
from sim4c.replay.method import MemoryMethod, Step

if TYPE_CHECKING:
    from sim4c.plan.replay import DerSettings


class FunctionDistance(MemoryMethod):
    settings: DerSettings

    def __init__(self, settings: DerSettings, net: Classifier, benchmark: Benchmark) -> None:
        super().__init__(settings, net, benchmark)
        self.task_sizes: list[int] = []

    def observe(self, step: Step) -> Tensor:
        current = self.present(step.batch)
        loss = self.descend(F.cross_entropy(self.net(current.images), current.labels))
        if len(self.memory):
            past = self.present(self.memory.sample(self.settings.replay_batch))
            distances = (self.net(past.images).softmax(1) - past.logits.softmax(1)).norm(dim=1)
            self.descend(self.settings.alpha * distances.mean())
        return loss

    @torch.no_grad()
    def end_task(self, task: Task) -> None:
        quota = self.settings.buffer // (task.number + 1)
        by_task = zip(*(field.split(self.task_sizes) for field in self.memory.everything()), strict=True)
        kept = [Batch(*(field[:quota].clone() for field in fields)) for fields in by_task] if self.task_sizes else []
        new = self.random_items(task, quota)
        logits = [self.net(inputs) for inputs in self.present(new).images.split(self.settings.batch)]
        kept.append(new._replace(logits=torch.cat(logits)))
        self.memory.filled, self.task_sizes = 0, [len(items.labels) for items in kept]
        for items in kept:
            self.memory.append(items)
