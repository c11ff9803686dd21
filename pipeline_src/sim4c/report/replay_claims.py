"""The claims of SiM4C's section 5, each judged on our runs."""

import pandas as pd

from sim4c.report.experiment_tables import budget
from sim4c.report.names import title
from sim4c.report.part import Part
from sim4c.report.summary import result_of
from sim4c.report.verdicts import paired_difference, spread

OUR_READING = "our reading of Algorithm 2 (see † at Table 1)"
GAIN_COLUMNS = ["column", "buffer", "base", "difference", "published", "comparable", "diverged", "own_fault", "budget"]


def gains(accuracy: pd.DataFrame, results: pd.DataFrame) -> pd.DataFrame:
    """SiM4C against our own run of its base method, seed by seed."""
    cells, rows = dict(iter(accuracy.groupby(["column", "buffer", "method"], sort=False))), []
    for (column, buffer, method), cell in cells.items():
        base = method.removesuffix("+sim4c")
        if base != method and (baseline := cells.get((column, buffer, base))) is not None:
            published = result_of(results, cell)["published"] - result_of(results, baseline)["published"]
            both = pd.concat([cell, baseline])
            state = both["comparable"].all(), both["diverged"].any(), cell["diverged"].any(), budget(cell)
            rows.append([column, buffer, title(base), paired_difference(cell, baseline), published, *state])
    return pd.DataFrame(rows, columns=GAIN_COLUMNS).sort_values("column", kind="stable")


def gains_table(part: Part, gains: pd.DataFrame) -> None:
    table = [
        {
            "Data": row["column"],
            "Buffer": str(row["buffer"]),
            "Base method": row["base"],
            "Gain and 95% interval": "diverged" if row["diverged"] else str(row["difference"]),
            "Published gain": f"{row['published']:+.2f}" if pd.notna(row["published"]) else "",
            "SiM4C helps": "" if row["diverged"] else row["difference"].verdict,
        }
        for _, row in gains.iterrows()
    ]
    caption = (
        "In points, paired over seeds: both runs start from the same weights and get the same images in the same order."
    )
    part.table("gains", "What SiM4C adds to each base method", caption, table)


def describe(part: Part, accuracy: pd.DataFrame, gains: pd.DataFrame, results: pd.DataFrame) -> None:
    _near_universal_gain(part, gains)
    judged = results[(results["metric"] == "accuracy") & results["published"].notna() & (results["runs"] > 0)]
    is_sim4c = judged["method"].str.endswith("+sim4c")
    for name, cells in (("SiM4C rows", judged[is_sim4c]), ("baselines", judged[~is_sim4c])):
        if len(cells):
            counts = cells["verdict"].value_counts()
            ours = ", ".join(f"{count} {verdict}" for verdict, count in counts.items())
            settings = "published settings" if cells["comparable"].all() else "other settings or data"
            settings = f"{OUR_READING}; otherwise {settings}" if name == "SiM4C rows" else settings
            verdict = counts.index[0] if len(counts) == 1 else "mixed"
            count = f"{len(cells)} cell{'s' * (len(cells) > 1)}"
            part.claim(f"Table 1's {name} reach their figures", count, ours, settings, verdict)
    _own_method(part, accuracy[accuracy["method"] == "derpp+average"], results)


def _near_universal_gain(part: Part, gains: pd.DataFrame) -> None:
    """It holds if every published gain is significant here, and fails if any turns into a significant loss."""
    claim, figure = "SiM4C improves its base method", "35 of 36 cells"
    if gains.empty:
        part.claim(claim, figure, "", "", "not run")
        return
    verdicts = gains["difference"].map(lambda each: each.verdict).mask(gains["diverged"], "diverged")
    verdicts = verdicts.mask(gains["own_fault"], "does not hold")
    better = (gains["difference"].map(lambda each: each.mean > 0) & ~gains["diverged"]).sum()
    ours = (
        f"{better} of {len(gains)} cells; {(verdicts == 'holds').sum()} significantly better, "
        f"{(verdicts == 'does not hold').sum()} significantly worse"
    ) + f"; {gains['diverged'].sum()} with a diverged run" * bool(gains["diverged"].any())
    claimed = set(verdicts[~(gains["published"] < 0)])
    verdict = "does not hold" if "does not hold" in claimed else "holds" if claimed == {"holds"} else "unclear"
    scope = " for the cells run" if gains["comparable"].all() else " at this budget"
    part.claim(claim, figure, ours, f"{OUR_READING}; {' or '.join(gains['budget'].unique())}", verdict + scope)


def _own_method(part: Part, rows: pd.DataFrame, results: pd.DataFrame) -> None:
    published = results[results["metric"] == "accuracy"].dropna(subset="published")
    for (dataset, setting), cell in rows.groupby(["dataset", "setting"]):
        rivals = published[(published["dataset"] == dataset) & (published["setting"] == setting)]
        if len(rivals) and not cell["diverged"].any():
            best = rivals.loc[rivals["published"].idxmax()]
            verdict = paired_difference(cell, cell.assign(value=best["published"])).verdict
            verdict = verdict if cell["comparable"].all() else "not comparable"
            claim = f"Ours: averaged DER++ beats the best published figure on {title(dataset)}, {setting}"
            figure = f"{best['published']:.2f} ({title(best['method'])})"
            part.claim(claim, figure, spread(cell, 2), budget(cell), verdict)
