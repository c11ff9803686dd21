"""Methods that take gradient steps on a task's support set."""

from __future__ import annotations

from abc import abstractmethod
from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn

from sim4c.few_shot.episodes import Episodes
from sim4c.few_shot.method import Method, mean_cross_entropy
from sim4c.nets.conv4 import Conv4, Weights

if TYPE_CHECKING:
    from sim4c.plan.few_shot import AdaptingSettings


class AdaptingMethod(Method):
    settings: AdaptingSettings
    leak = 0.0

    def build(self, shape: tuple[int, ...]) -> nn.Module:
        settings = self.settings
        self.net = Conv4(shape, settings.width, settings.ways, leak=self.leak, bfloat16=self.hardware.bfloat16)
        return self.net

    @abstractmethod
    def adapt(self, episodes: Episodes) -> Weights:
        """Each task's weights after its test-time steps."""

    def scores(self, episodes: Episodes) -> Tensor:
        with torch.enable_grad():
            weights = self.adapt(episodes)
        return self.query_logits(episodes, weights)

    def query_logits(self, episodes: Episodes, weights: Weights) -> Tensor:
        if self.settings.transductive:
            return self.net(episodes.queries, weights)
        batches = (torch.cat([episodes.support, query], 1) for query in episodes.queries.split(1, 1))
        return torch.stack([self.net(batch, weights)[:, -1] for batch in batches], 1)

    def task_gradients(
        self, images: Tensor, labels: Tensor, weights: Weights, fixed: Weights | None = None, second_order: bool = False
    ) -> Weights:
        """Of each task's mean loss, by its own `weights`."""
        loss = len(images) * mean_cross_entropy(self.net(images, weights | (fixed or {})), labels)
        gradients = torch.autograd.grad(loss, list(weights.values()), create_graph=second_order)
        return dict(zip(weights, gradients, strict=True))
