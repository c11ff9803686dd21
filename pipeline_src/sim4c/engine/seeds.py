"""Random streams that depend on a seed and a purpose, and on nothing else."""

import hashlib

import torch


def derive_seed(seed: int, *purpose: object) -> int:
    digest = hashlib.sha256(repr((seed, *purpose)).encode()).digest()
    return int.from_bytes(digest[:7], "little")


def generator(seed: int, *purpose: object) -> torch.Generator:
    """Always on the CPU, so that data is ordered alike for every method and on every device."""
    return torch.Generator().manual_seed(derive_seed(seed, *purpose))
