"""The few-shot stage: train one method, keep its best checkpoint on validation classes, and test that."""

from __future__ import annotations

from copy import deepcopy
from typing import TYPE_CHECKING, Any

from torch import Tensor

from sim4c.data.imageset import PREPARED_FILE, TEST, TRAIN, VALIDATION, ImageSet
from sim4c.engine.context import Context, Outcome
from sim4c.engine.hardware import Hardware
from sim4c.engine.loop import Process, run_steps
from sim4c.engine.weights import save_weights
from sim4c.few_shot.evaluation import episode_accuracies, half_interval
from sim4c.few_shot.method import Method
from sim4c.few_shot.pools import load_pool

if TYPE_CHECKING:
    from sim4c.plan.few_shot import FewShotSettings


class Training(Process):
    def __init__(
        self, data: ImageSet, kind: type[Method], settings: FewShotSettings, seed: int, hardware: Hardware
    ) -> None:
        self.settings, views = settings, 4 if settings.rotations else 1
        parts = [(TRAIN, 8 if settings.mirrors else views), (VALIDATION, views)]
        parts += [] if settings.validation else [(TEST, views)]
        train, *self.held_out = (load_pool(data, settings.split, *part, hardware.device) for part in parts)
        for pool in self.held_out:
            pool.check(settings.ways, settings.shots + settings.queries)
        self.method = kind(settings, train, seed, hardware)
        self.curve: list[dict[str, float]] = []
        self.best: dict[str, Tensor] = {}
        self.best_step, self.best_accuracy = 0, 0.0

    def step(self, index: int) -> dict[str, Tensor]:
        values, settings = self.method.step(index), self.settings
        if (index + 1) * settings.evaluations // settings.steps > index * settings.evaluations // settings.steps:
            self.evaluate(index + 1)
        return values

    def evaluate(self, step: int) -> None:
        """The test curve is drawn because the paper draws it. Nothing is chosen by it."""
        count = self.settings.curve_episodes
        point = {
            pool.name: episode_accuracies(self.method, pool, count, "curve").mean().item() for pool in self.held_out
        }
        self.curve.append({"step": step, **point})
        if point["validation"] >= self.best_accuracy:
            self.best_step, self.best_accuracy = step, point["validation"]
            self.best = dict(deepcopy(self.method.model.state_dict()))

    def test(self) -> list[dict[str, Any]]:
        self.method.model.load_state_dict(self.best)
        accuracies = episode_accuracies(self.method, self.held_out[-1], self.settings.test_episodes, "test")
        about = {"interval": half_interval(accuracies), "best_step": self.best_step, "curve": self.curve}
        about |= {"episodes": accuracies.round(decimals=3).tolist()}
        return [{"metric": "accuracy", "value": accuracies.mean().item(), **about}]


def run(context: Context) -> Outcome:
    data = ImageSet.load(context.inputs["data"] / PREPARED_FILE)
    training = Training(data, context.method, context.settings, context.seed, context.hardware)
    run_steps(training, context.settings.steps, context.monitor, context.hardware.device)
    rows = training.test()
    save_weights(context.outbox / "model.safetensors", "sim4c_few_shot", training.best)
    return Outcome(rows, rows[0]["value"])
