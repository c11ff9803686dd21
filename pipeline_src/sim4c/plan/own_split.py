"""Splitting a user's images into training, validation and test parts, by class or by image."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from typing import Literal, TypeVar

from sim4c.plan.errors import UserError
from sim4c.plan.image_folders import Picture

By = Literal["class", "image"]
Classes = dict[str, list[Picture]]
Item = TypeVar("Item")
TEST_SHARE = 0.2
VALIDATION_SHARE = {"class": 0.25, "image": 0.1}
"""Of what is left for training."""


def _shuffled(items: Sequence[Item], *seed: object) -> list[Item]:
    """By a hash, so that no library's version changes the split."""
    return [
        items[i] for i in sorted(range(len(items)), key=lambda i: hashlib.sha256(ascii((*seed, i)).encode()).digest())
    ]


def _complete(parts: list[str], by: By) -> list[str]:
    """Take each part that is missing from the first of the training items."""
    if "test" not in parts:
        parts = ["test" if part == "validation" else part for part in parts]
    for missing, share in (("test", TEST_SHARE), ("validation", VALIDATION_SHARE[by])):
        if missing not in parts:
            trained = [index for index, part in enumerate(parts) if part == "train"]
            moved = set(trained[: max(1, round(share * len(trained)))])
            parts = [missing if index in moved else part for index, part in enumerate(parts)]
    return parts


def split(pictures: list[Picture], by: By, seed: int, name: str) -> Classes:
    """Each class's images, in a seeded order. The folder's own split is kept if it is of the kind that is needed."""
    found: Classes = defaultdict(list)
    for picture in pictures:
        found[picture.label].append(picture)
    classes = {label: _shuffled(found[label], seed, label) for label in sorted(found)}
    parts = {label: {picture.part for picture in images} for label, images in classes.items()}
    whole = [label for label in classes if len(parts[label]) == 1]
    if 0 < len(whole) < len(classes):
        raise UserError(
            f"{name}: class {whole[0]!r} is only in {min(parts[whole[0]])}, while other classes are in several parts: "
            "put every class in one part, or every class in each"
        )
    if by == "class":
        labels = _shuffled(list(classes), seed)
        given = [min(parts[label]) or "train" if whole else "train" for label in labels]
        chosen = dict(zip(labels, _complete(given, by), strict=True))
        if "train" not in chosen.values():
            raise UserError(f"{name} has too few classes to set some aside for validation and testing")
        return {label: [each._replace(part=chosen[label]) for each in images] for label, images in classes.items()}
    for label, images in classes.items():
        given = _complete(["train" if whole else picture.part for picture in images], by)
        if "train" not in given:
            raise UserError(f"{name}: class {label!r} needs an image each for training, validation and testing")
        classes[label] = [picture._replace(part=part) for picture, part in zip(images, given, strict=True)]
    return classes


def class_count(classes: Classes, part: str) -> int:
    return sum(images[0].part == part for images in classes.values())


def fewest_images(classes: Classes) -> int:
    return min(map(len, classes.values()))
