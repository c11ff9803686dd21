"""MAML++ (Antoniou et al. 2019): a learned rate and a batch norm for each inner step, and a loss after each."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn

from sim4c.few_shot.episodes import Episodes
from sim4c.few_shot.method import mean_cross_entropy
from sim4c.few_shot.methods.maml import Maml
from sim4c.nets.conv4 import Weights

if TYPE_CHECKING:
    from sim4c.plan.few_shot import MamlPlusSettings

LEAST_EARLY_SHARE = 0.03


class MamlPlus(Maml):
    settings: MamlPlusSettings  # type: ignore[assignment]
    leak = 0.01

    def build(self, shape: tuple[int, ...]) -> nn.Module:
        net, steps = super().build(shape), self.settings.inner_steps
        self.norms, self.rates = nn.ParameterDict(), nn.ParameterDict()
        for name, weight in list(net.named_parameters()):
            if name.startswith(("scale", "shift")):
                self.norms[name] = weight.detach().repeat(steps, 1)
                delattr(net, name)
            else:
                self.rates[name] = torch.full((steps,), self.settings.inner_lr)
        return nn.ModuleList([net, self.norms, self.rates])

    def path(self, episodes: Episodes) -> Iterator[Weights]:
        """The weights after each step, with that step's norms, which the inner loop does not change."""
        weights, second_order = self.net.weights(len(episodes)), self.model.training and self.settings.second_order
        for step in range(self.settings.inner_steps):
            norms = {name: norm[step].expand(len(episodes), -1) for name, norm in self.norms.items()}
            gradients = self.task_gradients(episodes.support, episodes.support_labels, weights, norms, second_order)
            weights = {name: weight - self.rates[name][step] * gradients[name] for name, weight in weights.items()}
            yield weights | norms

    def adapt(self, episodes: Episodes) -> Weights:
        return list(self.path(episodes))[-1]

    def meta_loss(self, episodes: Episodes, index: int) -> Tensor:
        steps, span = self.settings.inner_steps, self.settings.multi_step_share * self.settings.steps
        if index >= span:
            return super().meta_loss(episodes, index)
        early = max(1 - index / span, LEAST_EARLY_SHARE) / steps
        logits = (self.query_logits(episodes, weights) for weights in self.path(episodes))
        losses = torch.stack([mean_cross_entropy(each, episodes.query_labels) for each in logits])
        return early * losses[:-1].sum() + (1 - early * (steps - 1)) * losses[-1]
