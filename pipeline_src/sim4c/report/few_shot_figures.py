"""The few-shot study's figures, after those of the EN-MAML paper."""

import pandas as pd
import seaborn as sns

from sim4c.report.experiment_tables import distinct_labels
from sim4c.report.names import title
from sim4c.report.part import Part
from sim4c.report.style import palette, panels, shared_legend

PANELS = {
    "current_weight": "Weight on the current loss",
    "past_weight": "Weight on the past loss",
    "projected": "Share of steps projected",
}


def _points(rows: pd.DataFrame, column: str) -> pd.DataFrame:
    return pd.DataFrame(
        point | {"label": row["label"], "seed": row["seed"]} for _, row in rows.iterrows() for point in row[column]
    )


def _accuracy_curves(part: Part, name: str, heading: str, caption: str, rows: pd.DataFrame, by_seed: bool) -> None:
    if (points := _points(rows, "curve")).empty:
        return
    pools = [pool for pool in ("validation", "test") if pool in points]
    figure, axes = panels(len(pools), share_y=True)
    style = {"units": "seed", "estimator": None, "linewidth": 1} if by_seed else {"errorbar": None}
    colours = palette(points["label"]) if by_seed else None
    for axis, pool in zip(axes, pools, strict=True):
        sns.lineplot(points, x="step", y=pool, hue="label", palette=colours, marker=".", ax=axis, **style)
        axis.set(title=f"{pool.capitalize()} classes", xlabel="Meta-training steps", ylabel="Accuracy (%)")
    shared_legend(figure, axes)
    part.figure(name, heading, caption, figure)


def curves(part: Part, main: pd.DataFrame) -> None:
    rows = main[main["method"].isin(["maml", "en-maml"])]
    for (dataset, task), cell in rows.assign(label=rows["method"].map(title)).groupby(["dataset", "task"], sort=False):
        heading = f"Figures 1 and 3 to 6: {title(dataset)} {task}"
        caption = "A line for each seed, on fixed episodes. Nothing is chosen by the test curve."
        _accuracy_curves(part, f"curves-{dataset}-{task}", heading, caption, cell, by_seed=True)


def variants(part: Part, experiment: str, rows: pd.DataFrame) -> None:
    for (dataset, task), cell in rows[rows["method"] == "en-maml"].groupby(["dataset", "task"], sort=False):
        if cell["variant"].nunique() > 1:
            heading = f"Figures 7 and 8: EN-MAML's variants on {title(dataset)} {task}"
            name, labelled = f"{experiment}-{dataset}-{task}", cell.assign(label=distinct_labels(cell))
            _accuracy_curves(part, name, heading, "Mean over seeds.", labelled, by_seed=False)


def loss_weights(part: Part, runs: pd.DataFrame) -> None:
    trained = runs[runs["weighting"].isin(["trained", "positive"])]
    for (dataset, task), cell in trained.groupby(["dataset", "task"], sort=False):
        if (points := _points(cell.assign(label="weighting=" + cell["weighting"]), "trace")).empty:
            continue
        figure, axes = panels(len(PANELS), height=3.2, width=11)
        for axis, (name, heading) in zip(axes, PANELS.items(), strict=True):
            axis.axhline(0, color="0.3", linewidth=1)
            sns.lineplot(points, x="step", y=name, hue="label", errorbar=None, ax=axis)
            axis.set(title=heading, xlabel="Meta-training steps", ylabel="")
        shared_legend(figure, axes)
        caption = "Mean over seeds. weighting=trained is equation 4 as printed. Below zero, a weight makes it ascent."
        part.figure(
            f"weights-{dataset}-{task}", f"Figure 9: the loss weights on {title(dataset)} {task}", caption, figure
        )
