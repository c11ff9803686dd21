"""What a continual learning method has to provide, and what it is given."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from sim4c.engine.graphs import Replayer, Results
from sim4c.engine.state import Stateful
from sim4c.nets.classifier import BatchNorm2d, Classifier
from sim4c.replay.benchmark import Batch, Benchmark, Task
from sim4c.replay.memory import Memory

if TYPE_CHECKING:
    from sim4c.plan.replay import MemorySettings, ReplaySettings

Forward = Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class Step:
    task: Task
    batch: Batch
    """The stream's next images, in clean pixels."""
    following: Callable[[], Batch]
    """The batch after this one, or this one again at the end of an epoch."""


class Method(Stateful, ABC):
    def __init__(self, settings: ReplaySettings, net: Classifier, benchmark: Benchmark) -> None:
        self.settings, self.net, self.benchmark, self.present = settings, net, benchmark, benchmark.present
        self.weights: list[Tensor] = list(net.parameters())
        self.replayer = Replayer(self, benchmark.hardware)

    @abstractmethod
    def observe(self, step: Step) -> Tensor:
        """Learn from one batch of the stream, and return the loss."""

    def end_task(self, task: Task) -> None:
        """Called after a task's last batch, before the evaluation."""

    def training_size(self, task: Task) -> int:
        return len(task.train)

    def training_batch(self, task: Task, positions: Tensor) -> Batch:
        """The task's training items at these positions, each below `training_size`."""
        return self.benchmark.fetch(task.train[positions], task.number)

    def scores(self, inputs: Tensor) -> Tensor:
        """For each class at evaluation. The largest is the prediction."""
        return self.net(inputs)

    def gradient(self, loss: Tensor) -> Sequence[Tensor]:
        return torch.autograd.grad(loss, self.weights)

    @torch.no_grad()
    def apply(self, gradient: Sequence[Tensor]) -> None:
        torch._foreach_sub_(self.weights, list(gradient), alpha=self.settings.lr)

    def descend(self, loss: Tensor) -> Tensor:
        """One step of plain SGD."""
        self.apply(self.gradient(loss))
        return loss.detach()

    def replayed(self, work: Callable[[Step], Results], step: Step, case: Hashable = None) -> Results:
        """`work(step)`, as a graph where there are any. It may ask of the task only whether it is the first."""
        if not self.replayer.enabled:
            return work(step)

        def on_tensors(images: Tensor, labels: Tensor, *following: Tensor) -> Results:
            return work(Step(step.task, Batch(images, labels), lambda: Batch(*following)))

        return self.replayer(on_tensors, *step.batch[:2], *step.following()[:2], case=(step.task.number > 0, case))

    def passes(self, net: Forward, *batches: Batch) -> Sequence[Tensor]:
        """Each batch's logits, as from a pass of its own."""
        if not self.net.shares_passes:
            return [net(batch.images) for batch in batches]
        sizes = [len(batch.labels) for batch in batches]
        with BatchNorm2d.apart(sizes):
            return net(torch.cat([batch.images for batch in batches])).split(sizes)


class MemoryMethod(Method):
    settings: MemorySettings

    def __init__(self, settings: MemorySettings, net: Classifier, benchmark: Benchmark) -> None:
        super().__init__(settings, net, benchmark)
        self.memory = Memory(settings.buffer, benchmark.shape, benchmark.classes, benchmark.images.device)

    def random_items(self, task: Task, count: int) -> Batch:
        return self.training_batch(task, torch.randperm(len(task.train), device=task.train.device)[:count])


def join(*batches: Batch) -> Batch:
    return Batch(torch.cat([batch.images for batch in batches]), torch.cat([batch.labels for batch in batches]))
