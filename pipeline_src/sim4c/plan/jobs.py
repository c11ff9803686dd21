"""Jobs, and the keys that name them."""

import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from sim4c.plan.code import code_digest
from sim4c.plan.store import RESULT, RESULTS, WORK

JOB_START = "sim4c.engine.start"

_code_digest = cache(code_digest)


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def slug(name: str) -> str:
    """Safe in a path and in a shell, whatever a user has called a method or a data set."""
    return re.sub(r"[^A-Za-z0-9+]+", "-", name).rstrip("-")


@dataclass(frozen=True)
class Candidate:
    """One point of a sweep, and the validation jobs that score it."""

    values: dict[str, Any]
    jobs: list["Job"]

    @property
    def data(self) -> "Job":
        return self.jobs[0].inputs["data"]


@dataclass(frozen=True, eq=False)
class Job:
    stage: str
    name: str
    entry: str
    settings: dict[str, Any]
    method: str | None = None
    seed: int = 0
    precision: str | None = None
    inputs: dict[str, "Job"] = field(default_factory=dict)
    candidates: list[Candidate] = field(default_factory=list)
    source: dict[str, Any] | None = None
    """Where a `prepare` job finds its data. Only its `identity` goes into the key."""
    root: Path | None = None
    """Where a user's own method is imported from."""

    @property
    def entries(self) -> list[str]:
        return [self.entry, *([self.method, JOB_START] if self.method else [])]

    @property
    def code(self) -> str:
        return _code_digest(*self.entries, root=self.root)

    @cached_property
    def key(self) -> str:
        """Covers all that decides the result, apart from the machine."""
        return digest(
            {
                **{name: getattr(self, name) for name in ("entry", "settings", "method", "seed", "precision")},
                "code": self.code,
                "inputs": {role: job.key for role, job in self.inputs.items()},
                "candidates": [(each.values, [job.key for job in each.jobs]) for each in self.candidates],
                "source": self.source and self.source["identity"],
            }
        )

    @cached_property
    def id(self) -> str:
        return f"{slug(self.name)}-{self.key}"

    @cached_property
    def folder(self) -> Path:
        # Prepared arrays are large and quick to rebuild, so they are not kept among the results.
        return (WORK / "prepared" if self.source else RESULTS / self.stage) / self.id

    @property
    def work(self) -> Path:
        return WORK / "jobs" / self.id

    @property
    def result(self) -> Path:
        return self.folder / RESULT

    def needs(self) -> Iterator["Job"]:
        yield from self.inputs.values()
        for candidate in self.candidates:
            yield from (candidate.data, *candidate.jobs)

    def spec(self) -> dict[str, Any]:
        plain = (
            "key",
            "stage",
            "name",
            "entry",
            "settings",
            "method",
            "seed",
            "precision",
            "source",
            "entries",
            "code",
        )
        return {
            **{name: getattr(self, name) for name in plain},
            "root": self.root and str(self.root),
            "folder": self.folder.as_posix(),
            "inputs": {role: job.folder.as_posix() for role, job in self.inputs.items()},
            "candidates": [
                {
                    "values": each.values,
                    "data": each.data.folder.as_posix(),
                    "folders": [job.folder.as_posix() for job in each.jobs],
                }
                for each in self.candidates
            ],
        }
