"""Gradient episodic memory (Lopez-Paz and Ranzato 2017): take no step that raises a past task's loss."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch
import torch.nn.functional as F
from torch import Tensor

from sim4c.engine.projection import projection_weights
from sim4c.replay.benchmark import Batch
from sim4c.replay.episodic import EpisodicMethod
from sim4c.replay.item_gradients import item_gram
from sim4c.replay.method import Step, join

if TYPE_CHECKING:
    from sim4c.plan.replay import GemSettings

LARGEST_ITEM_GRAM = 400
"""Beyond this many images, their pairs cost more than a gradient for each task."""


class Gem(EpisodicMethod):
    settings: GemSettings

    def observe(self, step: Step) -> Tensor:
        batch = self.present(join(step.batch, self.memory.everything()))
        sizes = [len(step.batch.labels), *self.task_sizes]
        by_items = self.task_sizes and not self.net.mixes_images and sum(sizes) <= LARGEST_ITEM_GRAM
        return self.step_by_items(batch, sizes) if by_items else self.step_by_tasks(batch, sizes)

    def step_by_items(self, batch: Batch, sizes: list[int]) -> Tensor:
        losses, gram = item_gram(self.net, batch)
        counts = torch.tensor(sizes, device=gram.device)
        means = torch.diag(1 / counts.to(gram.dtype)).repeat_interleave(counts, 1, output_size=len(gram))
        task_losses = means @ losses
        self.descend(projection_weights(means @ gram @ means.T, self.settings.margin) @ task_losses)
        return task_losses[0].detach()

    def step_by_tasks(self, batch: Batch, sizes: list[int]) -> Tensor:
        gradients, losses = [], []
        for images, labels in zip(batch.images.split(sizes), batch.labels.split(sizes), strict=True):
            losses.append(F.cross_entropy(self.net(images), labels))
            gradients.append(self.flat_gradient(losses[-1]))
        matrix = torch.stack(gradients)
        self.apply_flat(projection_weights(matrix @ matrix.T, self.settings.margin) @ matrix)
        return losses[0].detach()
