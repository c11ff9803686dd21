"""Spreading the jobs of one machine over its GPUs."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import product

import torch
from filelock import FileLock, Timeout

from sim4c.plan.store import WORK

POLL_SECONDS = 0.5


@contextmanager
def claim_place(devices: Sequence[str], jobs_each: int) -> Iterator[int]:
    """Wait for a place, and yield its device's index. Every device gets one job before any gets a second.

    A place is a file lock, which the system frees when its job is killed.
    """
    while True:
        for place, (index, device) in product(range(jobs_each), enumerate(devices)):
            lock = FileLock(WORK / "gpus" / f"{device}-{place}.lock", blocking=False)
            try:
                lock.acquire()
            except Timeout:
                continue
            try:
                yield index
            finally:
                lock.release()
            return
        time.sleep(POLL_SECONDS)


@contextmanager
def own_gpu(jobs_each: int) -> Iterator[None]:
    """Make a visible GPU the current one. They go by their UUIDs, since a cluster numbers each job's from 0."""
    devices = [str(torch.cuda.get_device_properties(index).uuid) for index in range(torch.cuda.device_count())]
    with claim_place(devices, jobs_each) as index:
        torch.cuda.set_device(index)
        yield
