"""Accuracy on each task's test images."""

from functools import cache

import torch

from sim4c.replay.benchmark import Batch, Benchmark, Task
from sim4c.replay.method import Method

BATCH_PIXELS = 2**19


class Evaluator:
    def __init__(self, benchmark: Benchmark) -> None:
        self.benchmark = benchmark
        self.scenarios = ["class-il", "task-il"] if benchmark.settings.scenario == "split" else ["domain-il"]
        self._test_set = cache(self._fetch)

    def _fetch(self, number: int) -> Batch:
        return self.benchmark.fetch(self.benchmark.tasks[number].test, number)

    @torch.no_grad()
    def accuracies(self, method: Method, task: Task) -> list[float | None]:
        """In percent for each scenario, or None where the method cannot name the task's classes yet."""
        images, labels, _ = self._test_set(task.number)
        method.net.eval()
        parts = images.split(max(1, BATCH_PIXELS // images[0].numel()))
        scores = torch.cat([method.scores(self.benchmark.present(Batch(p, labels), False).images) for p in parts])
        method.net.train()
        own = scores[:, task.classes.start : task.classes.stop]
        if own.isneginf().all():
            return [None] * len(self.scenarios)
        predictions = scores.argmax(1), own.argmax(1) + task.classes.start
        return [100 * (each == labels).double().mean().item() for each in predictions[: len(self.scenarios)]]
