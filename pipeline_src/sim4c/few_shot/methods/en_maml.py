"""EN-MAML (Hui et al.): MAML that reviews its last meta-batches, and takes no step that conflicts with them."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn

from sim4c.engine.graphs import replayable
from sim4c.engine.hardware import Hardware
from sim4c.engine.projection import projection_weights
from sim4c.few_shot.episodes import Episodes, Pool
from sim4c.few_shot.methods.maml import Maml

if TYPE_CHECKING:
    from sim4c.plan.few_shot import EnMamlSettings


class LossWeights(nn.Module):
    """w_c and w_p of equation 4."""

    first: Tensor

    def __init__(self, current: float, past: float, weighting: str) -> None:
        super().__init__()
        self.register_buffer("first", torch.tensor([current, past]))
        self.change, self.weighting = nn.Parameter(torch.zeros(2)), weighting

    def forward(self) -> Tensor:
        return self.first * self.change.exp() if self.weighting == "positive" else self.first + self.change

    def objective(self, losses: Tensor) -> Tensor:
        """As printed, each weight's derivative is its loss, so it can only fall. -w0 log w holds it at w0 / loss."""
        total = self() @ losses
        return total - self.first @ self.change if self.weighting == "positive" else total


@replayable
class EnMaml(Maml):
    settings: EnMamlSettings

    def __init__(self, settings: EnMamlSettings, pool: Pool, seed: int, hardware: Hardware) -> None:
        super().__init__(settings, pool, seed, hardware)
        self.loss_weights = LossWeights(settings.current_weight, settings.past_weight, settings.weighting)
        self.optimiser.weights += self.loss_weights.to(hardware.device).parameters()
        self.memory: list[tuple[Tensor, Tensor]] = []
        """Oldest first: each meta-batch's support and queries, or with `stored=gradients` its loss and gradient."""

    def review(self, index: int) -> list[tuple[Tensor, Tensor]]:
        if self.settings.stored == "gradients":
            return self.memory
        return [self.meta_gradient(Episodes(*images, self.settings.ways), index) for images in self.memory]

    def backward(self, index: int) -> dict[str, Tensor]:
        settings, episodes = self.settings, self.training_episodes(index)
        loss, gradient = current = self.meta_gradient(episodes, index)
        weights, projected = self.loss_weights().detach(), torch.zeros_like(loss)
        if reviewed := self.review(index):
            past_losses, past = map(torch.stack, zip(*reviewed, strict=True))
            gradient = weights[0] * gradient + weights[1] * past.mean(0)
            if settings.weighting != "fixed":
                self.loss_weights.objective(torch.stack([loss, past_losses.mean()])).backward()
            if settings.projection:
                gradients = torch.cat([gradient[None], past])
                mixture = projection_weights(gradients @ gradients.T)
                gradient, projected = mixture @ gradients, mixture[1:].any().to(loss.dtype)
        self.set_gradient(gradient)
        newest = current if settings.stored == "gradients" else (episodes.support, episodes.queries)
        self.memory = [*self.memory, newest][-settings.memory :]
        return {"loss": loss, "current_weight": weights[0], "past_weight": weights[1], "projected": projected}
