"""A study's result files as one table: a row for each seed's measurement."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from sim4c.plan.experiments import format_setting
from sim4c.plan.store import read_result

Row = dict[str, Any]
Measurements = Callable[[dict[str, Any]], list[Row]]
"""From a result to rows with `metric`, `value`, the `where` that goes into the setting, and any further columns."""


def load_records(manifest: dict[str, Any], measurements: Measurements) -> pd.DataFrame:
    """`variant` is the run's own setting, and `setting` adds where in the run the measurement was taken."""
    records = pd.DataFrame(row for run in manifest["runs"] for row in _run_rows(run, measurements))
    # One diverged seed marks all of its siblings' rows, since a mean of the survivors would flatter.
    siblings = records.groupby(["experiment", "dataset", "method", "variant"])["diverged"]
    return records.assign(diverged=siblings.transform("any")).astype({"value": float})


def _run_rows(run: dict[str, Any], measurements: Measurements) -> Iterator[Row]:
    results = [read_result(Path(folder)) for folder in run["jobs"]]
    last = results[-1] | {"folder": run["jobs"][-1]}
    chosen = {name: value for result in results for name, value in result["chosen"].items()}
    shared = {name: run[name] for name in ("study", "experiment", "dataset", "method", "seed", "own")} | {
        "variant": run["setting"],
        "diverged": last["status"] == "diverged",
        "caveat": last["data"]["caveat"],
        "departures": format_setting(run["departures"]),
        "chosen": format_setting(chosen),
        "comparable": not (run["departures"] or last["data"]["caveat"]),
        "seconds": round(sum(result["seconds"] for result in results), 1),
        "training_seconds": results[0]["seconds"],
        "key": last["key"],
    }
    for row in measurements(last):
        setting = f"{run['setting']} {format_setting(row.pop('where'))}".strip()
        yield shared | row | {"setting": setting}


def training_curve(result: dict[str, Any]) -> list[Row]:
    file = Path(result["folder"], "curve.jsonl")
    return [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []


def provenance(manifest: dict[str, Any]) -> dict[str, str]:
    results = [read_result(Path(job["folder"])) for job in manifest["jobs"]]

    def distinct(describe: Callable[[dict[str, Any]], str]) -> str:
        return "; ".join(sorted({describe(result | result["provenance"]) for result in results}))

    dates = sorted(result["provenance"]["finished"][:10] for result in results)
    return {
        "Commit": distinct(lambda r: r["commit"]),
        "Data": distinct(lambda r: f"{r['data']['name']} {r['data']['digest'][:12]} {r['data']['caveat']}".strip()),
        "Hardware": distinct(lambda r: f"{r['device']}, {r['threads']} thread{'s' * (r['threads'] > 1)} a job"),
        "Precision": distinct(lambda r: f"{r['precision']}, torch {r['torch']}"),
        "Time": f"{sum(result['seconds'] for result in results) / 60:.1f} minutes over {len(results)} jobs",
        "Finished": " to ".join(dict.fromkeys([dates[0], dates[-1]])),
    }
