"""Drawing few-shot episodes from a pool of classes."""

from dataclasses import dataclass

import torch
from torch import Tensor

from sim4c.data.augment import distort, symmetric_views
from sim4c.engine.hardware import send
from sim4c.plan.errors import UserError


@dataclass(frozen=True)
class Episodes:
    """Both are tasks x images x channels x height x width, class after class. White is 0 and black is 1."""

    support: Tensor
    queries: Tensor
    ways: int

    def __len__(self) -> int:
        return len(self.support)

    @property
    def support_labels(self) -> Tensor:
        return self._labels(self.support)

    @property
    def query_labels(self) -> Tensor:
        return self._labels(self.queries)

    def _labels(self, images: Tensor) -> Tensor:
        tasks, count = images.shape[:2]
        return (torch.arange(count, device=images.device) * self.ways // count).expand(tasks, count)

    def split(self, tasks: int) -> list["Episodes"]:
        pairs = zip(self.support.split(tasks), self.queries.split(tasks), strict=True)
        return [Episodes(support, queries, self.ways) for support, queries in pairs]


class Pool:
    """Classes with any number of images each. The first `views` turns and mirror images count as further classes."""

    def __init__(self, name: str, images: Tensor, labels: Tensor, views: int = 1) -> None:
        ordered = images[labels.argsort(stable=True).to(images.device)]
        self.name, self.images = name, torch.cat(symmetric_views(ordered)[:views]) if views > 1 else ordered
        self.sizes = labels.unique(return_counts=True)[1].repeat(views)
        self.starts = self.sizes.cumsum(0) - self.sizes

    def check(self, ways: int, each: int) -> None:
        if ways > len(self.sizes):
            raise UserError(f"{ways} ways need as many classes, but the {self.name} classes are only {len(self.sizes)}")
        if each > (fewest := int(self.sizes.min())):
            raise UserError(f"shots and queries add up to {each}, but a {self.name} class has only {fewest} images")

    def rows(self, tasks: int, ways: int, each: int, random: torch.Generator) -> Tensor:
        """Tasks x ways x each. A task's classes differ and come in a random order, and so do a class's images."""
        self.check(ways, each)
        classes = torch.rand(tasks, len(self.sizes), generator=random).topk(ways).indices
        sizes = self.sizes[classes][..., None]
        keys = torch.rand(tasks, ways, int(sizes.max()), generator=random)
        keys.masked_fill_(torch.arange(keys.shape[2]) >= sizes, -1)
        return self.starts[classes][..., None] + keys.topk(each).indices

    def episodes(self, rows: Tensor, shots: int, distortion: float = 0.0) -> Episodes:
        pixels = distort(self.images[send(rows.flatten(), self.images.device)], distortion)
        images = (1 - pixels / 255).unflatten(0, rows.shape)
        return Episodes(images[:, :, :shots].flatten(1, 2), images[:, :, shots:].flatten(1, 2), rows.shape[1])
