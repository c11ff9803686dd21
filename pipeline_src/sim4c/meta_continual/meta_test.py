"""The meta-test stage: put a pre-trained trunk through its streams, with each head."""

from __future__ import annotations

from dataclasses import dataclass
from statistics import mean
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor, nn

from sim4c.engine.context import Context, Outcome
from sim4c.engine.loop import Process, run_steps
from sim4c.engine.seeds import generator
from sim4c.engine.weights import load_weights
from sim4c.meta_continual.classes import load_pools
from sim4c.meta_continual.heads import ClassMeans, GradientHead, Head, StreamingLda, WholeNetwork
from sim4c.meta_continual.pretrain import snapshot_steps, trunk_file
from sim4c.meta_continual.stream import draw_classes, extract_features, learn_stream
from sim4c.nets.layers import he_initialised

if TYPE_CHECKING:
    from sim4c.plan.meta_continual import MetaContinualSettings


@dataclass(frozen=True)
class Trial:
    """One stream. A trial with its own `rate` is a rehearsal that helps to choose the head's rate."""

    head: str
    step: int
    pool: str = "test"
    order: str = "sorted"
    stream: int = 0
    points: int = 1
    rate: float | None = None


def list_trials(settings: MetaContinualSettings) -> list[Trial]:
    """Rates are chosen on meta-training classes, never on the classes that are reported."""
    last, first_head, first_order = settings.steps, settings.heads[0], settings.orders[0]
    rehearsals = [
        Trial(head, last, "train", first_order, stream=-1, rate=rate)
        for head in settings.heads
        if len(_rates(settings, head)) > 1
        for rate in _rates(settings, head)
    ]
    reported = [
        Trial(head, last, "test", order, stream, settings.curve_points)
        for head in settings.heads
        for order in settings.orders
        for stream in range(settings.streams)
    ]
    history = [
        Trial(first_head, step, pool, first_order)
        for step in reversed(snapshot_steps(last, settings.snapshots))
        for pool in ("train", "test")
        if settings.snapshots > 1 and (step, pool) != (last, "test")
    ]
    return rehearsals + reported + history


def _rates(settings: MetaContinualSettings, head: str) -> list[float]:
    return {"adam": settings.adam_rates, "sgd": settings.sgd_rates}.get(head, [])


class Trunks:
    """The saved trunks' view of the pools, of which the latest is kept."""

    def __init__(self, context: Context) -> None:
        settings, hardware = context.settings, context.hardware
        self.pools = load_pools(context.inputs["data"], settings.validation, hardware.device)
        self.trunk = context.method.build_trunk(settings, self.pools.test.shape[2], hardware).to(hardware.device)
        self.folder, self.frozen, self.views = context.inputs["trunk"], settings.plastic == "head", settings.views
        self.latest: dict[tuple[int, str], Tensor] = {}

    def inputs(self, step: int, pool: str) -> Tensor:
        if (step, pool) not in self.latest:
            fix = f"delete {self.folder} to train it again"
            self.trunk.load_state_dict(load_weights(trunk_file(self.folder, step), "sim4c_trunk", fix))
            images = getattr(self.pools, pool)
            self.latest = {(step, pool): extract_features(self.trunk, images, self.views) if self.frozen else images}
        return self.latest[step, pool]


class MetaTest(Process):
    def __init__(self, context: Context) -> None:
        self.settings: MetaContinualSettings = context.settings
        self.seed, self.trunks, self.trials = context.seed, Trunks(context), list_trials(context.settings)
        self.rehearsed: list[tuple[str, float, float]] = []
        self.rows: list[dict[str, Any]] = []

    def step(self, index: int) -> dict[str, Tensor]:
        settings, trial = self.settings, self.trials[index]
        pool = self.trunks.inputs(trial.step, trial.pool)
        random = generator(self.seed, "stream", trial.stream)
        labels = draw_classes(len(pool), settings.classes, trial.order, random).to(pool.device)
        head = self.build_head(trial, pool, random)
        for classes, held_out, seen in learn_stream(head, pool[labels], labels, settings.shots, trial.points):
            if trial.rate:
                self.rehearsed.append((trial.head, trial.rate, held_out))
                continue
            where = {name: getattr(trial, name) for name in ("head", "order", "pool", "step", "stream")}
            where |= {"classes": classes, "rate": self.rate(trial)}
            self.rows += [
                {"metric": "accuracy", "value": held_out, **where},
                {"metric": "seen_accuracy", "value": seen, **where},
            ]
        return {}

    def rate(self, trial: Trial) -> float | None:
        scores = {rate: score for head, rate, score in self.rehearsed if head == trial.head}
        return trial.rate or max(_rates(self.settings, trial.head), key=lambda rate: scores.get(rate, 0), default=None)

    def build_head(self, trial: Trial, pool: Tensor, random: torch.Generator) -> Head:
        settings, rate = self.settings, self.rate(trial)
        if rate is None:
            shape = pool.shape[2], len(pool), pool.device
            return StreamingLda(*shape, settings.shrinkage) if trial.head == "lda" else ClassMeans(*shape)
        outputs = max(settings.outputs, len(pool))
        if settings.plastic == "all":
            features = extract_features(self.trunks.trunk, pool[:1]).shape[2]
            head = he_initialised(nn.Linear(features, outputs)).to(pool.device)
            return WholeNetwork(self.trunks.trunk, head, trial.head, rate)
        hidden = [settings.hidden_factor * settings.width] if settings.hidden_factor else []
        return GradientHead([pool.shape[2], *hidden, outputs], trial.head, rate, pool, random)

    def score(self) -> float:
        """The first head's accuracy at the end of its streams."""
        first = self.settings.heads[0], "accuracy", "test", self.settings.steps
        rows = [row for row in self.rows if (row["head"], row["metric"], row["pool"], row["step"]) == first]
        end = max(row["classes"] for row in rows)
        return mean(row["value"] for row in rows if row["classes"] == end)


def run(context: Context) -> Outcome:
    test = MetaTest(context)
    run_steps(test, len(test.trials), context.monitor, context.hardware.device)
    return Outcome(test.rows, test.score())
