"""Our own row: DER++, predicting with a running average of its weights. Training itself is unchanged."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn

from sim4c.engine.graphs import replayable
from sim4c.nets.classifier import Classifier
from sim4c.replay.benchmark import Benchmark
from sim4c.replay.method import Step
from sim4c.replay.methods.der import DarkReplayPlus

if TYPE_CHECKING:
    from sim4c.plan.replay import AveragedSettings


def _averaged_tensors(net: nn.Module) -> list[Tensor]:
    return [*net.parameters(), *(buffer for buffer in net.buffers() if buffer.is_floating_point())]


@replayable
class AveragedDarkReplay(DarkReplayPlus):
    settings: AveragedSettings

    def __init__(self, settings: AveragedSettings, net: Classifier, benchmark: Benchmark) -> None:
        super().__init__(settings, net, benchmark)
        self.average, self.steps = copy.deepcopy(net).eval(), 0

    @torch.no_grad()
    def update_average(self) -> None:
        self.steps += 1
        share = 1 / min(self.steps, self.settings.horizon)
        torch._foreach_lerp_(_averaged_tensors(self.average), _averaged_tensors(self.net), share)

    def observe(self, step: Step) -> Tensor:
        loss = super().observe(step)
        self.update_average()
        return loss

    def scores(self, inputs: Tensor) -> Tensor:
        return self.average(inputs)
