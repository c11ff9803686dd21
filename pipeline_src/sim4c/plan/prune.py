"""`sim4c prune`: finding and removing the jobs that no preset needs."""

import shutil
import sys
from pathlib import Path

from sim4c.plan.attempts import is_running
from sim4c.plan.config import Values, load_config, parse_overrides, presets
from sim4c.plan.errors import MissingData, UserError
from sim4c.plan.jobs import slug
from sim4c.plan.store import RESULT, RESULTS, VERSIONED, WORK
from sim4c.plan.workflow import STUDIES, Plan, last_overrides

WHOLE = dict.fromkeys(("studies", "experiments", "datasets", "methods"))


def _needed(overrides: Values) -> tuple[set[str], set[str]]:
    """The ids of the presets' jobs, and the data sets whose jobs cannot be planned here."""
    ids, absent = set[str](), set[str]()
    for preset in presets():
        config = load_config(overrides | {"preset": preset}).model_copy(update=WHOLE)
        experiments = [each for study in STUDIES for each in getattr(config, study).experiments.values()]
        for dataset in {dataset for experiment in experiments for dataset in experiment.datasets}:
            for seeds in [None, *([config.seeds] if config.seeds else [])]:
                try:
                    ids.update(Plan(config.model_copy(update={"datasets": [dataset], "seeds": seeds})).jobs)
                except MissingData:
                    absent.add(dataset)
                except UserError as error:
                    print(f"sim4c: keeping all of {dataset}, since the {preset} preset fails: {error}", file=sys.stderr)
                    absent.add(dataset)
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
