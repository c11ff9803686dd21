"""Decode one data set for one input size: `python -m sim4c.data.prepare JOB.json`."""

import pkgutil
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from filelock import FileLock

from sim4c.data.imageset import PREPARED_FILE, ImageSet
from sim4c.plan.attempts import attempt
from sim4c.plan.errors import UserError
from sim4c.plan.files import read_json
from sim4c.plan.store import WORK, publish

DOWNLOADS = WORK / "downloads"


def read_source(source: dict[str, Any]) -> ImageSet:
    """Decode the data from where the planner found it, or download it, and check it against its digest."""
    reader = pkgutil.resolve_name(source["reader"])
    if source["embedded"]:
        return reader()
    place = Path(source["place"]) if source["place"] else _download_all(source)
    images: ImageSet = ImageSet.load(place) if place.is_file() else reader(place, **source["options"])
    if source["digest"] and images.digest() != source["digest"]:
        raise UserError(f"{place} is not the official {source['name']} (its content differs): get a fresh copy")
    return images


def _download_all(source: dict[str, Any]) -> Path:
    from sim4c.data.download import download  # torchvision takes seconds to import

    folder = DOWNLOADS / source["name"]
    with FileLock(f"{folder}.lock"):
        for url, md5 in source["downloads"].items():
            download(url, md5, folder)
    return folder


def prepare(spec: dict[str, Any]) -> None:
    source, settings, folder = spec["source"], spec["settings"], Path(spec["folder"])
    images = read_source(source)
    data = {"name": source["name"], "digest": source["digest"] or images.digest(), "caveat": images.caveat}
    if settings["size"]:
        images = replace(images, images=pkgutil.resolve_name(spec["entry"])(images.images, **settings))
    images.save(folder / PREPARED_FILE)
    publish(folder, [], {"status": "done", "data": data})


if __name__ == "__main__":
    try:
        with attempt(Path(sys.argv[1]).parent):
            prepare(read_json(Path(sys.argv[1])))
    except (UserError, OSError) as error:
        sys.exit(f"sim4c: {error}")
