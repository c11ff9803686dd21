"""Tiny-ImageNet (Stanford CS231n) in its official layout. Its validation images serve as the test set."""

from pathlib import Path

import numpy as np

from sim4c.data.archives import decode_images, read_files
from sim4c.data.imageset import TEST, TRAIN, ImageSet
from sim4c.plan.errors import UserError

CLASSES, FULL_SIZE = 200, 110_000


def read(folder: Path) -> ImageSet:
    files = read_files(folder, r"(train|val)/(?:[^/]+/){0,2}(n\d+_\d+\.jpeg|val_\d+\.jpeg|val_annotations\.txt)")
    fix = "put a complete tiny-imagenet-200.zip there"
    if not (annotations := files.pop(("val", "val_annotations.txt"), None)):
        raise UserError(f"{folder} lacks val/val_annotations.txt: {fix}")
    rows = [line.split() for line in annotations.content.decode("utf-8-sig").splitlines()]
    val_classes = {row[0]: row[1] for row in rows if len(row) > 1}
    names = [name.partition("_")[0] if split == "train" else val_classes.get(name) for split, name in files]
    trained = sorted({name.partition("_")[0] for split, name in files if split == "train"})
    tested = {name for name, (split, _) in zip(names, files, strict=True) if split == "val"}
    if len(trained) != CLASSES or tested != set(trained):
        raise UserError(f"{folder} lacks training images, validation images or labels for some classes: {fix}")
    labels = {name: label for label, name in enumerate(trained)}
    return ImageSet(
        images=decode_images(list(files.values()), "RGB", 64),
        labels=np.array([labels[str(name)] for name in names], np.int64),
        parts=np.array([TRAIN if split == "train" else TEST for split, _ in files], np.uint8),
        classes=trained,
        caveat="" if len(files) == FULL_SIZE else f"subset of {len(files)} images",
    )
