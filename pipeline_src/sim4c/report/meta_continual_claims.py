"""The claims of SiM4C's section 4, each judged on our runs."""

import pandas as pd

from sim4c.report.experiment_tables import budget
from sim4c.report.names import title
from sim4c.report.part import Part
from sim4c.report.summary import context_figure, published, result_of
from sim4c.report.verdicts import SMALLEST_TOLERANCE, paired_difference, spread

BASELINES = ("anml", "oml-improved", "oml")
ROUGHLY = 0.75
"""A claim of "about N times" holds from this share of N upwards."""


def _verdict(outcome: str | bool, *groups: pd.DataFrame) -> str:
    """Away from the published protocol, a comparison speaks only for the budget that it had."""
    if any(rows["diverged"].any() for rows in groups):
        return "diverged"
    word = outcome if isinstance(outcome, str) else "holds" if outcome else "does not hold"
    return word if all(rows["comparable"].all() for rows in groups) else f"{word} at this budget"


def _published_accuracy(method: str) -> float:
    return published().query("study == 'meta_continual' and method == @method and metric == 'accuracy'")["mean"].item()


def accuracy(part: Part, main: pd.DataFrame, results: pd.DataFrame) -> None:
    adam = dict(iter(main.query("head == 'adam' and order == 'sorted'").groupby("method")))
    for method in ("sim4c", *BASELINES):
        claim, figure = f"{title(method)}'s accuracy after 600 classes", f"{_published_accuracy(method):g}"
        if (rows := adam.get(method)) is None:
            part.claim(claim, figure, "", "", "not run")
            continue
        ours = spread(rows)
        part.claim(claim, figure, ours, budget(rows), result_of(results, rows)["verdict"] or "not comparable")
    for method in BASELINES:
        if {"sim4c", method} <= adam.keys():
            gap = _published_accuracy("sim4c") - _published_accuracy(method)
            gain = paired_difference(adam["sim4c"], adam[method])
            verdict = _verdict(gain.verdict, adam["sim4c"], adam[method])
            part.claim(f"SiM4C is more accurate than {title(method)}", f"{gap:+g}", str(gain), "as above", verdict)


def cost(part: Part, rows: pd.DataFrame) -> None:
    if "sim4c" not in set(rows["method"]):
        return
    table = rows.pivot_table("value", "method", "metric")
    others = [method for method in BASELINES if method in table.index]
    narrowed = [pair for pair in rows["departures"].iloc[0].split() if pair.startswith("width=")]
    size, suffix = (narrowed[0], " at this budget") if narrowed else ("published size", "")
    for method in others:
        claimed, ratio = context_figure(method, "time_over_sim4c"), table["step_ms"][method] / table["step_ms"]["sim4c"]
        verdict = ("holds" if ratio >= ROUGHLY * claimed else "does not hold") + suffix
        claim = f"A SiM4C step is about {claimed:g} times as fast as {title(method)}'s"
        part.claim(
            claim,
            f"{claimed:g}× (GPU)",
            f"{ratio:.1f}×",
            f"{size}; our code for all",
            verdict,
        )
    if others:
        memory = table["peak_memory_mb"]
        least = memory[others].idxmin()
        ours = f"{memory['sim4c']:.0f} MB; {title(least)} {memory[least]:.0f} MB"
        verdict = ("holds" if memory["sim4c"] < memory[least] else "does not hold") + suffix
        part.claim("SiM4C needs the least memory", "least (GPU)", ours, size, verdict)


def length(part: Part, history: pd.DataFrame) -> None:
    onset = context_figure("anml", "decays_after_steps")
    for (method, _), rows in history.query("pool == 'test'").groupby(["method", "variant"], sort=False):
        if method not in ("sim4c", "anml"):
            continue
        curve = rows.groupby("step")["value"].mean().dropna()
        if curve.empty:
            continue
        drop = paired_difference(*(rows[rows["step"] == step] for step in (curve.idxmax(), curve.index[-1])))
        if drop.mean <= SMALLEST_TOLERANCE or drop.verdict == "holds":
            outcome: str | bool = bool(drop.mean > SMALLEST_TOLERANCE) == (method == "anml")
        else:
            outcome = "unclear"
        ours = f"best {curve.max():.1f}; {curve.iloc[-1]:.1f} at {curve.index[-1]:,.0f} steps"
        verdict = _verdict(outcome, rows) if curve.index[-1] > onset else "not comparable"
        if method == "sim4c":
            part.claim("SiM4C does not decay with longer pre-training", "levels off", ours, budget(rows), verdict)
        else:
            part.claim("ANML decays with longer pre-training", f"after {onset:,.0f} steps", ours, budget(rows), verdict)


def beyond(part: Part, main: pd.DataFrame) -> None:
    """Two claims of our own."""
    cells = dict(iter(main.query("order == 'sorted'").groupby(["method", "head"])))
    if {("sim4c", "lda"), ("sim4c", "adam")} <= cells.keys():
        lda = cells["sim4c", "lda"]
        gain = paired_difference(lda, cells["sim4c", "adam"])
        claim = "Ours: on SiM4C's trunk, an LDA head beats the Adam head"
        part.claim(claim, "", str(gain), budget(lda), _verdict(gain.verdict, lda))
    if (rows := cells.get(("octant", "lda"))) is not None:
        record, minutes = context_figure("gemcl", "accuracy"), rows["training_seconds"].mean() / 60
        same_test = rows["dataset"].iloc[0] == "omniglot" and not any(
            pair.startswith(("classes=", "shots=", "validation=")) for pair in rows["departures"].iloc[0].split()
        )
        verdict = (
            _verdict(bool(100 - rows["value"].mean() < (100 - record) / 2), rows) if same_test else "not comparable"
        )
        claim = "Ours: Octant, with its own network and augmentation, halves the best published error"
        part.claim(
            claim, f"{record:g} (GeMCL)", spread(rows), f"{minutes:.1f} min of pre-training; {budget(rows)}", verdict
        )
