"""Build one study's part of the report: `python -m sim4c.report.build FOLDER`, which holds its manifest."""

import sys
from pathlib import Path

import matplotlib
import pandas as pd

from sim4c.plan.errors import UserError
from sim4c.plan.files import read_json, write_json
from sim4c.plan.spreadsheet import as_cell
from sim4c.report import few_shot, meta_continual, replay
from sim4c.report.names import title
from sim4c.report.own_methods import own_methods_table
from sim4c.report.part import Part
from sim4c.report.records import load_records, provenance
from sim4c.report.summary import RESULT_COLUMNS, RUN_COLUMNS, distinct_runs, summarise
from sim4c.report.verdicts import RULE

STUDIES = {"meta_continual": meta_continual, "replay": replay, "few_shot": few_shot}
PART_FORMAT = 1


def _write_csv(file: Path, table: pd.DataFrame) -> None:
    names = {column: table[column].map(as_cell) for column in ("dataset", "method")}
    table.assign(**names).round(3).to_csv(file, index=False)


def build(folder: Path) -> None:
    matplotlib.use("agg")
    manifest = read_json(folder / "manifest.json")
    study, part = STUDIES[manifest["study"]], Part(manifest["study"], folder)
    records = load_records(manifest, study.measurements)
    results = summarise(records)
    own_methods_table(part, records)
    study.describe(part, records, results, manifest["about"])
    _write_csv(folder / "results.csv", results[RESULT_COLUMNS])
    _write_csv(folder / "runs.csv", distinct_runs(records)[RUN_COLUMNS])
    content = {
        "format": PART_FORMAT,
        "study": part.study,
        "title": title(part.study),
        "stand_ins": sorted(set(records[records["caveat"] == "stand-in data"]["dataset"])),
        "rule": RULE,
        "sources": sorted({source.partition(",")[0] for source in results["source"].dropna()}),
        "provenance": provenance(manifest),
    }
    write_json(
        folder / "part.json", content | {"headline": part.headline, "claims": part.claims, "blocks": part.blocks}
    )


if __name__ == "__main__":
    try:
        build(Path(sys.argv[1]))
    except (UserError, OSError) as error:
        sys.exit(f"sim4c: {error}")
