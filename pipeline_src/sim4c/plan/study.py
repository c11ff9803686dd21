"""What the planner has to know about a study."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sim4c.plan.config import Config, Values
from sim4c.plan.jobs import Candidate, Job
from sim4c.plan.sources import Sources
from sim4c.plan.validation import Model


class Settings(Model):
    validation: bool = False
    """Hold part of the training data out and score on that, leaving the test data alone."""


@dataclass(frozen=True)
class Method:
    entry: str
    model: type[Settings]
    published: Values = field(default_factory=dict)
    """Where the authors' settings differ from the model's defaults."""
    like: str = ""
    """For a user's own method: the built-in one whose settings it takes."""
    root: Path | None = None
    """For a user's own method: the folder that it is imported from."""


@dataclass(frozen=True)
class Request:
    """One method on one data set with one seed."""

    dataset: str
    method: str
    spec: Method
    seed: int
    settings: Any
    config: Config
    candidates: list[Candidate]

    def job(self, stage: str, entry: str, settings: Values, suffix: str = "", **inputs: Job) -> Job:
        """A job that depends on `settings` alone, and on a sweep only if that chooses one of them."""
        name = f"{self.dataset} {self.method} seed {self.seed}" + " validation" * self.settings.validation
        swept = self.candidates and settings.keys() & self.candidates[0].values.keys()
        candidates = self.candidates if swept else []
        return Job(
            stage,
            f"{name} {suffix}".strip(),
            entry,
            settings,
            self.spec.entry,
            self.seed,
            self.config.precision,
            inputs,
            candidates,
            root=self.spec.root,
        )


@dataclass(frozen=True)
class Study:
    datasets: tuple[str, ...]
    methods: dict[str, Method]
    jobs: Callable[[Request, Sources], list[Job]]
    """A request's jobs. The last one holds its measurements."""
    on_own_data: Callable[[Sources, str, str, Values], Values]
    """Defaults that suit a user's data set, from its name, the method and the given settings."""
    published: Callable[[str, str, Values], Values] = lambda dataset, method, given: {}
    """Published settings that depend on the data set, or on other settings."""
    reporting: frozenset[str] = frozenset()
    """Settings that say what is measured, and leave each measurement as it is."""
    untunable: frozenset[str] = frozenset()
    cell_settings: tuple[str, ...] = ()
    """Settings that pick a cell of a published table, and so are no departure from it."""
