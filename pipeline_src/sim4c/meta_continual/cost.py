"""The cost stage (Figure 3A): time and peak tensor memory of one pre-training step."""

import time
from statistics import median
from typing import Any

import torch
from torch.profiler import ProfilerActivity, profile

from sim4c.engine.context import Context, Outcome
from sim4c.engine.graphs import WARM_UP_CALLS
from sim4c.meta_continual.classes import load_pools
from sim4c.nets.spectral import direct_convolutions

WARM_UP_STEPS = 2


@direct_convolutions()
def run(context: Context) -> Outcome:
    settings, device = context.settings, context.hardware.device
    classes = load_pools(context.inputs["data"], settings.validation, device).train
    if device.type == "cuda":
        # cuDNN tries its kernels in a process's first step, with workspaces that are not the method's.
        context.method(settings, classes, context.hardware).step(0)
    with profile(activities=[ProfilerActivity.CPU], profile_memory=True) as profiler:
        method = context.method(settings, classes, context.hardware)
        for index in range(WARM_UP_STEPS):
            method.step(index)
    seconds = []
    unrecorded = WARM_UP_CALLS if context.hardware.graphs else 0
    for index in range(unrecorded + settings.steps):
        start = time.perf_counter()
        method.step(index % settings.steps)["loss"].item()
        seconds.append(time.perf_counter() - start)
    values = {
        "step_ms": 1000 * median(seconds[unrecorded:]),
        "peak_memory_mb": _peak_bytes(profiler, device) / 1e6,
        "parameters": sum(parameter.numel() for parameter in method.parameters()),
    }
    return Outcome([{"metric": metric, "value": value} for metric, value in values.items()])


def _peak_bytes(profiler: profile, device: torch.device) -> int:
    """Weights, optimiser state, activations and gradients: all but the data and the libraries."""
    assert profiler.profiler
    events: list[Any] = profiler.profiler.kineto_results.events()  # type: ignore[union-attr]
    changes = [e for e in events if e.name() == "[memory]" and e.device_type().name.lower() == device.type]
    return int(torch.tensor([e.nbytes() for e in sorted(changes, key=lambda e: e.start_ns())]).cumsum(0).max())
