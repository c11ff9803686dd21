"""The two things that the job runner decides for a stage. Every job's key covers this module."""

from typing import Any

import torch

from sim4c.engine.seeds import derive_seed

Scored = tuple[dict[str, Any], list[float | None]]
"""A sweep's values, and the validation score of each of their runs."""


def seed_job(seed: int) -> None:
    torch.manual_seed(derive_seed(seed))


def best_values(candidates: list[Scored]) -> dict[str, Any]:
    """The values with the best mean score. A run that diverged scores nothing."""
    return max(candidates, key=lambda each: sum(score or 0.0 for score in each[1]), default=({}, []))[0]
