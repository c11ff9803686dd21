"""MNIST (LeCun, Cortes and Burges), from its four IDX files, compressed or not."""

import gzip
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sim4c.data.archives import ARCHIVE_ERRORS, File, read_files
from sim4c.data.imageset import TEST, TRAIN, ImageSet
from sim4c.plan.errors import UserError

COUNTS = {"train": 60_000, "t10k": 10_000}
HEADER_AND_ITEM_BYTES = {"images": (16, 28 * 28), "labels": (8, 1)}


def read(folder: Path) -> ImageSet:
    files = read_files(folder, r"(train|t10k)-(images|labels)[-.]idx\d-ubyte(?:\.gz)?")

    def both_splits(kind: str) -> NDArray[np.uint8]:
        for split in COUNTS:
            if (split, kind) not in files:
                name = f"{split}-{kind}-idx{3 if kind == 'images' else 1}-ubyte.gz"
                raise UserError(f"{folder} lacks {name}: put it there")
        return np.concatenate([_items(files[split, kind], kind, count) for split, count in COUNTS.items()])

    return ImageSet(
        images=both_splits("images").reshape(-1, 1, 28, 28),
        labels=both_splits("labels").astype(np.int64),
        parts=np.repeat(np.array([TRAIN, TEST], np.uint8), list(COUNTS.values())),
        classes=[str(digit) for digit in range(10)],
    )


def _items(file: File, kind: str, count: int) -> NDArray[np.uint8]:
    header, item = HEADER_AND_ITEM_BYTES[kind]
    try:
        content = gzip.decompress(file.content) if file.name.lower().endswith(".gz") else file.content
        return np.frombuffer(content, np.uint8, count * item, header)
    except (*ARCHIVE_ERRORS, ValueError) as error:
        raise UserError(f"{file.name} is truncated or damaged: get a fresh copy") from error
