"""A user's own methods, each set against every baseline that ran under the same conditions."""

import pandas as pd

from sim4c.report.names import title
from sim4c.report.part import Part
from sim4c.report.verdicts import paired_difference, spread

CONDITIONS = ["buffer", "scenario", "ways", "shots", "head", "order", "classes"]


def own_methods_table(part: Part, records: pd.DataFrame) -> None:
    rows = records[(records["metric"] == "accuracy") & records.get("final", True)]
    conditions, table = [name for name in CONDITIONS if name in rows], []
    for (experiment, dataset, *values), group in rows.groupby(["experiment", "dataset", *conditions], sort=False):
        cells = [cell for _, cell in group.groupby(["method", "variant"], sort=False)]
        where = [f"{name}={value}" for name, value in zip(conditions, values, strict=True)]
        for ours in (cell for cell in cells if cell["own"].iloc[0]):
            for theirs in (cell for cell in cells if not cell["own"].iloc[0]):
                gain, diverged = paired_difference(ours, theirs), pd.concat([ours, theirs])["diverged"].any()
                table.append(
                    {
                        "Experiment": experiment,
                        "Where": " ".join([title(dataset), *where]),
                        "Method": _label(ours, where),
                        "Accuracy": spread(ours, 2),
                        "Baseline": _label(theirs, where),
                        "Its accuracy": spread(theirs, 2),
                        "Gain and 95% interval": "" if diverged else str(gain),
                        "Better": "diverged" if diverged else gain.verdict,
                    }
                )
    caption = "Final accuracy in percent. Gains are paired by seed, and an interval needs two seeds or more."
    part.table("own-methods", "Your methods against the baselines", caption, table)


def _label(cell: pd.DataFrame, where: list[str]) -> str:
    first = cell.iloc[0]
    return " ".join([title(first["method"]), *(pair for pair in first["variant"].split() if pair not in where)])
