"""Methods that are one loss on the stream and on a reservoir of past images."""

from __future__ import annotations

from abc import abstractmethod
from typing import TYPE_CHECKING

import torch.nn.functional as F
from torch import Tensor

from sim4c.replay.benchmark import Batch
from sim4c.replay.method import Forward, MemoryMethod, Step

if TYPE_CHECKING:
    from sim4c.plan.replay import RehearsalSettings


class Rehearsal(MemoryMethod):
    settings: RehearsalSettings
    draws = 1
    """How many independent batches of past images the loss takes."""

    @abstractmethod
    def loss(self, net: Forward, current: Batch, *past: Batch) -> tuple[Tensor, Tensor]:
        """The loss and the current batch's logits. `net` is a function, so that SiM4C can pass other weights."""

    def objective(self, step: Step, current: Batch, *past: Batch) -> tuple[Tensor, Tensor]:
        return self.loss(self.net, current, *past)

    def recall(self) -> list[Batch]:
        return [self.present(self.memory.sample(self.settings.replay_batch)) for _ in range(self.draws)]

    def observe(self, step: Step) -> Tensor:
        loss, logits = self.replayed(self._learn, step, case=len(self.memory))
        self.remember(step, logits)
        return loss

    def _learn(self, step: Step) -> tuple[Tensor, Tensor]:
        current = self.present(step.batch)
        if len(self.memory):
            loss, logits = self.objective(step, current, *self.recall())
        else:
            logits = self.net(current.images)
            loss = F.cross_entropy(logits, current.labels)
        return self.descend(loss), logits.detach()

    def remember(self, step: Step, logits: Tensor) -> None:
        self.memory.offer(step.batch._replace(logits=logits))
