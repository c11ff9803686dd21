"""Timing a fast path beside its plain form."""

import time
from collections.abc import Callable
from statistics import median

import torch

from sim4c.engine.graphs import WARM_UP_CALLS

Work = Callable[[], object]


def seconds(work: Work) -> float:
    start = time.perf_counter()
    work()
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter() - start


def step_seconds(fast: Work, plain: Work, rounds: int = 5, steps: int = 4) -> tuple[float, float]:
    """Median seconds for one step of each. They take turns, so that a machine's drift falls on both."""
    times: tuple[list[float], list[float]] = [], []
    for _ in range(WARM_UP_CALLS + 2):
        fast()
    plain()
    for _ in range(rounds):
        for work, taken in zip((fast, plain), times, strict=True):
            taken += [seconds(work) for _ in range(steps)]
    return median(times[0]), median(times[1])
