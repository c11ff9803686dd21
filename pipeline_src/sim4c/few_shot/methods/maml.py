"""MAML (Finn et al. 2017): learn initial weights from which a few gradient steps solve a new task."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn

from sim4c.engine.graphs import replayable
from sim4c.few_shot.adapting import AdaptingMethod
from sim4c.few_shot.episodes import Episodes
from sim4c.few_shot.evaluation import tasks_at_once
from sim4c.few_shot.method import mean_cross_entropy
from sim4c.nets.conv4 import Weights

if TYPE_CHECKING:
    from sim4c.plan.few_shot import MamlSettings


@replayable
class Maml(AdaptingMethod):
    settings: MamlSettings

    def adapt(self, episodes: Episodes) -> Weights:
        settings, training = self.settings, self.model.training
        weights = self.net.weights(len(episodes))
        for _ in range(settings.inner_steps if training else settings.test_steps):
            gradients = self.task_gradients(
                episodes.support, episodes.support_labels, weights, second_order=training and settings.second_order
            )
            weights = {name: weight.sub(gradients[name], alpha=settings.inner_lr) for name, weight in weights.items()}
            if not training:
                weights = {name: weight.detach().requires_grad_() for name, weight in weights.items()}
        return weights

    def meta_loss(self, episodes: Episodes, index: int) -> Tensor:
        return mean_cross_entropy(self.scores(episodes), episodes.query_labels)

    def meta_gradient(self, episodes: Episodes, index: int) -> tuple[Tensor, Tensor]:
        """The mean query loss after adaptation, and its gradient as one vector."""
        work = partial(self._meta_gradient, episodes.ways, index)
        loss, gradient = self.replayer(work, episodes.support, episodes.queries)
        return loss, gradient

    def _meta_gradient(self, ways: int, index: int, support: Tensor, queries: Tensor) -> tuple[Tensor, Tensor]:
        episodes, losses, gradients = Episodes(support, queries, ways), [], []
        for some in episodes.split(tasks_at_once(support[0], self.settings.width)):
            loss = self.meta_loss(some, index) * (len(some) / len(episodes))
            gradient = torch.autograd.grad(loss, list(self.model.parameters()), materialize_grads=True)
            gradients.append(torch.cat([each.flatten() for each in gradient]))
            losses.append(loss.detach())
        return torch.stack(losses).sum(), torch.stack(gradients).sum(0)

    def set_gradient(self, gradient: Tensor) -> None:
        parameters = list(self.model.parameters())
        for parameter, part in zip(parameters, gradient.split([each.numel() for each in parameters]), strict=True):
            parameter.grad = part.view_as(parameter)
        if self.settings.clip:
            nn.utils.clip_grad_value_(parameters, self.settings.clip)

    def backward(self, index: int) -> dict[str, Tensor]:
        loss, gradient = self.meta_gradient(self.training_episodes(index), index)
        self.set_gradient(gradient)
        return {"loss": loss}
