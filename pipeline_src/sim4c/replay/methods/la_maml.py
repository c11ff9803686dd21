"""La-MAML (Gupta et al. 2020): meta-learn a step size for each weight, through steps on the stream."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.func import functional_call

from sim4c.nets.classifier import Classifier
from sim4c.replay.benchmark import Benchmark
from sim4c.replay.method import MemoryMethod, Step, join

if TYPE_CHECKING:
    from sim4c.plan.replay import LaMamlSettings


class LookAheadMaml(MemoryMethod):
    settings: LaMamlSettings

    def __init__(self, settings: LaMamlSettings, net: Classifier, benchmark: Benchmark) -> None:
        super().__init__(settings, net, benchmark)
        self.step_sizes = [torch.full_like(weight.detach(), settings.lr) for weight in self.weights]

    def observe(self, step: Step) -> Tensor:
        settings, names = self.settings, [name for name, _ in self.net.named_parameters()]
        current = self.present(step.batch)
        both = join(current, self.present(self.memory.sample(settings.replay_batch)))
        sizes = [size.detach().requires_grad_() for size in self.step_sizes]
        positive, fast, losses = [size.relu() for size in sizes], self.weights, []

        def loss_at(weights: list[Tensor], images: Tensor, labels: Tensor) -> Tensor:
            return F.cross_entropy(functional_call(self.net, dict(zip(names, weights, strict=True)), images), labels)

        for images, labels in zip(*(part.chunk(settings.inner_steps) for part in current[:2]), strict=True):
            gradient = torch.autograd.grad(loss_at(fast, images, labels), fast, create_graph=settings.second_order)
            fast = [w.addcmul(a, g, value=-1) for w, a, g in zip(fast, positive, gradient, strict=True)]
            losses.append(loss_at(fast, both.images, both.labels))
        loss = torch.stack(losses).mean()
        gradients = torch.autograd.grad(loss, [*sizes, *self.weights])
        to_sizes, to_weights = self.clipped(gradients[: len(sizes)]), self.clipped(gradients[len(sizes) :])
        with torch.no_grad():
            torch._foreach_sub_(self.step_sizes, to_sizes, alpha=settings.step_size_lr)
            torch._foreach_addcmul_(self.weights, [size.relu() for size in self.step_sizes], to_weights, value=-1)
        self.memory.offer(step.batch)
        return loss.detach()

    def clipped(self, gradient: Sequence[Tensor]) -> list[Tensor]:
        factor = (self.settings.clip / torch.nn.utils.get_total_norm(gradient)).clamp(max=1)
        return [part * factor for part in gradient]
