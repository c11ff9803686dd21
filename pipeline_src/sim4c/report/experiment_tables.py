"""The table that any experiment gets, a user's own included: its rows, each set against the first."""

import re
from collections.abc import Callable

import pandas as pd

from sim4c.report.names import title
from sim4c.report.part import Part
from sim4c.report.summary import distinct_runs
from sim4c.report.verdicts import paired_difference, spread


def _brief(pairs: list[str]) -> list[str]:
    """Without the grids of values that were tried, and with the network and the training first."""
    short = [re.sub(r"^\w+_rates=.*/.*", "head_rate=tuned", re.sub(r"\(.*\)", "", pair)) for pair in pairs]
    return sorted(dict.fromkeys(short), key=lambda pair: pair.startswith("head_rate="))


def budget(rows: pd.DataFrame) -> str:
    first, seeds = rows.iloc[0], rows["seed"].nunique()
    settings = " ".join(_brief(first["departures"].split()))
    parts = first["caveat"], settings or "default settings", f"{seeds} seed{'s' * (seeds > 1)}"
    return "; ".join(filter(None, parts))


def _shared_and_own(rows: pd.DataFrame) -> tuple[list[str], pd.Series]:
    pairs = (rows["variant"] + " " + rows["departures"]).str.split().map(_brief)
    common = [pair for pair in pairs.iloc[0] if all(pair in each for each in pairs)]
    return common, pairs.map(lambda each: " ".join(pair for pair in each if pair not in common))


def distinct_labels(rows: pd.DataFrame) -> pd.Series:
    """For each row, the settings that not all rows share."""
    return _shared_and_own(rows)[1].replace("", "default")


def experiment_table(
    part: Part, rows: pd.DataFrame, about: str, group: list[str], column: Callable[[pd.Series], str]
) -> None:
    """`rows` are final accuracies. Rows are compared within a `group`, and `column` names a measurement's column."""
    name = rows["experiment"].iloc[0]
    rows = distinct_runs(rows)
    rows = rows.assign(column=[column(row) for _, row in rows.iterrows()])
    common, labels = _shared_and_own(rows)
    table = []
    for _, members in rows.groupby(group, sort=False):
        cells = [cell for _, cell in members.groupby(["method", "variant"], sort=False)]
        lead = cells[0]["column"].iloc[0]
        for cell in cells:
            first = cell.iloc[0]
            line = {
                "Data": title(first["dataset"]) if rows["dataset"].nunique() > 1 else "",
                "Method": title(first["method"]),
                "Setting": labels[cell.index[0]],
                "Batch norm": first.get("norm", ""),
                "Chosen on validation": first["chosen"],
            }
            line |= dict.fromkeys(rows["column"], "") | {key: spread(each) for key, each in cell.groupby("column")}
            difference = paired_difference(*(each[each["column"] == lead] for each in (cell, cells[0])))
            line[f"Difference ({lead})"] = "" if cell is cells[0] or first["diverged"] else str(difference)
            table.append(line | {"Seeds": str(cell["seed"].nunique())})
    shared = f" All rows: {' '.join(common)}." if common else ""
    caption = f"{about} Accuracy in percent, and the difference from each group's first row (95% interval).{shared}"
    part.table(name, name.replace("_", " ").capitalize(), caption.strip(), table)
