"""The replay stage: one method through one sequence of tasks, evaluated after each."""

from __future__ import annotations

import math
from bisect import bisect_right
from functools import lru_cache
from itertools import accumulate
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from sim4c.data.imageset import PREPARED_FILE, ImageSet
from sim4c.engine.context import Context, Outcome
from sim4c.engine.hardware import Hardware, send
from sim4c.engine.loop import Diverged, Process, run_steps
from sim4c.engine.seeds import generator
from sim4c.nets.classifier import mlp, resnet18
from sim4c.replay.benchmark import Benchmark, Task
from sim4c.replay.evaluation import Evaluator
from sim4c.replay.method import Method, Step
from sim4c.replay.metrics import Matrix, summarise

if TYPE_CHECKING:
    from sim4c.plan.replay import ReplaySettings


class Stream(Process):
    """For one seed, every method starts from the same weights and gets the same images in the same order."""

    def __init__(
        self, data: ImageSet, kind: type[Method], settings: ReplaySettings, seed: int, hardware: Hardware
    ) -> None:
        self.settings, self.seed = settings, seed
        self.benchmark = benchmark = Benchmark(data, settings, seed, hardware)
        if settings.network == "mlp":
            net = mlp(math.prod(benchmark.shape), settings.width, benchmark.classes)
        else:
            net = resnet18(benchmark.shape[0], settings.width, benchmark.classes)
        self.method, self.evaluator = kind(settings, net.to(hardware.device), benchmark), Evaluator(benchmark)
        self.sizes = [self.method.training_size(task) for task in benchmark.tasks]
        self.batches = [min(math.ceil(size / settings.batch), settings.max_batches or size) for size in self.sizes]
        self.starts = [0, *accumulate(count * settings.epochs for count in self.batches)]
        self.order = lru_cache(1)(self._order)
        self.accuracies: dict[tuple[int, int], list[float | None]] = {}
        """By the last task trained, or -1 for none, and the task tested."""

    def _order(self, task: int, epoch: int) -> tuple[Tensor, ...]:
        positions = torch.randperm(self.sizes[task], generator=generator(self.seed, "order", task, epoch))
        return send(positions, self.benchmark.images.device).split(self.settings.batch)[: self.batches[task]]

    def step(self, index: int) -> dict[str, Tensor]:
        tasks, method = self.benchmark.tasks, self.method
        task = tasks[bisect_right(self.starts, index) - 1]
        if index == 0 and self.settings.evaluate == "each":
            self.evaluate(-1, tasks[1:])
        epoch, position = divmod(index - self.starts[task.number], self.batches[task.number])
        order = self.order(task.number, epoch)
        following = order[min(position + 1, len(order) - 1)]
        batch = method.training_batch(task, order[position])
        loss = method.observe(Step(task, batch, lambda: method.training_batch(task, following)))
        if index + 1 == self.starts[task.number + 1]:
            if not all(weight.isfinite().all() for weight in method.weights):
                raise Diverged(f"the weights were no longer finite after task {task.number + 1}")
            method.end_task(task)
            if self.settings.evaluate == "each" or task is tasks[-1]:
                self.evaluate(task.number, tasks[: task.number + 2])
        return {"loss": loss}

    def evaluate(self, trained: int, tasks: list[Task]) -> None:
        for task in tasks:
            self.accuracies[trained, task.number] = self.evaluator.accuracies(self.method, task)

    def rows(self) -> list[dict[str, Any]]:
        numbers, rows = range(self.settings.tasks), []
        for column, scenario in enumerate(self.evaluator.scenarios):
            found = {place: values[column] for place, values in self.accuracies.items()}
            matrix: Matrix = [[found.get((trained, tested)) for tested in numbers] for trained in numbers]
            figures = summarise(matrix, [found.get((-1, tested)) for tested in numbers]) | {"matrix": matrix}
            rows += [{"metric": metric, "value": value, "scenario": scenario} for metric, value in figures.items()]
        return rows


def run(context: Context) -> Outcome:
    data = ImageSet.load(context.inputs["data"] / PREPARED_FILE)
    stream = Stream(data, context.method, context.settings, context.seed, context.hardware)
    run_steps(stream, stream.starts[-1], context.monitor, context.hardware.device)
    rows = stream.rows()
    accuracies = [row["value"] for row in rows if row["metric"] == "accuracy"]
    return Outcome(rows, sum(accuracies) / len(accuracies))
