"""The training, validation and test classes of each data set."""

import numpy as np
import torch
from numpy.typing import NDArray

from sim4c.data.class_split import class_parts
from sim4c.data.imageset import TEST, TRAIN, VALIDATION, ImageSet
from sim4c.few_shot.episodes import Pool

PART_NAMES = {TRAIN: "training", VALIDATION: "validation", TEST: "test"}
VALIDATION_ALPHABETS = ("Armenian", "Bengali", "Early_Aramaic", "Hebrew", "Mkhedruli_(Georgian)")
FIRST_TEST_CHARACTER = "Gurmukhi/character42"


def vinyals_parts(data: ImageSet) -> NDArray[np.uint8]:
    """Omniglot's 1028 / 172 / 423 split. The test classes are the last 423 of the evaluation archive, by name."""
    names, parts = np.array(data.classes), np.full(len(data.classes), TRAIN, np.uint8)
    parts[np.isin([name.partition("/")[0] for name in data.classes], VALIDATION_ALPHABETS)] = VALIDATION
    parts[(class_parts(data) == TEST) & (names >= FIRST_TEST_CHARACTER)] = TEST
    return parts


def load_pool(data: ImageSet, split: str, part: int, views: int, device: torch.device) -> Pool:
    chosen = (vinyals_parts(data) if split == "vinyals" else class_parts(data))[data.labels] == part
    images, labels = torch.from_numpy(data.images[chosen]), torch.from_numpy(data.labels[chosen])
    return Pool(PART_NAMES[part], images.to(device), labels, views)
