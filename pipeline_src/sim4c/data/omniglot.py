"""Omniglot (Lake, Salakhutdinov and Tenenbaum 2015): dark ink on white, 20 drawings a character."""

from pathlib import Path

import numpy as np

from sim4c.data.archives import decode_images, read_files
from sim4c.data.imageset import TEST, TRAIN, ImageSet
from sim4c.plan.errors import UserError

DRAWINGS = {"background": 964 * 20, "evaluation": 659 * 20}


def read(folder: Path) -> ImageSet:
    files = read_files(folder, r"images_(background|evaluation)/([^/]+)/(character\d+)/(\d+_\d+)\.png")
    for archive, expected in DRAWINGS.items():
        if (found := sum(key[0] == archive for key in files)) != expected:
            raise UserError(
                f"{folder} has {found} of the {expected} drawings of images_{archive}: "
                f"put a complete images_{archive}.zip there"
            )
    names = [f"{alphabet}/{character}" for _, alphabet, character, _ in files]
    labels = {name: label for label, name in enumerate(dict.fromkeys(names))}
    return ImageSet(
        images=decode_images(list(files.values()), "L", 105),
        labels=np.array([labels[name] for name in names], np.int64),
        parts=np.array([TRAIN if key[0] == "background" else TEST for key in files], np.uint8),
        classes=list(labels),
    )
