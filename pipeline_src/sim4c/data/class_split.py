"""Which classes are for training, validation and testing, in a data set that is split by class."""

import numpy as np
from numpy.typing import NDArray

from sim4c.data.imageset import TRAIN, VALIDATION, ImageSet

VALIDATION_STRIDE = 4


def class_parts(data: ImageSet) -> NDArray[np.uint8]:
    """Each class's part. Where the data names no validation classes, they are every fourth training alphabet."""
    parts = data.parts[np.unique(data.labels, return_index=True)[1]]
    if VALIDATION not in parts:
        alphabets, trained = np.array([name.partition("/")[0] for name in data.classes]), parts == TRAIN
        parts[trained & np.isin(alphabets, np.unique(alphabets[trained])[1::VALIDATION_STRIDE])] = VALIDATION
    return parts
