"""Reptile (Nichol et al. 2018): train a copy on each task, and move the initial weights towards the copies."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn

from sim4c.few_shot.adapting import AdaptingMethod
from sim4c.few_shot.episodes import Episodes
from sim4c.nets.conv4 import Weights

if TYPE_CHECKING:
    from sim4c.plan.few_shot import ReptileSettings

DECAY, EPSILON = 0.999, 1e-8


class Reptile(AdaptingMethod):
    """The copies train by Adam without momentum. They run side by side, and pass on their mean second moments."""

    settings: ReptileSettings

    def build(self, shape: tuple[int, ...]) -> nn.Module:
        net, self.moments = super().build(shape), nn.Module()
        self.moments.register_buffer("count", torch.zeros(()))
        for name, weight in net.named_parameters():
            self.moments.register_buffer(name, torch.zeros_like(weight))
        return nn.ModuleList([net, self.moments])

    def train_copies(self, episodes: Episodes, batch: int, steps: int) -> tuple[Weights, Weights]:
        """Each task's weights and second moments. Batches are drawn without replacement."""
        weights = {
            name: each.detach().clone().requires_grad_() for name, each in self.net.weights(len(episodes)).items()
        }
        moments = {name: self.moments.get_buffer(name).expand_as(each).clone() for name, each in weights.items()}
        size = episodes.support.shape[1]
        # At test every task gets one fixed order, so that its result does not depend on the others.
        random = None if self.model.training else torch.Generator().manual_seed(0)
        order = torch.cat([torch.randperm(size, generator=random) for _ in range(batch * steps // size + 1)])
        for step, rows in enumerate(order.to(self.hardware.device).split(batch)[:steps], 1):
            gradients = self.task_gradients(episodes.support[:, rows], episodes.support_labels[:, rows], weights)
            correction = 1 - DECAY ** (self.moments.get_buffer("count") + step)
            for name, gradient in gradients.items():
                moments[name].mul_(DECAY).addcmul_(gradient, gradient, value=1 - DECAY)
                spread = (moments[name] / correction).sqrt_().add_(EPSILON)
                weights[name].detach().addcdiv_(gradient, spread, value=-self.settings.inner_lr)
        return weights, moments

    def adapt(self, episodes: Episodes) -> Weights:
        return self.train_copies(episodes, self.settings.test_batch, self.settings.test_steps)[0]

    def step(self, index: int) -> dict[str, Tensor]:
        settings = self.settings
        episodes = self.draw(index, settings.tasks, settings.ways, settings.train_shots, 0)
        weights, moments = self.train_copies(episodes, settings.inner_batch, settings.inner_steps)
        with torch.no_grad():
            moves = [weights[name].mean(0) - weight for name, weight in self.net.named_parameters()]
            for (name, weight), move in zip(self.net.named_parameters(), moves, strict=True):
                weight.add_(move, alpha=self.rate(index))
                self.moments.get_buffer(name).copy_(moments[name].mean(0))
            self.moments.get_buffer("count").add_(settings.inner_steps)
        return {"distance": torch.stack([move.norm() for move in moves]).norm()}
