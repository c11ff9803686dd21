"""The replay study's figures."""

import numpy as np
import pandas as pd
import seaborn as sns

from sim4c.report.part import Part
from sim4c.report.style import COLOURS, markers, palette, panels, shared_legend

MATRIX_METHODS = ["sgd", "er", "er+sim4c", "derpp", "derpp+sim4c"]


def gains(part: Part, gains: pd.DataFrame) -> None:
    if (rows := gains[~gains["diverged"].astype(bool)]).empty:
        return
    figure, [axis] = panels(1, height=1.1 + 0.26 * len(rows), width=8)
    labels = [f"{row['column']}, buffer {row['buffer']}, {row['base']}" for _, row in rows.iterrows()]
    means, widths = ([getattr(each, name) for each in rows["difference"]] for name in ("mean", "half_width"))
    axis.axvline(0, color="0.3", linewidth=1)
    axis.errorbar(means, labels, xerr=widths, fmt="o", color=COLOURS[0], label="Measured")
    if rows["published"].notna().any():
        axis.plot(rows["published"], labels, "D", color=COLOURS[1], fillstyle="none", label="Published")
    axis.set(xlabel="Gain from SiM4C (points)", ylim=(len(rows) - 0.5, -0.5))
    shared_legend(figure, [axis])
    part.figure("gains", "SiM4C's gain, cell by cell", "Bars are 95% intervals of the paired difference.", figure)


def _smallest_buffer(accuracy: pd.DataFrame) -> pd.DataFrame:
    rows = accuracy[accuracy["scenario"] != "task-il"].dropna(subset="value")
    return rows[rows["buffer"] == rows.groupby(["column", "method"])["buffer"].transform("min")]


def time_and_accuracy(part: Part, accuracy: pd.DataFrame) -> None:
    if (rows := _smallest_buffer(accuracy)).empty:
        return
    figure, axes = panels(rows["column"].nunique(), height=4.2, width=max(10, 3 * rows["column"].nunique()))
    colours, shapes = palette(rows["Method"]), markers(rows["Method"])
    for axis, (column, cell) in zip(axes, rows.groupby("column"), strict=True):
        sns.scatterplot(
            cell, x="seconds", y="value", hue="Method", style="Method", palette=colours, markers=shapes, s=45, ax=axis
        )
        axis.set(title=column, xlabel="Seconds for the whole run", ylabel="Final accuracy (%)", xlim=(0, None))
    shared_legend(figure, axes)
    caption = "A point for each seed, at each method's smallest buffer. Wall time, which grows when jobs share a core."
    part.figure("time", "Time against accuracy", caption, figure)


def matrices(part: Part, accuracy: pd.DataFrame) -> None:
    rows = _smallest_buffer(accuracy)
    for column, cell in rows[rows["method"].isin(MATRIX_METHODS)].groupby("column"):
        count = cell["method"].nunique()
        figure, axes = panels(count, height=2.5, width=1 + 1.9 * max(count, 2), share_y=True)
        for axis, (method, runs) in zip(axes, cell.groupby("Method", sort=False), strict=True):
            matrix = np.array(list(runs["matrix"]), float).mean(0)
            tasks = range(1, len(matrix) + 1)
            frame = pd.DataFrame(matrix, tasks, tasks)
            sns.heatmap(frame, vmin=0, vmax=100, cmap="cividis", square=True, cbar=False, rasterized=True, ax=axis)
            ticks = tasks[:: -(-len(tasks) // 5)]
            axis.set_xticks([task - 0.5 for task in ticks], map(str, ticks), rotation=0)
            axis.grid(False)
            axis.set(title=method, xlabel="Task tested", ylabel="After task" if axis is axes[0] else "")
        figure.colorbar(axes[0].collections[0], ax=axes, label="Accuracy (%)", shrink=0.8)
        caption = "Mean over seeds, at the smallest buffer. Of the tasks still to come, only the next is tested."
        part.figure(f"matrices-{column.lower()}", f"Accuracy matrices: {column}", caption, figure)
