"""What a few-shot method has to provide, and what it is given."""

from __future__ import annotations

from abc import abstractmethod
from typing import TYPE_CHECKING

import torch.nn.functional as F
from torch import Tensor, nn

from sim4c.engine.adam import Adam, set_rate
from sim4c.engine.graphs import Replayer
from sim4c.engine.hardware import Hardware
from sim4c.engine.loop import Process, scheduled_rate
from sim4c.engine.seeds import generator
from sim4c.few_shot.episodes import Episodes, Pool

if TYPE_CHECKING:
    from sim4c.plan.few_shot import FewShotSettings

HALVING_STEPS = 2000


class Method(Process):
    """All that `scores` needs is in `model`, which is what is kept at the best validation accuracy."""

    adam_epsilon = 1e-8
    largest_norm = 0.0
    """Of the gradient; 0 for no limit."""

    def __init__(self, settings: FewShotSettings, pool: Pool, seed: int, hardware: Hardware) -> None:
        self.settings, self.pool, self.seed, self.hardware = settings, pool, seed, hardware
        self.model = self.build(tuple(pool.images.shape[1:])).to(hardware.device)
        self.optimiser = Adam(self.model.parameters(), settings.lr, self.adam_epsilon)
        self.replayer = Replayer(self, hardware)

    @abstractmethod
    def build(self, shape: tuple[int, ...]) -> nn.Module:
        """The model, for images of channels x height x width."""

    @abstractmethod
    def scores(self, episodes: Episodes) -> Tensor:
        """Tasks x queries x ways. The largest is the prediction."""

    def loss(self, index: int) -> Tensor:
        """Of one training step. By default `scores` are logits, and this is their cross-entropy."""
        episodes = self.training_episodes(index)
        return mean_cross_entropy(self.scores(episodes), episodes.query_labels)

    def training_episodes(self, index: int) -> Episodes:
        settings = self.settings
        ways, queries = getattr(settings, "train_ways", settings.ways), getattr(settings, "train_queries", 0)
        return self.draw(index, settings.tasks, ways, settings.shots, queries or settings.shots)

    def draw(self, index: int, tasks: int, ways: int, shots: int, queries: int) -> Episodes:
        """For one seed and step, methods that ask for the same shape get the same episodes."""
        rows = self.pool.rows(tasks, ways, shots + queries, generator(self.seed, "episodes", index))
        return self.pool.episodes(rows, shots, self.settings.distortion)

    def backward(self, index: int) -> dict[str, Tensor]:
        """Leave the step's gradient in the model, and return scalars for the curve."""
        loss = self.loss(index)
        loss.backward()
        return {"loss": loss.detach()}

    def rate(self, index: int) -> float:
        settings = self.settings
        if settings.schedule == "halving":
            return settings.lr / 2 ** (index // HALVING_STEPS)
        if settings.schedule == "linear":
            return settings.lr * (1 - index / settings.steps)
        return scheduled_rate(settings.lr, settings.schedule, index, settings.steps)

    def step(self, index: int) -> dict[str, Tensor]:
        set_rate(self.optimiser, self.rate(index))
        self.optimiser.zero_grad()
        values = self.backward(index)
        if self.largest_norm:
            nn.utils.clip_grad_norm_(self.model.parameters(), self.largest_norm)
        self.optimiser.step()
        return values


def mean_cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    return F.cross_entropy(logits.flatten(0, 1), labels.flatten())
