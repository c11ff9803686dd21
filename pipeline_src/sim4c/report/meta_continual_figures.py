"""SiM4C's Figures 2 and 3, from our runs."""

import pandas as pd
import seaborn as sns

from sim4c.report.names import title
from sim4c.report.part import Part
from sim4c.report.style import markers, palette, panels, shared_legend


def curves(part: Part, dataset: str, rows: pd.DataFrame, results: pd.DataFrame) -> None:
    if (rows := rows.dropna(subset="value")).empty:
        return
    figure, axes = panels(2, share_y=True)
    colours = palette(rows["Method"])
    for axis, metric, name in zip(
        axes, ("accuracy", "seen_accuracy"), ("A. Held-out images", "B. Seen images"), strict=True
    ):
        sns.lineplot(
            rows[rows["metric"] == metric],
            x="classes",
            y="value",
            hue="Method",
            style="Method",
            errorbar="sd",
            dashes=False,
            palette=colours,
            markers=markers(rows["Method"]),
            ax=axis,
        )
        known = results[(results["dataset"] == dataset) & (results["metric"] == metric) & (results["runs"] > 0)]
        for _, row in known.dropna(subset="published").iterrows():
            classes = rows["classes"].max()
            axis.plot(1.04 * classes, row["published"], "<", color=colours[title(row["method"])], fillstyle="none")
        axis.set(title=name, xlabel="Classes learned", ylabel="Accuracy (%)", ylim=(-2, 102))
    shared_legend(figure, axes)
    caption = (
        "Accuracy on all classes so far, with each method's default head: Adam, or LDA for Octant. "
        "Bands are one standard deviation over "
        "seeds. Hollow arrows on the right mark published figures, which come from the full training budget."
    )
    part.figure(f"{dataset}-figure-2", f"Figure 2: accuracy as classes accumulate ({title(dataset)})", caption, figure)


def heads(part: Part, dataset: str, final: pd.DataFrame) -> None:
    rows = final[final["order"] == "sorted"].dropna(subset="value")
    if rows["head"].nunique() < 2:
        return
    figure, [axis] = panels(1, height=3.2)
    rows = rows.assign(Head=rows["head"].map(title))
    sns.barplot(rows, x="Head", y="value", hue="Method", palette=palette(rows["Method"]), errorbar="sd", ax=axis)
    axis.set(ylabel="Final held-out accuracy (%)", ylim=(0, 100))
    shared_legend(figure, [axis])
    caption = "The same trunks and streams under each head. NCM is the nearest class mean, and LDA adds a covariance."
    part.figure(f"{dataset}-heads", "What the head contributes", caption, figure)


def cost(part: Part, dataset: str, rows: pd.DataFrame) -> None:
    if rows.empty:
        return
    figure, axes = panels(2, height=2.4, share_y=True)
    labels = {"step_ms": "Time for a pre-training step (ms)", "peak_memory_mb": "Peak tensor memory (MB)"}
    for axis, (metric, label) in zip(axes, labels.items(), strict=True):
        chosen = rows[rows["metric"] == metric]
        sns.barplot(
            chosen, x="value", y="Method", hue="Method", palette=palette(rows["Method"]), errorbar="sd", ax=axis
        )
        for bars in axis.containers:
            axis.bar_label(bars, fmt="%.0f", padding=3)  # type: ignore[arg-type]
        axis.set(xlabel=label, ylabel="")
        axis.margins(x=0.1)
    caption = "The median step. Memory counts weights, optimiser state, activations and gradients."
    part.figure(f"{dataset}-figure-3a", "Figure 3A: time and memory", caption, figure)


def length(part: Part, dataset: str, history: pd.DataFrame) -> None:
    if (rows := history.dropna(subset="value")).empty:
        return
    # A method's first setting only: unlike settings are never averaged.
    rows = rows[rows["variant"] == rows.groupby("method")["variant"].transform("first")]
    rows = rows.assign(Classes=rows["pool"].map({"test": "unseen", "train": "meta-training"}))
    figure, [axis] = panels(1, width=8)
    sns.lineplot(
        rows,
        x="step",
        y="value",
        hue="Method",
        style="Classes",
        style_order=["unseen", "meta-training"],
        palette=palette(rows["Method"]),
        markers=True,
        errorbar="sd",
        ax=axis,
    )
    axis.set(xlabel="Pre-training steps", ylabel="Final held-out accuracy (%)")
    shared_legend(figure, [axis])
    caption = "A gap that opens between meta-training and unseen classes is meta-overfitting."
    part.figure(f"{dataset}-figure-3b", "Figure 3B: accuracy by length of pre-training", caption, figure)
