"""iCaRL (Rebuffi et al. 2017): distil the last task's network, and classify by the nearest exemplar mean."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING

import torch
import torch.nn.functional as F
from torch import Tensor

from sim4c.nets.classifier import Classifier
from sim4c.replay.benchmark import Batch, Benchmark, Task
from sim4c.replay.method import Method, Step

if TYPE_CHECKING:
    from sim4c.plan.replay import IcarlSettings


class Icarl(Method):
    settings: IcarlSettings

    def __init__(self, settings: IcarlSettings, net: Classifier, benchmark: Benchmark) -> None:
        super().__init__(settings, net, benchmark)
        self.teacher = copy.deepcopy(net).eval().requires_grad_(False)
        self.exemplars: list[Tensor] = []
        """For each class so far, rows of the data set, best first."""
        self.means = torch.zeros_like(net.head.weight.detach())

    def training_size(self, task: Task) -> int:
        old_classes = task.classes.start
        rows = torch.cat([each.train for each in self.benchmark.tasks])
        available = self.benchmark.labels[rows].bincount()[:old_classes]
        return len(task.train) + int(available.clamp(max=self.settings.buffer // max(old_classes, 1)).sum())

    def training_batch(self, task: Task, positions: Tensor) -> Batch:
        return self.benchmark.fetch(torch.cat([task.train, *self.exemplars])[positions], task.number)

    def observe(self, step: Step) -> Tensor:
        current, classes = self.present(step.batch), step.task.classes
        logits = self.net(current.images)[:, : classes.stop]
        targets = F.one_hot(current.labels, classes.stop).to(logits.dtype)
        if classes.start:
            targets[:, : classes.start] = self.teacher(current.images)[:, : classes.start].sigmoid()
        loss = F.binary_cross_entropy_with_logits(logits, targets)
        gradient = list(self.gradient(loss))
        with torch.no_grad():
            self.apply(torch._foreach_add(gradient, self.weights, alpha=2 * self.settings.penalty))
        return loss.detach()

    def end_task(self, task: Task) -> None:
        self.teacher.load_state_dict(self.net.state_dict())
        quota = self.settings.buffer // task.classes.stop
        self.exemplars = [rows[:quota] for rows in self.exemplars]
        for label in task.classes:
            rows = task.train[self.benchmark.labels[task.train] == label]
            self.exemplars.append(rows[herd(self.unit_features(rows), quota)])
        for label, rows in enumerate(self.exemplars):
            self.means[label] = F.normalize(self.unit_features(rows).mean(0), dim=0)

    def unit_features(self, rows: Tensor) -> Tensor:
        batches = (self.present(self.benchmark.fetch(part, 0), augment=False) for part in rows.split(128))
        return F.normalize(torch.cat([self.teacher.features(batch.images) for batch in batches]).to(self.means.dtype))

    def scores(self, inputs: Tensor) -> Tensor:
        cosines = F.normalize(self.net.features(inputs).to(self.means.dtype)) @ self.means.T
        cosines[:, len(self.exemplars) :] = -torch.inf
        return cosines


def herd(features: Tensor, count: int) -> Tensor:
    """Choose rows one by one, each time bringing the chosen rows' mean nearest to the mean of all."""
    centred = features - features.mean(0)
    costs, chosen = centred.square().sum(1), []
    for _ in range(min(count, len(features))):
        chosen.append(costs.argmin())
        costs += 2 * centred @ centred[chosen[-1]]
        costs[chosen[-1]] = torch.inf
    return torch.stack(chosen)
