"""The few-shot study's part of the report."""

from typing import Any

import pandas as pd

from sim4c.report import few_shot_claims as claims
from sim4c.report import few_shot_figures as figures
from sim4c.report.experiment_tables import budget, experiment_table
from sim4c.report.names import METHODS, title
from sim4c.report.part import Part
from sim4c.report.records import Row, training_curve
from sim4c.report.summary import distinct_runs, result_of
from sim4c.report.verdicts import paired_difference, spread

TABLES = {"omniglot": "Table 1: Omniglot", "mini-imagenet": "Table 2: Mini-ImageNet"}
UNSOURCED = (
    " The paper's figures for Siamese Nets, the Neural Statistician and the Memory Module on Mini-ImageNet are not in "
    "those methods' own papers."
)
SETTINGS = ("ways", "shots", "steps", "memory", "weighting", "current_weight", "past_weight", "projection", "stored")


def measurements(result: dict[str, Any]) -> list[Row]:
    settings = result["settings"]
    norms = {None: "none", True: "transductive", False: "non-transductive"}
    [row] = result["rows"] or [{"metric": "accuracy", "value": None, "interval": None, "curve": [], "episodes": []}]
    row = row | {name: settings.get(name) for name in SETTINGS} | {"norm": norms[settings.get("transductive")]}
    return [row | {"where": {"norm": row["norm"]}, "trace": training_curve(result), **claims.curve_figures(row)}]


def describe(part: Part, records: pd.DataFrame, results: pd.DataFrame, about: dict[str, str]) -> None:
    records = records.assign(
        task=records["ways"].astype(str) + "-way " + records["shots"].astype(str) + "-shot",
        main=records["variant"].str.fullmatch(r"ways=\d+ shots=\d+"),
        place=records["method"].map({method: place for place, method in enumerate(METHODS)}),
    )
    runs = distinct_runs(records).sort_values(["ways", "shots", "place"], kind="stable")
    main = runs[runs["main"]]
    claims.describe(part, records, runs, results)
    for dataset, rows in main.groupby("dataset", sort=False):
        _accuracy_table(part, dataset, rows, results)
    claims.comparison_table(part, runs)
    figures.curves(part, main)
    for experiment, rows in records.groupby("experiment", sort=False):
        if not rows["main"].all() or (rows["chosen"] != "").any():
            experiment_table(part, rows, about[experiment], ["dataset", "task"], lambda row: row["task"])
            figures.variants(part, experiment, rows)
    figures.loss_weights(part, runs)
    lead = main[(main["task"] == "5-way 1-shot") & ~main["diverged"]].drop_duplicates(["method", "seed"])
    for method, rows in lead[lead["method"].isin(["maml", "en-maml", "protonet"])].groupby("method"):
        part.headline[method] = round(rows["value"].mean(), 2)


def _against(cell: pd.DataFrame, maml: pd.DataFrame) -> str:
    """Paired by episode, each averaged over its seeds."""
    both = pd.concat([cell, maml])
    if maml.empty or both["method"].nunique() == 1 or both["diverged"].any() or both["episodes"].map(len).nunique() > 1:
        return ""
    means = (pd.DataFrame(list(rows["episodes"])).mean() for rows in (cell, maml))
    return str(paired_difference(*(pd.DataFrame({"seed": each.index, "value": each}) for each in means)))


def _accuracy_table(part: Part, dataset: str, rows: pd.DataFrame, results: pd.DataFrame) -> None:
    table = []
    for (task, method), cell in rows.groupby(["task", "method"], sort=False):
        result, first = result_of(results, cell), cell.iloc[0]
        table.append(
            {
                "Task": task,
                "Method": title(method),
                "Batch norm": first["norm"],
                "Accuracy": spread(cell, 2),
                "95% interval": "" if first["diverged"] else f"± {cell['interval'].mean():.2f}",
                "Against MAML": _against(cell, rows[(rows["task"] == task) & (rows["method"] == "maml")]),
                "Published": f"{result['published']:.2f}, {result['verdict']}" if pd.notna(result["published"]) else "",
                "Minutes": f"{cell['seconds'].mean() / 60:.1f}",
                "Budget": budget(cell),
            }
        )
    caption = (
        "Accuracy in percent, ± the standard deviation over seeds, of the checkpoint that was best on validation "
        "classes. All rows of a task draw the same test episodes. The 95% intervals cover that draw, and not the seed."
    )
    part.table(dataset, TABLES.get(dataset, title(dataset)), caption + UNSOURCED * (dataset == "mini-imagenet"), table)
