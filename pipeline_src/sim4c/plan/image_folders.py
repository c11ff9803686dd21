"""Finding the images in a user's folders, and their classes, without decoding any."""

import os
import sys
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, NoReturn

from sim4c.plan.errors import UserError
from sim4c.plan.image_formats import FORMATS

MAX_IMAGES, MAX_CLASSES = 1_000_000, 100_000
# Some of these cannot be read. They are listed so that they are named, and not passed over.
IMAGE_SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".avif", ".jp2"),
    *(".pbm", ".pgm", ".ppm", ".heic", ".heif", ".jxl", ".svg", ".dng", ".tga", ".psd", ".pcx"),
}
STRAY = {"__macosx", "__pycache__", "@eadir", "$recycle.bin", "system volume information"}
SPLITS = {"train": "train", "training": "train", "test": "test", "testing": "test"}
SPLITS |= dict.fromkeys(("val", "valid", "validation"), "validation")


class Picture(NamedTuple):
    path: Path
    label: str
    part: str
    """`train`, `validation` or `test`, or empty where the folder has no split."""


def as_text(name: str | Path) -> str:
    """macOS spells accents apart from their letters, and old archives leave bytes that are no text."""
    return unicodedata.normalize("NFC", os.fsencode(name).decode(errors="backslashreplace"))


def _is_stray(name: str) -> bool:
    return name.startswith(".") or name.lower() in STRAY


def _is_image(file: Path) -> bool:
    if file.suffix.lower() in IMAGE_SUFFIXES:
        return True
    from PIL import Image, UnidentifiedImageError  # Planning seldom needs it.

    if not file.is_file():
        return False
    try:
        with Image.open(file, formats=FORMATS):
            return True
    except Image.DecompressionBombError:
        return True
    except (UnidentifiedImageError, ValueError):
        return False


def _fail(error: OSError) -> NoReturn:
    raise UserError(f"{as_text(error.filename)} cannot be listed: {error.strerror}")


def _walk(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder, onerror=_fail, followlinks=True):
        here = Path(parent).resolve()
        # A link back to a folder above would never end.
        folders[:] = [name for name in folders if not (_is_stray(name) or here.is_relative_to((here / name).resolve()))]
        yield from (Path(parent, name) for name in names if not _is_stray(name))


def image_files(folder: Path) -> list[Path]:
    """At any depth, in an order that neither the file system, letter case nor format changes."""
    files = []
    for file in filter(_is_image, _walk(folder)):
        files.append(file)
        if len(files) > MAX_IMAGES:
            raise UserError(f"{folder} holds more than the limit of {MAX_IMAGES} images")
    if not files:
        raise UserError(f"{folder} holds no images")
    return sorted(files, key=lambda file: (as_text(os.path.splitext(file)[0]).casefold(), str(file)))


def labelled_pictures(folder: Path) -> list[Picture]:
    """From `<class>/...` or `{train,val,test}/<class>/...`."""
    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder")
    for hidden in folder.glob(".*/"):
        if hidden.name != ".ipynb_checkpoints" and any(
            each.suffix.lower() in IMAGE_SUFFIXES for each in hidden.glob("[!.]*")
        ):
            print(f"sim4c: {as_text(hidden)} is hidden, and so no class: rename it if it is one", file=sys.stderr)
    places = {file: file.parts[len(folder.parts) :] for file in image_files(folder)}
    tops = {SPLITS.get(place[0].lower()) for place in places.values() if len(place) > 1}
    is_split = "train" in tops and None not in tops and any(len(place) > 2 for place in places.values())
    pictures = []
    for file, place in places.items():
        if len(place) < 2 + is_split:
            raise UserError(f"{as_text(file)} is in no class: each class is a sub-folder of {as_text(file.parent)}")
        pictures.append(Picture(file, as_text(place[is_split]), SPLITS[place[0].lower()] if is_split else ""))
    if len({picture.label for picture in pictures}) > MAX_CLASSES:
        raise UserError(f"{folder} holds more than the limit of {MAX_CLASSES} classes")
    return pictures
