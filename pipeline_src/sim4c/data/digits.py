"""An embedded stand-in for MNIST: the 1,797 handwritten digits that scikit-learn ships (Alpaydin and Kaynak)."""

import numpy as np
from sklearn.datasets import load_digits

from sim4c.data.imageset import TEST, TRAIN, ImageSet


def read() -> ImageSet:
    digits = load_digits()
    return ImageSet(
        images=np.round(digits.images[:, None] * 255 / 16).astype(np.uint8),
        labels=digits.target.astype(np.int64),
        parts=np.where(np.random.default_rng(0).random(len(digits.target)) < 0.2, TEST, TRAIN).astype(np.uint8),
        classes=[str(digit) for digit in range(10)],
        caveat="stand-in data",
    )
