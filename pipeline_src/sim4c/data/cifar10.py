"""CIFAR-10 (Krizhevsky 2009), from the official batches or from `{train,test}/<class>/` folders."""

from pathlib import Path

import numpy as np

from sim4c.data.archives import decode_images, read_files
from sim4c.data.imageset import TEST, TRAIN, ImageSet
from sim4c.data.plain_pickle import load_plain
from sim4c.plan.errors import UserError

CLASSES = ["airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck"]
BATCHES = [*(f"data_batch_{number}" for number in range(1, 6)), "test_batch"]
COUNTS = {TRAIN: 50_000, TEST: 10_000}


def read(folder: Path) -> ImageSet:
    if batches := read_files(folder, f"({'|'.join(BATCHES)})"):
        if missing := [name for name in BATCHES if (name,) not in batches]:
            raise UserError(f"{folder} lacks {missing[0]}: put a complete cifar-10-python.tar.gz there")
        contents = [load_plain(batches[name,]) for name in BATCHES]
        images = np.concatenate([batch["data"] for batch in contents]).reshape(-1, 3, 32, 32)
        labels = [label for batch in contents for label in batch["labels"]]
        parts = [TRAIN] * (len(labels) - len(contents[-1]["labels"])) + [TEST] * len(contents[-1]["labels"])
        caveat = ""
    else:
        files = read_files(folder, rf"(train|test)/({'|'.join(CLASSES)})/([^/]+)\.(png|jpe?g)")
        images = decode_images(list(files.values()), "RGB", 32)
        labels = [CLASSES.index(name.lower()) for _, name, _, _ in files]
        parts = [TRAIN if split.lower() == "train" else TEST for split, *_ in files]
        caveat = "" if all(key[-1].lower() == "png" for key in files) else "JPEG copy"
    if {part: parts.count(part) for part in COUNTS} != COUNTS:
        raise UserError(f"{folder} has {len(parts)} of CIFAR-10's 60000 images: put cifar-10-python.tar.gz there")
    return ImageSet(images, np.array(labels, np.int64), np.array(parts, np.uint8), CLASSES, caveat)
