"""Spreading the jobs of one machine over its GPUs."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import product

import torch
from filelock import FileLock, Timeout

from sim4c.plan.store import WORK

POLL_SECONDS = 0.5


@contextmanager
def claim_place(devices: Sequence[str], jobs_each: int, alone: bool = False) -> Iterator[int]:
    """Wait for a place, and yield its device's index. Every device gets one job before any gets a second.

    A place is a file lock, which the system frees when its job is killed. A timing job takes all of a device's.
    """
    while True:
        for place, (index, device) in product(range(1 if alone else jobs_each), enumerate(devices)):
            locks = [FileLock(WORK / "gpus" / f"{device}-{each}.lock") for each in range(jobs_each)]
            with ExitStack() as held:
                try:
                    held.enter_context(locks[place].acquire(blocking=False))
                except Timeout:
                    continue
                for lock in locks[1:] if alone else []:
                    held.enter_context(lock)
                yield index
                return
        time.sleep(POLL_SECONDS)


@contextmanager
def own_gpu(jobs_each: int, alone: bool) -> Iterator[None]:
    """Make a visible GPU the current one. They go by their UUIDs, since a cluster numbers each job's from 0."""
    devices = [str(torch.cuda.get_device_properties(index).uuid) for index in range(torch.cuda.device_count())]
    with claim_place(devices, jobs_each, alone) as index:
        torch.cuda.set_device(index)
        yield
