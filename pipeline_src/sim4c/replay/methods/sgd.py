"""The two bounds: plain SGD on each task in turn, and on all tasks at once."""

import torch
import torch.nn.functional as F
from torch import Tensor

from sim4c.engine.graphs import replayable
from sim4c.replay.benchmark import Batch, Task
from sim4c.replay.method import Method, Step


@replayable
class Sgd(Method):
    def observe(self, step: Step) -> Tensor:
        return self.replayed(self._learn, step)[0]

    def _learn(self, step: Step) -> tuple[Tensor]:
        current = self.present(step.batch)
        return (self.descend(F.cross_entropy(self.net(current.images), current.labels)),)


@replayable
class Joint(Sgd):
    """Waits for the last task, and then trains on the shuffled union of all."""

    def training_size(self, task: Task) -> int:
        tasks = self.benchmark.tasks
        return sum(len(each.train) for each in tasks) if task is tasks[-1] else 0

    def training_batch(self, task: Task, positions: Tensor) -> Batch:
        if self.settings.scenario == "split":
            return self.benchmark.fetch(torch.cat([each.train for each in self.benchmark.tasks])[positions], 0)
        return self.benchmark.fetch(task.train[positions % len(task.train)], positions // len(task.train))
