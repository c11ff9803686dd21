"""The replay study's part of the report."""

from typing import Any

import pandas as pd

from sim4c.report import replay_claims as claims
from sim4c.report import replay_figures as figures
from sim4c.report.experiment_tables import experiment_table
from sim4c.report.names import METHODS, title
from sim4c.report.part import Part
from sim4c.report.records import Row
from sim4c.report.summary import distinct_runs, result_of
from sim4c.report.verdicts import spread

PLUGIN_NOTE = (
    "Algorithm 2 as printed is unstable, so by default the SiM4C rows average its losses, split the batch, "
    "and take a twentieth of its inner step."
)
ROW_NOTES = {
    **dict.fromkeys(("er+sim4c", "der+sim4c", "derpp+sim4c"), PLUGIN_NOTE),
    "hal": "HAL follows its paper; the reference code loses the hindsight step and the ring buffer.",
    "icarl": "iCaRL follows its paper; the reference code lacked a ReLU and corrupted its exemplars.",
    "fdr": "FDR's reference code ignores its tuned weight, so ours has the weight of 1 that was in effect.",
}
TRANSFER = {
    "backward_transfer": "Backward transfer",
    "forward_transfer": "Forward transfer",
    "forgetting": "Forgetting",
}


def measurements(result: dict[str, Any]) -> list[Row]:
    settings = result["settings"]
    scenarios = ["class-il", "task-il"] if settings["scenario"] == "split" else ["domain-il"]
    rows = result["rows"] or [{"metric": "accuracy", "value": None, "scenario": scenario} for scenario in scenarios]
    matrices = {row["scenario"]: row["value"] for row in rows if row["metric"] == "matrix"}
    return [
        row
        | {"where": {"scenario": row["scenario"]} if len(scenarios) > 1 else {}}
        | {"buffer": settings.get("buffer", 0), "matrix": matrices.get(row["scenario"])}
        for row in rows
        if row["metric"] != "matrix"
    ]


def describe(part: Part, records: pd.DataFrame, results: pd.DataFrame, about: dict[str, str]) -> None:
    online = records["variant"].str.contains("online=true")
    caveats = records["caveat"].map(lambda caveat: f" ({caveat})" if caveat and caveat != "stand-in data" else "")
    records = records.assign(
        Method=records["method"].map(title),
        column=records["dataset"].map(title)
        + caveats
        + " "
        + records["scenario"].map(title)
        + online.map({True: ", one pass", False: ""}),
        main=records["variant"].str.fullmatch(r"(buffer=\d+)? ?(online=true)?"),
        place=records["method"].map({method: place for place, method in enumerate(METHODS)}),
    )
    main = distinct_runs(records[records["main"]]).sort_values(["buffer", "place"], kind="stable")
    accuracy = main[main["metric"] == "accuracy"]
    gains = claims.gains(accuracy, results)
    claims.describe(part, accuracy, gains, results)
    _table_1(part, accuracy, results)
    claims.gains_table(part, gains)
    figures.gains(part, gains)
    figures.time_and_accuracy(part, accuracy)
    figures.matrices(part, accuracy)
    _transfer_table(part, main)
    for experiment, rows in records[records["metric"] == "accuracy"].groupby("experiment", sort=False):
        if about[experiment] or not rows["main"].all() or (rows["chosen"] != "").any():
            # An add-on is compared with its own base method.
            has_add_ons = rows["method"].str.contains("+", regex=False).any()
            rows = rows.assign(base=rows["method"].str.partition("+")[0] if has_add_ons else "")
            group = ["dataset", "buffer", "base"]
            experiment_table(part, rows, about[experiment], group, lambda row: title(row["scenario"]))
    lead = accuracy[accuracy["column"] == accuracy["column"].iloc[0]] if len(accuracy) else accuracy
    for method, rows in lead[~lead["diverged"]].groupby("method", sort=False):
        if method.removesuffix("+sim4c") in ("er", "derpp"):
            part.headline[method] = round(rows[rows["buffer"] == rows["buffer"].min()]["value"].mean(), 2)


def _row_start(buffer: int, method: str) -> dict[str, str]:
    return {"Buffer": str(buffer or ""), "Method": title(method) + " †" * (method in ROW_NOTES)}


def _table_1(part: Part, accuracy: pd.DataFrame, results: pd.DataFrame) -> None:
    table = []
    for (buffer, method), rows in accuracy.groupby(["buffer", "method"], sort=False):
        seeds = rows.groupby("column", sort=False)["seed"].nunique()
        line = _row_start(buffer, method) | {"Seeds": ", ".join(map(str, dict.fromkeys(seeds)))}
        for column, cell in rows.groupby("column", sort=False):
            result = result_of(results, cell)
            figure = f"{result['published']:.2f}" + f" ± {result['published_std']:.2f}" * pd.notna(
                result["published_std"]
            )
            line[column] = spread(cell, 2)
            line[f"Published: {column}"] = f"{figure}, {result['verdict']}" if pd.notna(result["published"]) else ""
        table.append(line)
    notes = " ".join({note: None for method, note in ROW_NOTES.items() if method in set(accuracy["method"])})
    caption = "Final accuracy in percent, averaged over tasks." + f" † {notes}" * bool(notes)
    part.table("table-1", "Table 1: measured and published", caption, table)


def _transfer_table(part: Part, main: pd.DataFrame) -> None:
    rows = main[main["metric"].isin(list(TRANSFER)) & (main["scenario"] != "task-il")].dropna(subset="value")
    table = [
        {"Data": column, **_row_start(buffer, method)}
        | {name: spread(cell[cell["metric"] == metric]) for metric, name in TRANSFER.items()}
        for (column, buffer, method), cell in rows.sort_values("column", kind="stable").groupby(
            ["column", "buffer", "method"], sort=False
        )
    ]
    caption = (
        "In points. Forward transfer is measured against the untrained network. A figure that is undefined is empty."
    )
    part.table("transfer", "Transfer and forgetting", caption, table)
