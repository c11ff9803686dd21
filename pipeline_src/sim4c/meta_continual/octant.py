"""Octant, this project's own recipe: a cosine classifier for which each turn and mirror image is a new class."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from sim4c.data.augment import distort, symmetric_views
from sim4c.engine.graphs import replayable
from sim4c.engine.hardware import Hardware
from sim4c.meta_continual.adapted_head import AdaptedHead, reset_rows
from sim4c.meta_continual.method import Method
from sim4c.nets.embedding_trunk import EmbeddingTrunk

if TYPE_CHECKING:
    from sim4c.plan.meta_continual import OctantSettings


@replayable
class Octant(Method):
    settings: OctantSettings
    trunk: EmbeddingTrunk
    head: nn.Linear

    def __init__(self, settings: OctantSettings, classes: Tensor, hardware: Hardware) -> None:
        super().__init__(settings, torch.cat(symmetric_views(classes)) if settings.symmetries else classes, hardware)

    @staticmethod
    def build_trunk(settings: OctantSettings, channels: int, hardware: Hardware) -> nn.Module:  # type: ignore[override]
        return EmbeddingTrunk(channels, settings.image_size, settings.width, hardware.bfloat16)

    def build_head(self) -> nn.Module:
        head = nn.Linear(self.trunk.embedding_size, len(self.classes.images), bias=False)
        nn.init.normal_(head.weight, std=0.02)
        return head

    def loss(self) -> Tensor:
        if self.settings.objective == "sim4c":
            return self._sim4c_loss()
        images, labels = self.classes.random_images(self.settings.batch)
        return self._cross_entropy(self._classify(images)[1], labels)

    def _sim4c_loss(self) -> Tensor:
        """SiM4C's episode, row reset and second-order inner step, on this network and head."""
        label = torch.randint(len(self.classes.images), (1,), device=self.hardware.device)
        own = self.classes.class_images(label, self.settings.batch // 2)
        remembered = self.classes.random_images(self.settings.batch - len(own[1]))
        images, labels = map(torch.cat, zip(own, remembered, strict=True))
        reset_rows(self.head, label)
        features, logits = self._classify(images)
        # At this rate the step adds the image's unit vector to its class's row.
        head = AdaptedHead([self.head], 1 / self.settings.logit_scale, second_order=True)
        head.learn(features[:1], logits[:1], label)
        return self._cross_entropy(head.logits(features, logits), labels)

    def _classify(self, images: Tensor) -> tuple[Tensor, Tensor]:
        features = self.settings.logit_scale * self.trunk(distort(images, self.settings.distortion))
        with self.hardware.autocast():
            return features, F.linear(features, F.normalize(self.head.weight)).to(features.dtype)

    def _cross_entropy(self, logits: Tensor, labels: Tensor) -> Tensor:
        """The right class has to win by a margin of cosine (Wang et al. 2018, CosFace)."""
        handicap = logits.new_full((len(labels), 1), -self.settings.margin * self.settings.logit_scale)
        return F.cross_entropy(logits.scatter_add(1, labels[:, None], handicap), labels)
