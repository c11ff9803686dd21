"""Methods that compare embeddings, and take no gradient step on a new task."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn

from sim4c.few_shot.episodes import Episodes
from sim4c.few_shot.method import Method
from sim4c.nets.conv4 import Conv4

if TYPE_CHECKING:
    from sim4c.plan.few_shot import NormSettings


class EmbeddingMethod(Method):
    settings: NormSettings

    def build(self, shape: tuple[int, ...]) -> nn.Module:
        settings = self.settings
        self.net = Conv4(shape, settings.width, running=not settings.transductive, bfloat16=self.hardware.bfloat16)
        return self.net

    def embed(self, episodes: Episodes) -> tuple[Tensor, Tensor]:
        """The support as tasks x ways x shots x features, and the queries as tasks x queries x features."""
        images = torch.cat([episodes.support, episodes.queries], 1)
        if self.settings.transductive and not self.net.training:
            features = self.net(images)
        else:
            features = self.net(images.flatten(0, 1)[None])[0].unflatten(0, images.shape[:2])
        count = episodes.support.shape[1]
        return features[:, :count].unflatten(1, (episodes.ways, -1)), features[:, count:]
