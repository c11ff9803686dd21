"""Dark experience replay (Buzzega et al. 2020): match the logits that were stored with each past image."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch.nn.functional as F
from torch import Tensor

from sim4c.engine.graphs import replayable
from sim4c.replay.benchmark import Batch
from sim4c.replay.method import Forward
from sim4c.replay.rehearsal import Rehearsal

if TYPE_CHECKING:
    from sim4c.plan.replay import DerppSettings, DerSettings


@replayable
class DarkReplay(Rehearsal):
    settings: DerSettings

    def loss(self, net: Forward, current: Batch, *past: Batch) -> tuple[Tensor, Tensor]:
        logits, matched = self.passes(net, current, *past)
        return F.cross_entropy(logits, current.labels) + self.settings.alpha * F.mse_loss(
            matched, past[0].logits
        ), logits


@replayable
class DarkReplayPlus(Rehearsal):
    """DER++ also replays the labels, on a second draw."""

    settings: DerppSettings
    draws = 2

    def loss(self, net: Forward, current: Batch, *past: Batch) -> tuple[Tensor, Tensor]:
        logits, matched, relabelled = self.passes(net, current, *past)
        dark = self.settings.alpha * F.mse_loss(matched, past[0].logits)
        labelled = self.settings.beta * F.cross_entropy(relabelled, past[1].labels)
        return F.cross_entropy(logits, current.labels) + dark + labelled, logits
