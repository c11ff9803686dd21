"""Finished jobs on disk. A folder counts as finished once it holds its result file."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from sim4c.plan.errors import UserError
from sim4c.plan.files import copy_file, read_json, write_json

RESULTS = Path("results")
WORK = Path("work")
VERSIONED = Path("checkpoints")
RESULT = "result.json"
RESULT_FORMAT = 1


def publish(folder: Path, files: Iterable[Path], result: dict[str, Any]) -> None:
    for file in files:
        copy_file(file, folder / file.name)
    write_json(folder / RESULT, {"format": RESULT_FORMAT, **result})


def read_result(folder: Path) -> dict[str, Any]:
    try:
        result: dict[str, Any] = read_json(folder / RESULT)
    except ValueError as error:
        raise UserError(f"{folder / RESULT} is damaged: delete {folder} to compute it again") from error
    if result["format"] > RESULT_FORMAT:
        raise UserError(f"{folder / RESULT} was written by a newer sim4c: upgrade to read it")
    return result


def copy_finished(source: Path, target: Path) -> None:
    """Copy the finished jobs that `target` lacks, each one's result file last.

    DVC versions a copy of `results/`, never the folder itself: `dvc exp run` deletes from its outputs
    whatever it has not seen before, which would be all that a bare `snakemake` had computed since.
    """
    for result in source.glob(f"*/*/{RESULT}"):
        folder = target / result.parent.relative_to(source)
        if not (folder / RESULT).exists():
            for file in sorted(result.parent.glob("[!.]*"), key=lambda file: file == result):
                copy_file(file, folder / file.name)
