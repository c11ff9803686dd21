"""What a stage is given, and what it gives back."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sim4c.engine.hardware import Hardware
from sim4c.engine.loop import Monitor


@dataclass(frozen=True)
class Context:
    settings: Any
    """Validated by the planner, whose models in `sim4c.plan` describe the attributes."""
    seed: int
    method: Any
    """The method's class."""
    inputs: dict[str, Path]
    """Folders of the finished jobs that this one builds on."""
    outbox: Path
    """Files left here become part of the result."""
    hardware: Hardware
    monitor: Monitor


@dataclass(frozen=True)
class Outcome:
    rows: list[dict[str, Any]] = field(default_factory=list)
    """Measurements: a `metric`, its `value`, and whatever else tells the rows apart."""
    score: float | None = None
    """The figure that a sweep maximises, when the job ran on validation data."""
