"""Bringing images to a network's input size."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

FILTERS = {"lanczos": Image.Resampling.LANCZOS, "bilinear": Image.Resampling.BILINEAR, "ink": Image.Resampling.LANCZOS}
TYPICAL_RADIUS = 0.25
"""Root mean square distance of ink from its centre, as a share of the page's width."""
MARGIN = 1.9


def resize(images: NDArray[np.uint8], size: int, how: str) -> NDArray[np.uint8]:
    """`ink` first crops each image around its own ink; the others take the whole page."""
    resized = np.empty((*images.shape[:2], size, size), np.uint8)
    for image, target in zip(images, resized, strict=True):
        box = _ink_box(image) if how == "ink" else None
        for plane, target_plane in zip(image, target, strict=True):
            # Inverted, because a crop that leaves the page is filled with zeros.
            ink = Image.fromarray(~plane).crop(box)
            target_plane[:] = ~np.asarray(ink.resize((size, size), FILTERS[how]))
    return resized


def _ink_box(image: NDArray[np.uint8]) -> tuple[int, int, int, int] | None:
    """Centred on the ink, and scaled halfway to a standard size: size still says something about a character."""
    ink = ~image
    if not ink.any():
        return None
    centre, variance = [], 0.0
    for profile in (ink.sum((0, 1), np.uint32), ink.sum((0, 2), np.uint32)):
        share, position = profile / profile.sum(), np.arange(len(profile)) + 0.5
        centre.append(share @ position)
        variance += share @ (position - centre[-1]) ** 2
    half = MARGIN * np.sqrt(max(np.sqrt(variance), 1) * TYPICAL_RADIUS * image.shape[-1])
    x, y = centre
    return round(x - half), round(y - half), round(x + half), round(y + half)
