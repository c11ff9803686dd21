"""Hindsight anchor learning (Chaudhry et al. 2021): hold still the points that would be forgotten first."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING

import torch
import torch.nn.functional as F
from torch import Tensor

from sim4c.nets.classifier import Classifier
from sim4c.replay.benchmark import Benchmark, Task
from sim4c.replay.method import Step
from sim4c.replay.methods.er import ExperienceReplay

if TYPE_CHECKING:
    from sim4c.plan.replay import HalSettings


class HindsightAnchors(ExperienceReplay):
    settings: HalSettings

    def __init__(self, settings: HalSettings, net: Classifier, benchmark: Benchmark) -> None:
        super().__init__(settings, net, benchmark)
        self.anchors = torch.empty(0, *benchmark.shape, dtype=benchmark.dtype, device=benchmark.images.device)
        self.mean_feature = torch.zeros_like(net.head.weight[0].detach())
        self.task_start = self.task_offered = 0

    def descend(self, loss: Tensor) -> Tensor:
        """Replay's step, and then a pull on the anchors' outputs towards where that step took them."""
        if not len(self.anchors):
            return super().descend(loss)
        gradient = self.gradient(loss)
        weights = dict(self.net.named_parameters())
        with torch.no_grad():
            stepped = torch._foreach_sub(self.weights, list(gradient), alpha=self.settings.lr)
            after = torch.func.functional_call(self.net, dict(zip(weights, stepped, strict=True)), self.anchors)
        pull = self.gradient(self.settings.anchor_weight * F.mse_loss(self.net(self.anchors), after))
        self.apply(torch._foreach_add(list(gradient), list(pull)))
        return loss.detach()

    def observe(self, step: Step) -> Tensor:
        loss = super().observe(step)
        with torch.no_grad():
            features = self.net.features(self.present(step.batch).images).to(loss.dtype)
            self.mean_feature.lerp_(features.mean(0), 1 - self.settings.beta)
        return loss

    def remember(self, step: Step, logits: Tensor) -> None:
        if self.settings.memory == "reservoir":
            return self.memory.offer(step.batch)
        quota, count = self.settings.buffer // self.settings.tasks, len(step.batch.labels)
        ring = {self.task_start + (self.task_offered + row) % quota: row for row in range(count)}
        self.task_offered += count
        return self.memory.write(ring, step.batch)

    def end_task(self, task: Task) -> None:
        settings, now = self.settings, copy.deepcopy(self.net).eval().requires_grad_(False)
        hindsight = self.tuned_on_memory() if settings.hindsight else now
        labels = torch.tensor(task.classes, device=self.anchors.device)
        anchors = torch.rand(len(labels), *self.benchmark.shape, device=labels.device, requires_grad=True)
        for _ in range(settings.anchor_steps):
            inputs = anchors.to(self.anchors.dtype)
            kept, forgotten = (F.cross_entropy(net(inputs), labels, reduction="sum") for net in (now, hindsight))
            distance = (now.features(inputs) - self.mean_feature).square().sum()
            (gradient,) = torch.autograd.grad(kept - forgotten + settings.gamma * distance, anchors)
            anchors.data.sub_(gradient, alpha=settings.lr)
        self.anchors = torch.cat([self.anchors, anchors.detach().to(self.anchors.dtype)])
        self.mean_feature.zero_()
        self.task_start, self.task_offered = len(self.memory), 0

    def tuned_on_memory(self) -> Classifier:
        """A guess at the future network: this one after a step on past images alone."""
        net, past = copy.deepcopy(self.net), self.present(self.memory.sample(self.settings.batch))
        weights = list(net.parameters())
        gradient = torch.autograd.grad(F.cross_entropy(net(past.images), past.labels), weights)
        net.eval().requires_grad_(False)
        torch._foreach_sub_(weights, gradient, alpha=self.settings.lr)  # type: ignore[arg-type]
        return net
