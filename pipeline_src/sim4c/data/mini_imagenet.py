"""Mini-ImageNet (Vinyals et al. 2016) with the class split of Ravi and Larochelle 2017, from any of its three forms."""

import csv
import io
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sim4c.data.archives import File, read_files
from sim4c.data.imageset import TEST, TRAIN, VALIDATION, ImageSet
from sim4c.data.pictures import decode_picture
from sim4c.data.plain_pickle import load_plain
from sim4c.plan.errors import UserError

PARTS = {"train": TRAIN, "val": VALIDATION, "validation": VALIDATION, "test": TEST}
SPLITS = "|".join(PARTS)
CLASSES = {TRAIN: 64, VALIDATION: 16, TEST: 20}
SIZE, FULL_SIZE = 84, 60_000

Classes = dict[tuple[int, str], NDArray[np.uint8]]
"""Each class's images, by its part and name."""


def read(folder: Path) -> ImageSet:
    pickles = read_files(folder, rf"mini-imagenet-cache-({SPLITS})\.pkl")
    classes = dict(sorted((_from_pickles(pickles) if pickles else _from_images(folder)).items()))
    if len({name for _, name in classes}) < len(classes):
        raise UserError(
            f"{folder} splits images, not classes, so it would test on training classes: "
            "put Ravi and Larochelle's train.csv, val.csv and test.csv there"
        )
    if (found := [sum(part == each for each, _ in classes) for part in CLASSES]) != list(CLASSES.values()):
        raise UserError(
            f"{folder} has {' / '.join(map(str, found))} of Mini-ImageNet's 64 / 16 / 20 training, validation and "
            "test classes: put the three mini-imagenet-cache-*.pkl files there"
        )
    sizes = [len(images) for images in classes.values()]
    return ImageSet(
        images=np.concatenate(list(classes.values())),
        labels=np.arange(len(classes), dtype=np.int64).repeat(sizes),
        parts=np.array([part for part, _ in classes], np.uint8).repeat(sizes),
        classes=[name for _, name in classes],
        caveat="" if sum(sizes) == FULL_SIZE else f"subset of {sum(sizes)} images",
    )


def _from_pickles(files: dict[tuple[str, ...], File]) -> Classes:
    classes = {}
    for (split,), file in files.items():
        content = load_plain(file)
        try:
            images = content["image_data"].reshape(-1, SIZE, SIZE, 3).astype(np.uint8, casting="safe", copy=False)
            for name, rows in content["class_dict"].items():
                classes[PARTS[split.lower()], name] = images[rows].transpose(0, 3, 1, 2)
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise UserError(f"{file.name} does not hold Mini-ImageNet's image_data and class_dict") from error
    return classes


def _from_images(folder: Path) -> Classes:
    """The split lists, where there are any, overrule the folders."""
    lists = read_files(folder, rf"({SPLITS})\.csv")
    listed = {name: (PARTS[split.lower()], label) for (split,), file in lists.items() for name, label in _rows(file)}
    by_label = {label: (part, label) for part, label in listed.values()}
    found: dict[tuple[int, str], dict[str, File]] = {}
    pattern = rf"((?:{SPLITS})/|)(n\d{{8}}|images)/([^/]+\.(?:jpe?g|png))"
    for (split, parent, name), file in read_files(folder, pattern).items():
        by_folder = (PARTS[split[:-1].lower()], parent) if split and not lists else None
        if place := listed.get(name) or by_label.get(parent) or by_folder:
            found.setdefault(place, {})[name] = file
    return {place: _decode(file for _, file in sorted(files.items())) for place, files in found.items()}


def _rows(file: File) -> Iterator[tuple[str, str]]:
    for row in csv.DictReader(io.StringIO(file.content.decode("utf-8-sig", "replace"), newline="")):
        if not {"filename", "label"} <= row.keys():
            raise UserError(f"{file.name} should start with the line `filename,label`: get a fresh copy")
        if row["filename"]:
            yield row["filename"], row["label"]


def _decode(files: Iterable[File]) -> NDArray[np.uint8]:
    return np.stack([decode_picture(io.BytesIO(file.content), file.name, "RGB", SIZE) for file in files])
