"""Accuracy on fixed episodes, which are the same for every method and seed."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch
from torch import Tensor

from sim4c.engine.loop import Diverged
from sim4c.engine.seeds import generator
from sim4c.few_shot.episodes import Pool

if TYPE_CHECKING:
    from sim4c.few_shot.method import Method

VALUES_AT_ONCE = {"cpu": 2**21, "cuda": 2**28}
NORMAL_95 = 1.96


def tasks_at_once(images: Tensor, width: int) -> int:
    """How many tasks of these images to take together. On a CPU, their largest maps should stay in the cache."""
    return max(1, VALUES_AT_ONCE[images.device.type] // (images[:, 0].numel() * width))


@torch.no_grad()
def episode_accuracies(method: Method, pool: Pool, count: int, purpose: str) -> Tensor:
    """In percent. The first episodes are the same whatever the count. Training's random numbers are left alone."""
    settings, accuracies = method.settings, []
    each = settings.shots + settings.queries
    rows = torch.cat([pool.rows(1, settings.ways, each, generator(0, purpose, number)) for number in range(count)])
    method.model.eval()
    with torch.random.fork_rng([pool.images.device] if pool.images.is_cuda else []):
        for some in rows.split(2 * tasks_at_once(pool.images[: settings.ways * each], settings.width)):
            episodes = pool.episodes(some, settings.shots)
            scores = method.scores(episodes)
            right = (scores.argmax(2) == episodes.query_labels).double().mean(1)
            accuracies.append(right.masked_fill(scores.isnan().flatten(1).any(1), torch.nan))
    method.model.train()
    if (percent := 100 * torch.cat(accuracies)).isnan().any():
        raise Diverged("the scores were no longer numbers")
    return percent


def half_interval(accuracies: Tensor) -> float:
    """Of the mean's 95% interval. It covers the choice of episodes, and not that of the seed."""
    return NORMAL_95 * accuracies.std().item() / len(accuracies) ** 0.5
