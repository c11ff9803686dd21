"""The meta-continual study's part of the report."""

from collections import defaultdict
from statistics import fmean
from typing import Any

import pandas as pd

from sim4c.report import meta_continual_claims as claims
from sim4c.report import meta_continual_figures as figures
from sim4c.report.experiment_tables import experiment_table
from sim4c.report.names import title
from sim4c.report.part import Part
from sim4c.report.records import Row
from sim4c.report.summary import distinct_runs

PLACE = ("metric", "head", "order", "pool", "step", "classes")


def measurements(result: dict[str, Any]) -> list[Row]:
    """Streams are averaged within a seed, since they share one trunk."""
    settings = result["settings"]
    if result["stage"] == "meta_cost":
        blank = dict.fromkeys(PLACE) | {"final": False, "history": False, "where": {}}
        return [blank | row for row in result["rows"]]
    streams: dict[tuple[Any, ...], list[float]] = defaultdict(list)
    for row in result["rows"]:
        streams[tuple(row[name] for name in PLACE)].append(row["value"])
    if result["status"] == "diverged":
        for head in settings["heads"]:
            streams["accuracy", head, settings["orders"][0], "test", settings["steps"], settings["classes"]] = []
    ends = {place[3]: place[5] for place in sorted(streams, key=lambda place: place[5])}
    rows = []
    for place, values in streams.items():
        row = dict(zip(PLACE, place, strict=True))
        usual = {"metric": row["metric"], "order": "sorted", "pool": "test", "step": settings["steps"]}
        at_end, first = row["classes"] == ends[row["pool"]], (settings["heads"][0], settings["orders"][0])
        rows.append(
            row
            | {
                "value": fmean(values) if values else None,
                "where": {name: value for name, value in row.items() if value != usual.get(name)},
                "curve": (row["pool"], row["step"]) == ("test", settings["steps"]),
                "final": at_end and (row["pool"], row["step"]) == ("test", settings["steps"]),
                "history": at_end and settings["snapshots"] > 1 and (row["head"], row["order"]) == first,
                "lead": (row["head"], row["order"]) == first,
            }
        )
    return rows


def describe(part: Part, records: pd.DataFrame, results: pd.DataFrame, about: dict[str, str]) -> None:
    records = records.assign(Method=records["method"].map(title))
    for flag in ("curve", "lead"):
        records[flag] = records[flag].eq(True) if flag in records else False
    # Of the heads that lead a method's experiments, the first stands for the method.
    leading = records[records["lead"] & (records["variant"] == "")].groupby(["dataset", "method"])
    for name in ("head", "order"):
        records["lead"] &= leading[name].transform("first").reindex(records.index) == records[name]
    for dataset, rows in records.groupby("dataset", sort=False):
        accuracy = rows[rows["metric"] == "accuracy"]
        final, history = accuracy[accuracy["final"]], accuracy[accuracy["history"]]
        main = final[final["variant"] == ""].drop_duplicates(["method", "setting", "seed"])
        cost = rows[rows["metric"].isin(["step_ms", "peak_memory_mb", "parameters"])]
        cost = cost[cost["variant"] == cost.groupby("method")["variant"].transform("first")]
        claims.accuracy(part, main, results)
        claims.cost(part, cost)
        claims.length(part, history)
        claims.beyond(part, main)
        for method, each in main[main["lead"] & ~main["diverged"]].groupby("method", sort=False):
            part.headline[method] = round(each["value"].mean(), 2)
        figures.curves(part, dataset, distinct_runs(rows[rows["curve"] & rows["lead"]]), results)
        figures.heads(part, dataset, main)
        figures.cost(part, dataset, cost)
        figures.length(part, dataset, history)
    final = records[records["final"] & (records["metric"] == "accuracy")]
    for experiment, rows in final.groupby("experiment", sort=False):
        experiment_table(part, rows, about[experiment], ["dataset"], _column)


def _column(row: pd.Series) -> str:
    return title(row["head"]) + ", shuffled" * (row["order"] == "shuffled")
