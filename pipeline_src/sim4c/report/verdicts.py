"""The rules by which measurements are set against published figures and against each other."""

import math
from dataclasses import dataclass

import pandas as pd
from scipy.special import stdtrit

SMALLEST_TOLERANCE = 1.5
RULE = (
    "A figure is reproduced when it is within 2 × √(published SD² + our SD² / our runs) of the published mean, or "
    "within 1.5 points (or half the published error, if that is less), and is otherwise above or below. With other "
    "settings or other data it is not comparable. "
    "A comparison holds when the 95% interval of its paired difference over seeds lies above zero, does not hold when "
    "it lies below, and is otherwise unclear. Spreads are standard deviations over seeds."
)


def figure_verdict(mean: float, std: float, runs: int, published: float, published_std: float) -> str:
    """A spread that is unknown counts as zero."""
    ours, theirs = (0.0 if math.isnan(spread) else spread for spread in (std, published_std))
    least = min(SMALLEST_TOLERANCE, (100 - published) / 2)
    if abs(mean - published) <= max(least, 2 * math.sqrt(theirs**2 + ours**2 / runs)):
        return "reproduced"
    return "above" if mean > published else "below"


@dataclass(frozen=True)
class Difference:
    mean: float
    half_width: float
    """Of the 95% interval. Not a number with fewer than two pairs."""
    pairs: int

    @property
    def verdict(self) -> str:
        if self.mean - self.half_width > 0:
            return "holds"
        return "does not hold" if self.mean + self.half_width < 0 else "unclear"

    def __str__(self) -> str:
        if self.pairs < 2:
            return f"{self.mean:+.2f} (1 seed)" if self.pairs else ""
        return f"{self.mean:+.2f} [{self.mean - self.half_width:+.2f}, {self.mean + self.half_width:+.2f}]"


def paired_difference(rows: pd.DataFrame, baseline: pd.DataFrame) -> Difference:
    """Over the seeds that both finished, by Student's t."""
    ours, theirs = (each.drop_duplicates("seed").set_index("seed")["value"] for each in (rows, baseline))
    gains = (ours - theirs).dropna()
    half_width = stdtrit(len(gains) - 1, 0.975) * gains.sem() if len(gains) > 1 else math.nan
    return Difference(gains.mean(), half_width, len(gains))


def spread(rows: pd.DataFrame, digits: int = 1) -> str:
    """Mean ± SD over seeds."""
    if rows.empty:
        return ""
    if rows["diverged"].any():
        return "diverged"
    values = rows["value"].dropna()
    if values.empty:
        return ""
    return f"{values.mean():.{digits}f}" + (f" ± {values.std():.{digits}f}" if len(values) > 1 else "")
