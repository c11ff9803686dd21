"""One study's part of the report: its claims, tables and figures, and the files that hold them."""

import re
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.figure import Figure

LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"}
    | {
        "×": r"$\times$",
        "†": r"$\dagger$",
        "[": "{[}",
        "]": "{]}",
        "|": r"\textbar{}",
        "*": "{*}",
        "<": "$<$",
        ">": "$>$",
    }
)


class Part:
    def __init__(self, study: str, folder: Path) -> None:
        self.study, self.folder = study, folder
        self.claims: list[dict[str, str]] = []
        self.blocks: list[dict[str, Any]] = []
        self.headline: dict[str, float] = {}
        """A handful of figures for `dvc metrics` and MLflow."""

    def claim(self, claim: str, published: str, ours: str, budget: str, verdict: str) -> None:
        self.claims.append({"claim": claim, "published": published, "ours": ours, "budget": budget, "verdict": verdict})

    def table(self, name: str, title: str, caption: str, rows: list[dict[str, str]]) -> None:
        """Columns that are empty throughout are left out."""
        if not rows:
            return
        table = pd.DataFrame(rows).fillna("").astype(str)
        table = table.loc[:, (table != "").any()]
        header, cells = list(table.columns), table.to_numpy().tolist()
        file = self._file("tables", name, "tex")
        (self.folder / file).write_text(latex_table(header, cells), "utf-8")
        self.blocks.append({"title": title, "caption": caption, "header": header, "rows": cells, "files": [file]})

    def figure(self, name: str, title: str, caption: str, figure: Figure) -> None:
        png, pdf = self._file("figures", name, "png"), self._file("figures", name, "pdf")
        figure.savefig(self.folder / png, dpi=130)
        figure.savefig(self.folder / pdf, metadata={"CreationDate": None})
        plt.close(figure)
        self.blocks.append({"title": title, "caption": caption, "image": png, "files": [png, pdf]})

    def _file(self, kind: str, name: str, suffix: str) -> str:
        (self.folder / kind).mkdir(exist_ok=True)
        stem = re.sub(r"[^\w-]+", "-", name)
        return f"{kind}/{self.study}-{stem}.{suffix}"


def latex_table(header: list[str], rows: list[list[str]]) -> str:
    head, *body = (" & ".join(cell.translate(LATEX_ESCAPES) for cell in row) + r" \\" for row in [header, *rows])
    start = [rf"\begin{{tabular}}{{{'l' * len(header)}}}", r"\toprule", head, r"\midrule"]
    return "\n".join([*start, *body, r"\bottomrule", r"\end{tabular}", ""])
