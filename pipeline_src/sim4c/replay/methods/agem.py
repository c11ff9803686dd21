"""Averaged GEM (Chaudhry et al. 2019): one constraint, from a random batch of the memory."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch.nn.functional as F
from torch import Tensor

from sim4c.replay.episodic import EpisodicMethod
from sim4c.replay.method import Step

if TYPE_CHECKING:
    from sim4c.plan.replay import RehearsalSettings


class AveragedGem(EpisodicMethod):
    settings: RehearsalSettings

    def observe(self, step: Step) -> Tensor:
        current = self.present(step.batch)
        loss = F.cross_entropy(self.net(current.images), current.labels)
        gradient = self.flat_gradient(loss)
        if len(self.memory):
            past = self.present(self.memory.sample(self.settings.replay_batch))
            reference = self.flat_gradient(F.cross_entropy(self.net(past.images), past.labels))
            gradient -= (gradient @ reference).clamp(max=0) / (reference @ reference).clamp(min=1e-30) * reference
        self.apply_flat(gradient)
        return loss.detach()
