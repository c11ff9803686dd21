"""Put the studies' parts into `reports/<preset>/`, leaving other studies' parts as they are."""

import argparse
import base64
import csv
import io
import re
import sys
from pathlib import Path
from typing import Any

import jinja2
from filelock import FileLock

from sim4c.plan.files import read_json, write_bytes, write_json
from sim4c.plan.store import WORK
from sim4c.report.names import STUDIES
from sim4c.report.tracking import mirror_or_warn


def publish(report: Path, folders: list[Path]) -> None:
    for folder in folders:
        _replace_part(report, folder)
    parts = [read_json(file) for study in STUDIES if (file := report / "parts" / f"{study}.json").exists()]
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("sim4c.report"),
        autoescape=jinja2.select_autoescape(["html"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters["embedded"] = lambda file: base64.b64encode((report / file).read_bytes()).decode()
    templates.filters["text"] = _markdown_text
    for name in ("index.html", "README.md"):
        write_bytes(report / name, templates.get_template(name).render(preset=report.name, parts=parts).encode())


def _markdown_text(text: str) -> str:
    return re.sub(r"([\\`*|<>\[\]&]|(?<!\w)_)", r"\\\1", " ".join(text.split()))


def _files(part: dict[str, Any]) -> set[str]:
    return {file for block in part["blocks"] for file in block["files"]}


def _replace_part(report: Path, folder: Path) -> None:
    part = read_json(folder / "part.json")
    study, files = part["study"], _files(part)
    stored = report / "parts" / f"{study}.json"
    for file in _files(read_json(stored)) - files if stored.exists() else ():
        (report / file).unlink(missing_ok=True)
    for file in files:
        write_bytes(report / file, (folder / file).read_bytes())
    for name in ("results.csv", "runs.csv"):
        header, *rows = _read_csv(folder / name)
        others = [row for row in _read_csv(report / name)[1:] if row[0] != study] if (report / name).exists() else []
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows([header, *sorted(others + rows, key=lambda row: row[0])])
        write_bytes(report / name, text.getvalue().encode())
    write_json(stored, part)


def _read_csv(file: Path) -> list[list[str]]:
    with file.open(encoding="utf-8", newline="") as lines:
        return list(filter(None, csv.reader(lines)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--track", action="store_true", help="then mirror the jobs and the figures to MLflow")
    parser.add_argument("report", type=Path)
    parser.add_argument("parts", type=Path, nargs="+")
    arguments = parser.parse_args()
    part_folders = [file.parent for file in arguments.parts]
    try:
        # Two workflows may finish different studies of one preset together.
        with FileLock(WORK / "publish.lock"):
            publish(arguments.report, part_folders)
    except OSError as error:
        sys.exit(f"sim4c: {error}")
    if arguments.track:
        mirror_or_warn(part_folders, running=False)
    print(f"Report: {(arguments.report / 'index.html').resolve()}")
