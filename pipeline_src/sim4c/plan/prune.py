"""`sim4c prune`: finding and removing the jobs that no preset needs."""

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from sim4c.plan.attempts import is_running
from sim4c.plan.config import Config, Values, load_config, parse_overrides, presets, read_settings
from sim4c.plan.errors import MissingData, UserError
from sim4c.plan.jobs import slug
from sim4c.plan.store import RESULT, RESULTS, VERSIONED, WORK
from sim4c.plan.validation import validate
from sim4c.plan.workflow import STUDIES, Plan, last_overrides

WHOLE = dict.fromkeys(("studies", "experiments", "datasets", "methods"))


def _configs(overrides: Values) -> Iterator[Config]:
    """Each preset in full and as config.yaml narrows it, one data set at a time."""
    for preset, file in presets().items():
        try:
            config = load_config(overrides | {"preset": preset})
        except UserError:
            # config.yaml may amend an experiment that only another preset has.
            load_config(overrides)
            config = validate(Config, read_settings(file) | overrides | {"preset": preset})
        experiments = [each for study in STUDIES for each in getattr(config, study).experiments.values()]
        for dataset in {dataset for experiment in experiments for dataset in experiment.datasets}:
            whole = config.model_copy(update=WHOLE | {"datasets": [dataset]})
            yield whole
            if config.seeds:
                yield whole.model_copy(update={"seeds": None})
            # Which experiment an own method joins depends on those that are chosen.
            if chosen := [title for title in config.experiments or [] if _lists(config, title, dataset)]:
                yield whole.model_copy(update={"experiments": chosen})


def _lists(config: Config, title: str, dataset: str) -> bool:
    experiments = (getattr(config, study).experiments.get(title) for study in STUDIES)
    return any(each and dataset in each.datasets for each in experiments)


def _needed(overrides: Values) -> tuple[set[str], set[str]]:
    """The ids of the presets' jobs, and the data sets whose jobs cannot be told from here."""
    ids, absent = set[str](), set[str]()
    for config in _configs(overrides):
        datasets = config.datasets or []
        try:
            jobs = Plan(config).jobs
        except UserError as error:
            if not isinstance(error, MissingData):
                print(
                    f"sim4c: keeping all of {datasets[0]}, as the {config.preset} preset fails: {error}",
                    file=sys.stderr,
                )
            absent.update(datasets)
            continue
        ids.update(jobs)
        # A data set that is known by its files may have been run from a data_dir that is not named now.
        sources = [job.source for job in jobs.values() if job.source]
        if not all(source["digest"] or source["embedded"] or source["place"] for source in sources):
            absent.update(datasets)
    return ids, absent


def unneeded_folders(settings: list[str]) -> list[Path]:
    if any(Path(".snakemake/locks").glob("*")) or any(map(is_running, WORK.glob("jobs/*"))):
        raise UserError(
            "a workflow is running in this folder: wait for it, or run `sim4c run --unlock` if it was killed"
        )
    # Some data sets are known by their files, so their jobs can be told only from where the latest run found them.
    place = {name: value for name, value in last_overrides().items() if name == "data_dir"}
    ids, absent = _needed(place | parse_overrides(settings))
    folders = [*RESULTS.glob("*/*"), *VERSIONED.glob("*/*"), *WORK.glob("jobs/*"), *WORK.glob("prepared/*")]
    kept = tuple(f"{slug(dataset)}-" for dataset in absent)
    # Whatever is not named like a job is the user's.
    jobs = [folder for folder in folders if folder.is_dir() and folder.match("*-" + "[0-9a-f]" * 16)]
    return sorted(folder for folder in jobs if folder.name not in ids and not folder.name.startswith(kept))


def size(folder: Path) -> int:
    return sum(file.lstat().st_size for file in folder.rglob("*"))


def remove(folder: Path) -> None:
    # First, so that a folder that is half removed does not count as finished.
    (folder / RESULT).unlink(missing_ok=True)
    shutil.rmtree(folder)
