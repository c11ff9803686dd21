"""The claims of the EN-MAML paper, each judged on our runs."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sim4c.report.experiment_tables import budget
from sim4c.report.names import title
from sim4c.report.part import Part
from sim4c.report.records import Row
from sim4c.report.summary import result_of
from sim4c.report.verdicts import Difference, paired_difference, spread

PAPERS_BASELINES = ["siamese", "matching", "statistician", "memory-module", "meta-network", "reptile"]


def _late_validation(curve: list[Row]) -> list[float]:
    return [point["validation"] for point in curve[len(curve) // 2 :]]


def curve_figures(row: Row) -> Row:
    """Fluctuation is the spread of the changes between checkpoints, so a steady rise does not count."""
    changes, curve = np.diff(_late_validation(row["curve"])), [point["validation"] for point in row["curve"]]
    return {
        "fluctuation": changes.std(ddof=1) / math.sqrt(2) if len(changes) > 1 else math.nan,
        "best": max(curve, default=math.nan),
        "early": np.mean(curve[: len(curve) // 2]) if len(curve) > 1 else math.nan,
    }


def seed_spread(rows: pd.DataFrame) -> float:
    """The standard deviation across seeds, averaged over the second half of the validation curve."""
    return pd.DataFrame([_late_validation(curve) for curve in rows["curve"]]).std().mean()


def _difference(ours: pd.DataFrame, theirs: pd.DataFrame, column: str = "value") -> Difference:
    return paired_difference(*(rows.assign(value=rows[column]) for rows in (ours, theirs)))


@dataclass(frozen=True)
class Pair:
    name: str
    ours: pd.DataFrame
    maml: pd.DataFrame
    longer: pd.DataFrame
    """MAML with as many meta-gradients as EN-MAML takes. May be empty."""


def pairs(runs: pd.DataFrame) -> Iterator[Pair]:
    for (dataset, task), rows in runs.groupby(["dataset", "task"], sort=False):
        ours, maml = (rows[rows["main"] & (rows["method"] == method)] for method in ("en-maml", "maml"))
        if len(ours) and len(maml) and (first := ours.iloc[0])["steps"] == maml["steps"].iloc[0]:
            label = f"{first['variant']} steps={first['steps'] * (first['memory'] + 1):.0f}"
            longer = rows[(rows["method"] == "maml") & (rows["variant"] == label)]
            yield Pair(f"{title(dataset)} {task}", ours, maml, longer)


def _claim_gain(part: Part, claim: str, published: str, ours: pd.DataFrame, theirs: pd.DataFrame, column: str) -> None:
    """That `ours` has the larger value. `fluctuation` is better when smaller."""
    both, gain = pd.concat([ours, theirs]), _difference(ours, theirs, column)
    verdict = (_difference(theirs, ours, column) if column == "fluctuation" else gain).verdict
    if both["diverged"].any():
        part.claim(claim, published, "", budget(ours), "diverged")
    elif theirs.empty:
        part.claim(claim, published, "", "", "not run")
    elif gain.pairs:
        part.claim(
            claim, published, str(gain), budget(ours), verdict + " at this budget" * (not both["comparable"].all())
        )


def describe(part: Part, records: pd.DataFrame, runs: pd.DataFrame, results: pd.DataFrame) -> None:
    for (dataset, task), cell in runs[runs["main"] & (runs["method"] == "en-maml")].groupby(["dataset", "task"]):
        if pd.notna((result := result_of(results, cell))["published"]):
            claim = f"EN-MAML's accuracy on {title(dataset)} {task}"
            part.claim(claim, f"{result['published']:.2f}", spread(cell, 2), budget(cell), result["verdict"])
    for pair in pairs(runs):
        gain = result_of(results, pair.ours)["published"] - result_of(results, pair.maml)["published"]
        published, ours = f"{gain:+.2f}" if pd.notna(gain) else "", pair.ours
        _claim_gain(part, f"EN-MAML beats MAML at equal steps, {pair.name}", published, ours, pair.maml, "value")
        _claim_gain(part, f"EN-MAML beats MAML at equal compute, {pair.name}", "", ours, pair.longer, "value")
        if ours["seed"].nunique() > 1:
            _claim_gain(
                part, f"EN-MAML fluctuates less than MAML, {pair.name}", "plots", ours, pair.maml, "fluctuation"
            )
            _claim_gain(part, f"EN-MAML converges faster than MAML, {pair.name}", "plots", ours, pair.maml, "early")
    if not any(pairs(runs)):
        part.claim("EN-MAML beats MAML", "+0.52 to +5.45", "", "", "not run")
    _leads_the_table(part, runs[runs["main"] & ~runs["diverged"]])
    _loss_weights(part, records[records["method"] == "en-maml"])
    _best_on_omniglot(part, runs, results)


def _leads_the_table(part: Part, main: pd.DataFrame) -> None:
    for (dataset, task), rows in main.groupby(["dataset", "task"], sort=False):
        ours, others = rows[rows["method"] == "en-maml"], rows[rows["method"].isin(PAPERS_BASELINES)]
        if len(ours) and len(others):
            best = others[others["method"] == others.groupby("method")["value"].mean().idxmax()]
            rival = f"{title(best['method'].iloc[0])}; batch norm {best['norm'].iloc[0]} against {ours['norm'].iloc[0]}"
            claim = f"EN-MAML beats the best of the paper's other baselines, {title(dataset)} {task}"
            _claim_gain(part, f"{claim} ({rival})", "leads", ours, best, "value")


def _loss_weights(part: Part, en_maml: pd.DataFrame) -> None:
    plain = en_maml[en_maml["projection"].astype(bool) & (en_maml["stored"] == "episodes")]
    for (_, dataset, task), rows in plain.groupby(["experiment", "dataset", "task"], sort=False):
        name = f"{title(dataset)} {task}"
        equal = rows[(rows["weighting"] == "fixed") & (rows["current_weight"] == rows["past_weight"])]
        if len(trained := rows[rows["weighting"] == "trained"]):
            claim = f"Trained loss weights beat equal ones, {name}"
            _claim_gain(part, claim, "Figures 7 and 8", trained, equal, "value")
            ends = pd.DataFrame([trace[-1] for trace in trained["trace"] if trace])
            if len(ends):
                first, last = trained.iloc[0], ends[["current_weight", "past_weight"]].mean()
                verdict = "holds" if (last > first[last.index]).all() else "does not hold"
                ours = " and ".join(f"{first[weight]:g} to {last[weight]:.2f}" for weight in last.index)
                part.claim(f"Both trained weights rise, {name}", "Figure 9a", ours, budget(trained), verdict)


def _best_on_omniglot(part: Part, runs: pd.DataFrame, results: pd.DataFrame) -> None:
    rows = runs[(runs["dataset"] == "omniglot") & (runs["task"] == "5-way 1-shot") & ~runs["diverged"]]
    rows = rows[~rows["variant"].str.contains("validation=true")]
    if len(rows):
        cell = max((cell for _, cell in rows.groupby(["method", "variant"])), key=lambda cell: cell["best"].mean())
        theirs = results.query(
            "method == 'en-maml' and dataset == 'omniglot' and setting.str.startswith('ways=5 shots=1 ')"
        )
        figure, interval = theirs["published"].max(), cell["interval"].mean()
        lead = Difference(cell["value"].mean() - figure, interval, len(cell))
        ours = f"{cell['value'].mean():.2f} ± {interval:.2f} over episodes ({title(cell['method'].iloc[0])})"
        scope = " on cropped images" * ("resize=ink" in cell["departures"].iloc[0])
        claim = "Ours: the method that is best on validation classes passes the paper's best on Omniglot 5-way 1-shot"
        part.claim(claim, f"{figure:.2f}", ours, budget(cell), lead.verdict + scope)


def comparison_table(part: Part, runs: pd.DataFrame) -> None:
    def number(value: float) -> str:
        return "" if pd.isna(value) else f"{value:.2f}"

    table = []
    for pair in pairs(runs):
        for name, rows in (("EN-MAML", pair.ours), ("MAML", pair.maml), ("MAML, equal compute", pair.longer)):
            if len(rows) and not rows["diverged"].any():
                projected = pd.DataFrame([point for trace in rows["trace"] for point in trace]).get("projected")
                table.append(
                    {
                        "Task": pair.name,
                        "Method": name,
                        "Accuracy": spread(rows, 2),
                        "EN-MAML's gain": "" if rows is pair.ours else str(_difference(pair.ours, rows)),
                        "Spread across seeds": number(seed_spread(rows)),
                        "Fluctuation": number(rows["fluctuation"].mean()),
                        "Early accuracy": number(rows["early"].mean()),
                        "Steps projected (%)": "" if projected is None else number(100 * projected.mean()),
                        "Minutes": f"{rows['seconds'].mean() / 60:.1f}",
                    }
                )
    caption = (
        "Gains are paired by seed: both methods start from the same weights and get the same episodes. The spread "
        "and the fluctuation are standard deviations of validation accuracy in the second half of training, across "
        "seeds and from one checkpoint to the next. Early accuracy is its mean over the first half."
    )
    part.table("en-maml", "EN-MAML against MAML", caption, table)
