"""Knowing a folder of data by its files' contents."""

import hashlib
import os
from pathlib import Path

from sim4c.plan.files import read_json, write_json
from sim4c.plan.jobs import digest
from sim4c.plan.store import WORK


def all_files(folder: Path) -> list[Path]:
    return sorted(
        Path(parent, name)
        for parent, _, names in os.walk(folder, followlinks=True)
        for name in names
        if not name.startswith(".")
    )


def fingerprint(folder: Path, files: list[Path]) -> str:
    """A digest of the files' contents, which is taken again only when a size or a time has changed."""
    stamps = [
        (str(file), stat.st_size, stat.st_mtime_ns) for file, stat in zip(files, map(os.stat, files), strict=True)
    ]
    known = WORK / "fingerprints" / f"{digest(stamps)}.json"
    if not known.exists():
        write_json(known, digest([(file.relative_to(folder).as_posix(), _sha256(file)) for file in files]))
    return read_json(known)


def _sha256(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
