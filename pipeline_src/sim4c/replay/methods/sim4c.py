"""SiM4C on a rehearsal method (Algorithm 2): its loss is taken again after a step on the current batch."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch.nn.functional as F
from torch import Tensor

from sim4c.engine.graphs import replayable
from sim4c.plugin import look_ahead
from sim4c.replay.benchmark import Batch
from sim4c.replay.method import Step
from sim4c.replay.methods.der import DarkReplay, DarkReplayPlus
from sim4c.replay.methods.er import ExperienceReplay
from sim4c.replay.rehearsal import Rehearsal

if TYPE_CHECKING:
    from sim4c.plan.replay import LookAheadSettings


class WithSiM4C(Rehearsal):
    settings: LookAheadSettings

    def objective(self, step: Step, current: Batch, *past: Batch) -> tuple[Tensor, Tensor]:
        settings = self.settings
        inner, future = self.inner_and_future(step, current)
        ahead = look_ahead(
            self.net,
            lambda net: F.cross_entropy(net(inner.images), inner.labels),
            settings.lr * settings.inner_scale,
            second_order=settings.second_order,
        )
        now, logits = self.loss(self.net, current, *past)
        total = now + self.loss(ahead, future, *past)[0]
        return total / 2 if settings.losses == "mean" else total, logits

    def inner_and_future(self, step: Step, current: Batch) -> tuple[Batch, Batch]:
        if self.settings.future == "split" and (half := len(current.labels) // 2):
            return Batch(current.images[:half], current.labels[:half]), Batch(
                current.images[half:], current.labels[half:]
            )
        return current, self.present(step.following() if self.settings.future == "next" else step.batch)


@replayable
class ErWithSiM4C(WithSiM4C, ExperienceReplay):
    pass


@replayable
class DerWithSiM4C(WithSiM4C, DarkReplay):  # type: ignore[misc]
    pass


@replayable
class DerppWithSiM4C(WithSiM4C, DarkReplayPlus):  # type: ignore[misc]
    pass
