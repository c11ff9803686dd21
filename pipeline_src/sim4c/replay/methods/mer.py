"""Meta-experience replay (Riemer et al. 2019): SGD through replayed batches, then only part of the way there."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import torch
import torch.nn.functional as F
from torch import Tensor

from sim4c.replay.method import MemoryMethod, Step, join

if TYPE_CHECKING:
    from sim4c.plan.replay import MerSettings


class MetaReplay(MemoryMethod):
    settings: MerSettings

    def observe(self, step: Step) -> Tensor:
        settings = self.settings
        with self.reptile(settings.gamma):
            for _ in range(settings.draws):
                mixed = self.present(join(step.batch, self.memory.sample(settings.replay_batch)))
                order = torch.randperm(len(mixed.labels), device=mixed.labels.device)
                with self.reptile(settings.beta):
                    for rows in order.chunk(settings.inner_steps):
                        loss = self.descend(F.cross_entropy(self.net(mixed.images[rows]), mixed.labels[rows]))
        self.memory.offer(step.batch)
        return loss

    @contextmanager
    def reptile(self, fraction: float) -> Iterator[None]:
        """Keep this fraction of the change that the block makes to the weights."""
        start = [weight.detach().clone() for weight in self.weights] if fraction != 1 else []
        yield
        if start:
            with torch.no_grad():
                torch._foreach_lerp_(self.weights, start, 1 - fraction)
