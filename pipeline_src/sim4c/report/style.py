"""One look for all figures. Colours are safe for colour-blind readers, and a method keeps its own."""

from collections.abc import Iterable

import matplotlib.pyplot as plt
import seaborn as sns
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sim4c.report.names import METHODS

# Reordered so that neighbours, which are often compared, differ most.
COLOURS = [sns.color_palette("colorblind")[index] for index in (0, 1, 2, 4, 3, 7, 5, 9, 6, 8)]
# Without the second, a name with dollar signs would be read as mathematics.
SETTINGS = {"pdf.fonttype": 42, "text.parse_math": False}
MARKERS = "osD^vPX<>ph*"


def panels(count: int, height: float = 3.6, width: float = 10, share_y: bool = False) -> tuple[Figure, list[Axes]]:
    sns.set_theme(context="paper", style="whitegrid", palette=COLOURS, font_scale=1.15, rc=SETTINGS)
    figure, axes = plt.subplots(1, count, figsize=(width, height), layout="constrained", squeeze=False, sharey=share_y)
    return figure, list(axes[0])


def _place(name: str, others: list[str]) -> int:
    return list(dict.fromkeys([*METHODS.values(), *others])).index(name)


def palette(names: Iterable[str]) -> dict[str, tuple[float, float, float]]:
    names = list(names)
    return {name: COLOURS[_place(name, names) % len(COLOURS)] for name in names}


def markers(names: Iterable[str]) -> dict[str, str]:
    names = list(names)
    return {name: MARKERS[_place(name, names) % len(MARKERS)] for name in names}


def shared_legend(figure: Figure, axes: list[Axes]) -> None:
    entries: dict[str, Artist] = {}
    for axis in axes:
        handles, labels = axis.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
        if legend := axis.get_legend():
            legend.remove()
    figure.legend(entries.values(), entries.keys(), loc="outside right upper", frameon=False)
