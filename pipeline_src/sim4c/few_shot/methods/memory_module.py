"""The Memory Module (Kaiser et al. 2017): store each image's key with its label, and answer with the nearest key's."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from sim4c.engine.state import Stateful
from sim4c.few_shot.episodes import Episodes
from sim4c.few_shot.method import Method
from sim4c.nets.layers import he_initialised

if TYPE_CHECKING:
    from sim4c.plan.few_shot import MemoryModuleSettings

NEIGHBOURS, MARGIN, AGE_NOISE, APPEARANCES, EMPTY = 256, 0.1, 8, 6, -1


class KeyMemory(Stateful):
    """Several memories side by side, each of unit keys with their labels and ages."""

    def __init__(self, count: int, slots: int, size: int, device: torch.device) -> None:
        self.keys = torch.zeros(count, slots, size, device=device)
        self.labels = torch.full((count, slots), EMPTY, device=device)
        self.ages = torch.zeros(count, slots, device=device)

    def clear(self) -> None:
        self.keys.zero_()
        self.labels.fill_(EMPTY)

    def write(self, queries: Tensor, labels: Tensor) -> None:
        """Merge a query into its nearest key if that has its label, and otherwise give it one of the oldest slots."""
        memories = torch.arange(len(queries), device=queries.device)[:, None]
        nearest = (queries @ self.keys.mT).masked_fill(self.labels[:, None] == EMPTY, -2).argmax(2)
        known = self.labels[memories, nearest] == labels
        ages = (self.ages + AGE_NOISE * (2 * torch.rand_like(self.ages) - 1)).masked_fill(
            self.labels == EMPTY, torch.inf
        )
        slots = torch.where(known, nearest, ages.topk(queries.shape[1]).indices)
        self.keys[memories, slots] = F.normalize(queries + known[..., None] * self.keys[memories, slots], dim=2)
        self.labels[memories, slots] = labels
        self.ages += 1
        self.ages[memories, slots] = 0


class MemoryModule(Method):
    settings: MemoryModuleSettings
    adam_epsilon, largest_norm = 1e-4, 5.0

    def build(self, shape: tuple[int, ...]) -> nn.Module:
        settings, layers = self.settings, list[nn.Module]()
        width, size = settings.width, 2 * settings.width
        for inputs, outputs in ((shape[0], width), (width, size)):
            layers += [nn.Conv2d(inputs, outputs, 3, padding=1), nn.ReLU(), nn.Conv2d(outputs, outputs, 3, padding=1)]
            layers += [nn.MaxPool2d(2), nn.ReLU()]
        layers += [nn.Flatten(), nn.Linear(size * (shape[-1] // 4) ** 2, size), nn.Dropout(settings.dropout)]
        self.memory = KeyMemory(1, settings.slots, size, self.hardware.device)
        self.stream: tuple[Tensor, ...] = ()
        layers.append(nn.Linear(size, size, bias=False))
        # Under PyTorch's own initialisation the biases dominate, and all keys start out alike.
        layers = [he_initialised(each) if hasattr(each, "weight") else each for each in layers]  # type: ignore[type-var]
        return nn.Sequential(*layers).to(memory_format=torch.channels_last)

    def keys(self, images: Tensor) -> Tensor:
        with self.hardware.autocast():
            keys = self.model(images.flatten(0, 1))
        return F.normalize(keys.to(images.dtype)).unflatten(0, images.shape[:2])

    def loss(self, index: int) -> Tensor:
        """A step is one image from each of the parallel streams, which share the memory but no label."""
        tasks, ways, memory = self.settings.tasks, self.settings.ways, self.memory
        if not (position := index % (ways * APPEARANCES)):
            episodes = self.draw(index, tasks, ways, APPEARANCES, 0)
            streams = torch.arange(tasks, device=self.hardware.device)[:, None]
            order = torch.rand(episodes.support.shape[:2], device=streams.device).argsort(1)
            self.stream = episodes.support[streams, order], episodes.support_labels[streams, order] + ways * streams
            memory.clear()
        images, labels = (each[None, :, position] for each in self.stream)
        queries = self.keys(images)
        similarity, right = queries @ memory.keys.clone().mT, memory.labels[:, None] == labels[..., None]
        near = similarity >= similarity.topk(min(NEIGHBOURS, self.settings.slots)).values[..., -1:]
        latest = memory.ages[:, None].masked_fill(~right, torch.inf)
        considered = near | (latest == latest.amin(2, keepdim=True))
        best_right, best_wrong = (similarity.masked_fill(~each, -1).amax(2) for each in (right & considered, ~right))
        memory.write(queries.detach(), labels)
        return ((best_wrong - best_right + MARGIN).relu() * right.any(2)).mean()

    def scores(self, episodes: Episodes) -> Tensor:
        support, labels = self.keys(episodes.support), episodes.support_labels
        memory = KeyMemory(len(support), support.shape[1], support.shape[2], support.device)
        for item in range(support.shape[1]):
            memory.write(support[:, item, None], labels[:, item, None])
        similarity = self.keys(episodes.queries) @ memory.keys.mT
        of_class = memory.labels[:, None, None] == torch.arange(episodes.ways, device=labels.device)[:, None]
        return similarity[:, :, None].masked_fill(~of_class, -2).amax(3)
