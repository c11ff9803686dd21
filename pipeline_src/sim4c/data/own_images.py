"""A user's folder of images, with one sub-folder for each class."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sim4c.data.imageset import TEST, TRAIN, VALIDATION, ImageSet
from sim4c.data.pictures import decode_picture, open_picture
from sim4c.data.resize import resize
from sim4c.plan.errors import UserError
from sim4c.plan.image_folders import as_text, labelled_pictures
from sim4c.plan.own_split import By, fewest_images, split

PARTS = {"train": TRAIN, "validation": VALIDATION, "test": TEST}
PAGE = 105
"""Omniglot's size. Every image passes through it, so that it is resized as Omniglot's are."""


def load_picture(path: Path, channels: int, size: int, how: str) -> NDArray[np.uint8]:
    try:
        with path.open("rb") as file:
            page = decode_picture(file, as_text(path), "L" if channels == 1 else "RGB", max(PAGE, size))
    except OSError as error:
        raise UserError(f"{as_text(path)} cannot be read: {error.strerror}") from None
    return resize(page[None], size, how)[0]


def check_headers(paths: list[Path]) -> None:
    """Name what is plainly unreadable or too large before any time goes into decoding."""
    for path in paths:
        with path.open("rb") as file:
            open_picture(file, as_text(path))


def read(folder: Path, *, by: By, seed: int, equal: bool, channels: int, size: int, how: str) -> ImageSet:
    """With `equal`, every class gives as many images as the smallest has."""
    classes = split(labelled_pictures(folder), by, seed, str(folder))
    kept = fewest_images(classes) if equal else None
    pictures = [picture for images in classes.values() for picture in images[:kept]]
    check_headers([picture.path for picture in pictures])
    images = np.empty((len(pictures), channels, size, size), np.uint8)
    for row, picture in zip(images, pictures, strict=True):
        row[:] = load_picture(picture.path, channels, size, how)
    return ImageSet(
        images=images,
        labels=np.arange(len(classes), dtype=np.int64).repeat([len(each[:kept]) for each in classes.values()]),
        parts=np.array([PARTS[picture.part] for picture in pictures], np.uint8),
        classes=list(classes),
        caveat="own images" + f", {kept} a class" * equal,
    )
