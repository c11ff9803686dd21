"""The one resumable loop that every long job runs on."""

import math
from abc import ABC, abstractmethod
from typing import Any, Protocol

import torch
from torch import Tensor

from sim4c.engine.state import Stateful, random_state, set_random_state

CURVE_POINTS = 200
LONGEST_WINDOW = 100


class Diverged(Exception):
    """The loss is no longer a finite number."""


class Process(Stateful, ABC):
    """Work that can be stopped between any two steps."""

    @abstractmethod
    def step(self, index: int) -> dict[str, Tensor]:
        """Take one step, and return scalars for the curve."""


class Monitor(Protocol):
    """The loop's link to the outside: checkpoints, the curve and progress."""

    def restore(self) -> dict[str, Any] | None: ...
    def wants_checkpoint(self) -> bool: ...
    def checkpoint(self, state: dict[str, Any]) -> None: ...
    def record(self, done: int, total: int, means: dict[str, float]) -> None: ...


def run_steps(process: Process, steps: int, monitor: Monitor, device: torch.device) -> None:
    start = 0
    window: list[dict[str, Tensor]] = []
    if saved := monitor.restore():
        process.load_state_dict(saved["process"])
        set_random_state(saved["random"], device)
        start, window = saved["done"], saved["window"]
    window_size = min(math.ceil(steps / CURVE_POINTS), LONGEST_WINDOW)
    for done in range(start + 1, steps + 1):
        window.append(process.step(done - 1))
        # Values stay on the device until a window is full: reading one would stall a GPU.
        if len(window) == window_size or done == steps:
            means = {name: torch.stack([row[name] for row in window]).mean().item() for name in window[0]}
            if not all(map(math.isfinite, means.values())):
                raise Diverged(f"the loss was no longer finite at step {done}")
            monitor.record(done, steps, means)
            window = []
        if monitor.wants_checkpoint():
            state = {"process": process.state_dict(), "random": random_state(device)}
            monitor.checkpoint({**state, "done": done, "window": window})


def scheduled_rate(rate: float, schedule: str, index: int, steps: int) -> float:
    """`cosine` warms up over the first twentieth of the run, then decays to zero."""
    if schedule == "constant":
        return rate
    return rate * min(1.0, 20 * (index + 1) / steps) * (1 + math.cos(math.pi * index / steps)) / 2
