"""The plan of one run of the workflow, in the terms that the Snakefile asks for."""

import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from sim4c.plan import few_shot, meta_continual, replay
from sim4c.plan.config import PACKAGE, PROJECT, Config, Values, load_config
from sim4c.plan.errors import UserError
from sim4c.plan.experiments import Run, StudyPlanner, format_setting
from sim4c.plan.files import read_json, write_json
from sim4c.plan.jobs import Job, digest
from sim4c.plan.sources import SNAPSHOT, Sources
from sim4c.plan.store import RESULTS, VERSIONED, WORK, copy_finished
from sim4c.plan.validation import require_known

LAST_RUN = WORK / "last_run.json"
STUDIES = {"meta_continual": meta_continual.STUDY, "replay": replay.STUDY, "few_shot": few_shot.STUDY}


class Plan:
    def __init__(self, config: Config) -> None:
        self.config, self.sources = config, Sources(config)
        self._check_narrowing()
        planners = {name: StudyPlanner(name, study, config, self.sources) for name, study in STUDIES.items()}
        runs = {name: list(planners[name].runs()) for name in STUDIES if name in (config.studies or STUDIES)}
        self.runs: dict[str, list[Run]] = {study: each for study, each in runs.items() if each}
        if not self.runs:
            raise UserError(
                f"the {config.preset} preset has no run with these studies, experiments, datasets and methods"
            )
        self.study_jobs = {
            study: list(_with_needs(job for run in runs for job in run.jobs)) for study, runs in self.runs.items()
        }
        self.jobs = {job.id: job for jobs in self.study_jobs.values() for job in jobs}

    def _check_narrowing(self) -> None:
        config, studies = self.config, STUDIES.values()
        own = [getattr(config, study) for study in STUDIES]
        experiments = [title for each in own for title in each.experiments]
        require_known("study", config.studies or [], STUDIES)
        require_known("experiment", config.experiments or [], experiments)
        datasets = [name for study in studies for name in study.datasets]
        require_known("data set", config.datasets or [], [*datasets, *config.own_data])
        methods = [name for study in studies for name in study.methods] + [
            name for each in own for name in each.own_methods
        ]
        require_known("method", config.methods or [], methods)
        used = {name for each in own for experiment in each.experiments.values() for name in experiment.datasets}
        for name in config.own_data:
            if name in datasets:
                raise UserError(f"own_data.{name}: a built-in data set has that name")
            if name not in used:
                raise UserError(f"own_data.{name}: no experiment uses it: list it under an experiment's datasets")

    @cached_property
    def unfinished(self) -> list[Job]:
        return [job for job in self.jobs.values() if not job.result.exists()]

    def todo(self, stage: str) -> str:
        """A pattern for a stage's unfinished jobs.

        A finished job then matches no rule, so that no file time or edited rule can make it run again.
        """
        jobs = [job for job in self.unfinished if job.stage == stage]
        # Snakemake scans the pattern for every job, so it names a job by its key alone, unless another has that key.
        uses = Counter(job.key for job in self.jobs.values())
        keys = "|".join(job.key for job in jobs if uses[job.key] == 1) or "(?!)"
        return "|".join([f"[^/]*-(?:{keys})", *(re.escape(job.id) for job in jobs if uses[job.key] > 1)])

    def needs(self, wildcards: Any) -> list[str]:
        return list(dict.fromkeys(str(job.result) for job in self.jobs[wildcards.id].needs()))

    def results(self, study: str) -> list[str]:
        return [str(job.result) for job in self.study_jobs[study] if not job.source]

    def manifest(self, study: str) -> dict[str, Any]:
        """All that the report and the MLflow mirror know of the plan."""
        settings = {job.id: run.setting for run in reversed(self.runs[study]) for job in run.jobs}
        for candidate in (candidate for job in self.study_jobs[study] for candidate in job.candidates):
            for job in _with_needs(candidate.jobs):
                settings.setdefault(job.id, format_setting(candidate.values))
        return {
            "study": study,
            "about": {title: each.about for title, each in getattr(self.config, study).experiments.items()},
            "preset": self.config.preset,
            "runs": [vars(run) | {"jobs": [job.folder.as_posix() for job in run.jobs]} for run in self.runs[study]],
            "jobs": [
                {"folder": job.folder.as_posix(), "work": job.work.as_posix(), "setting": settings.get(job.id, "")}
                for job in self.study_jobs[study]
                if not job.source
            ],
        }

    @cached_property
    def report_folders(self) -> dict[str, Path]:
        files = sorted(file for file in (PACKAGE / "report").rglob("*.*") if "__pycache__" not in file.parts)
        code = digest([file.read_text("utf-8") for file in files])
        return {study: WORK / "reports" / study / digest([self.manifest(study), code]) for study in self.runs}

    @property
    def report_parts(self) -> list[str]:
        return [str(folder / "part.json") for folder in self.report_folders.values()]

    @property
    def todo_reports(self) -> str:
        """As `todo`, for the studies' parts of the report."""
        folders = self.report_folders.values()
        return "|".join(folder.name for folder in folders if not (folder / "part.json").exists()) or "(?!)"

    @property
    def manifests(self) -> list[str]:
        return [str(folder / "manifest.json") for folder in self.report_folders.values()]

    def write_specs(self) -> None:
        """Write the files that the jobs and the report read."""
        machine = self.config.model_dump(include={"device", "checkpoint_seconds", "jobs_per_gpu", "cuda_graphs"})
        provenance = {"commit": _commit()} if self.unfinished else {}
        for job in self.unfinished:
            write_json(job.work / "job.json", job.spec() | machine | {"provenance": provenance})
        for study, folder in self.report_folders.items():
            write_json(folder / "manifest.json", self.manifest(study))
            if not all(job.result.exists() for job in self.study_jobs[study] if not job.source):
                (folder / "part.json").unlink(missing_ok=True)

    def snapshot_spec(self, _wildcards: Any) -> str:
        file = WORK / "snapshot.json"
        write_json(file, {path.as_posix(): self.sources.describe(name) for name, path in SNAPSHOT.items()})
        return str(file)


def _with_needs(jobs: Iterable[Job], seen: set[str] | None = None) -> Iterator[Job]:
    seen = set() if seen is None else seen
    for job in jobs:
        if job.id not in seen:
            seen.add(job.id)
            yield from _with_needs(job.needs(), seen)
            yield job


def _commit() -> str:
    """The checkout's commit, marked `-dirty` if its source has uncommitted changes."""
    if not (PROJECT / ".git").exists():
        return "none"

    def git(*arguments: str) -> str:
        return subprocess.run(["git", "-C", PROJECT, *arguments], capture_output=True, text=True).stdout.strip()

    return git("rev-parse", "--short=12", "HEAD") + "-dirty" * bool(git("status", "--porcelain", "pipeline_src"))


def remember(overrides: Values) -> None:
    """For `sim4c status`, which reports on the latest run."""
    write_json(LAST_RUN, overrides)


def last_overrides() -> Values:
    return read_json(LAST_RUN) if LAST_RUN.exists() else {}


def start(overrides: Values, is_main: bool = True) -> Plan:
    """Plan a run from Snakemake's `config`, or stop with one line that says what is wrong.

    On a cluster each job reads the Snakefile again, and has nothing to write.
    """
    try:
        plan = Plan(load_config(overrides))
        if is_main:
            copy_finished(VERSIONED, RESULTS)
            plan.write_specs()
    except (UserError, OSError) as error:
        sys.exit(f"sim4c: {error}")
    return plan
