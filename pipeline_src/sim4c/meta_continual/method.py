"""What a pre-training method has to provide."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn

from sim4c.engine.adam import Adam, set_rate
from sim4c.engine.graphs import Replayer
from sim4c.engine.hardware import Hardware
from sim4c.engine.loop import Process, scheduled_rate

if TYPE_CHECKING:
    from sim4c.plan.meta_continual import Pretraining


@dataclass(frozen=True)
class Classes:
    images: Tensor
    """Classes x drawings x channels x height x width, in pixels of 0..255."""

    def random_images(self, count: int) -> tuple[Tensor, Tensor]:
        """Images from any class, with their labels."""
        classes, drawings = self.images.shape[:2]
        chosen = torch.randint(classes * drawings, (count,), device=self.images.device)
        return self.images.flatten(0, 1)[chosen], chosen // drawings

    def class_images(self, labels: Tensor, count: int) -> tuple[Tensor, Tensor]:
        """Up to `count` different images of each given class, the classes taking turns."""
        drawings = torch.rand(self.images.shape[1], len(labels), device=labels.device).argsort(0)[:count]
        return self.images[labels, drawings].flatten(0, 1), labels.repeat(len(drawings))


class Method(Process):
    """Trains a trunk, which maps images to features, together with a head that is thrown away afterwards."""

    def __init__(self, settings: Pretraining, classes: Tensor, hardware: Hardware) -> None:
        self.settings, self.classes, self.hardware = settings, Classes(classes), hardware
        self.trunk = self.build_trunk(settings, classes.shape[2], hardware).to(hardware.device)
        self.head = self.build_head().to(hardware.device)
        self.optimiser = Adam(self.parameters(), settings.lr, decay=settings.weight_decay)
        self.replayer = Replayer(self, hardware)

    @staticmethod
    @abstractmethod
    def build_trunk(settings: Pretraining, channels: int, hardware: Hardware) -> nn.Module: ...

    @abstractmethod
    def build_head(self) -> nn.Module: ...

    @abstractmethod
    def loss(self) -> Tensor:
        """The loss of one freshly drawn batch or episode."""

    def parameters(self) -> list[nn.Parameter]:
        return [*self.trunk.parameters(), *self.head.parameters()]

    def step(self, index: int) -> dict[str, Tensor]:
        settings = self.settings
        set_rate(self.optimiser, scheduled_rate(settings.lr, settings.schedule, index, settings.steps))
        return {"loss": self.replayer(self.descend)[0]}

    def descend(self) -> tuple[Tensor]:
        self.optimiser.zero_grad()
        loss = self.loss()
        loss.backward()
        if self.settings.clip:
            nn.utils.clip_grad_value_(self.parameters(), self.settings.clip)
        self.optimiser.step()
        return (loss.detach(),)
