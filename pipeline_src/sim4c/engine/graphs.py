"""Replaying a step as one CUDA graph. These steps are small, so a GPU otherwise waits for their launches."""

import gc
from collections import Counter
from collections.abc import Callable, Hashable
from functools import cache
from typing import TypeVar

import torch
from torch import Tensor

from sim4c.engine.hardware import Hardware

WARM_UP_CALLS = 3
"""Libraries choose their kernels and set up their workspaces in the first calls, which cannot be recorded."""

Results = tuple[Tensor, ...]
Kind = TypeVar("Kind", bound=type)
REPLAYABLE: set[type] = set()


def replayable(kind: Kind) -> Kind:
    """Mark a method whose step never reads a tensor's value, and changes nothing but tensors, in place.

    Subclasses do not inherit the mark: Python does not run in a replay, so one that counts its steps would go wrong.
    """
    REPLAYABLE.add(kind)
    return kind


class Replayer:
    """Calls one function of tensors. With graphs, a call that keeps recurring is recorded, and then replayed."""

    def __init__(self, method: object, hardware: Hardware) -> None:
        self.enabled = hardware.graphs and type(method) in REPLAYABLE
        self.calls: Counter[Hashable] = Counter()
        self.recorded: dict[Hashable, tuple[Callable[[], None], list[Tensor], Results]] = {}

    def __call__(self, work: Callable[..., Results], *inputs: Tensor, case: Hashable = None) -> Results:
        """`case` stands for all besides the inputs' shapes that decides which operations `work` runs."""
        if not self.enabled:
            return work(*inputs)
        key = case, *(each.shape for each in inputs)
        if key not in self.recorded:
            self.calls[key] += 1
            if self.calls[key] <= WARM_UP_CALLS:
                return on_side_stream(lambda: work(*inputs))
            slots = [each.clone() for each in inputs]
            replay, results = record(lambda: work(*slots))
            self.recorded[key] = replay, slots, results
        replay, slots, results = self.recorded[key]
        for slot, each in zip(slots, inputs, strict=True):
            slot.copy_(each)
        replay()
        # The next replay writes over the results.
        return tuple(each.clone() for each in results)


@cache
def _side_stream() -> torch.cuda.Stream:
    return torch.cuda.Stream()


def on_side_stream(work: Callable[[], Results]) -> Results:
    """The default stream cannot be recorded, and workspaces belong to the stream that warmed them up."""
    main, side = torch.cuda.current_stream(), _side_stream()
    side.wait_stream(main)
    with torch.cuda.stream(side):
        results = work()
    main.wait_stream(side)
    return results


def record(work: Callable[[], Results]) -> tuple[Callable[[], None], Results]:
    """Runs no kernel: the results have their values after each call of the returned function."""
    # An earlier run's graph that is collected during a recording would spoil it.
    gc.collect()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=_side_stream()):
        results = work()
    return graph.replay, results
