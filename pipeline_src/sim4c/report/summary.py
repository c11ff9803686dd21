"""Measurements averaged over seeds, beside the published figures."""

from functools import cache
from pathlib import Path

import pandas as pd

from sim4c.report.verdicts import figure_verdict

CELL = ["study", "dataset", "method", "setting", "metric"]
RESULT_COLUMNS = [*CELL, "mean", "std", "runs", "published", "verdict"]
RUN_COLUMNS = [*CELL[:4], "seed", "metric", "value", "seconds", "key"]


@cache
def published() -> pd.DataFrame:
    """Rows whose study is `context` back a claim, and are not cells that a run could fill."""
    return pd.read_csv(Path(__file__).with_name("published.csv")).fillna({"setting": ""})


def context_figure(method: str, metric: str) -> float:
    figures = published()
    return figures.query("study == 'context' and method == @method and metric == @metric")["mean"].item()


def distinct_runs(records: pd.DataFrame) -> pd.DataFrame:
    """A run that two experiments share counts once."""
    return records.drop_duplicates([*CELL, "seed"])


def summarise(records: pd.DataFrame) -> pd.DataFrame:
    ours = (
        distinct_runs(records)
        .groupby(CELL, sort=False, as_index=False)
        .agg(
            mean=("value", "mean"),
            std=("value", "std"),
            runs=("value", "count"),
            diverged=("diverged", "any"),
            comparable=("comparable", "all"),
        )
    )
    theirs = published().rename(columns={"mean": "published", "std": "published_std"})
    theirs = theirs[theirs["study"].isin(ours["study"])]
    missing = theirs[~theirs.set_index(CELL).index.isin(ours.set_index(CELL).index)]
    results = ours.merge(theirs, "left", CELL)
    results["verdict"] = [_verdict(row) for _, row in results.iterrows()]
    return pd.concat([results, missing.assign(runs=0, verdict="not run")], ignore_index=True)


def _verdict(row: pd.Series) -> str:
    if row["diverged"]:
        return "diverged"
    if pd.isna(row["published"]):
        return ""
    if not row["comparable"]:
        return "not comparable"
    return figure_verdict(row["mean"], row["std"], row["runs"], row["published"], row["published_std"])


def result_of(results: pd.DataFrame, rows: pd.DataFrame) -> pd.Series:
    """The summary row of the cell that these records belong to."""
    return results[(results[CELL] == rows.iloc[0][CELL]).all(axis=1)].iloc[0]
