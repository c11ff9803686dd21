"""An embedded stand-in for Omniglot: letters of many scripts from DejaVu Sans, distorted as if drawn by hand."""

import unicodedata
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.ft2font import FT2Font
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from sim4c.data.imageset import TEST, TRAIN, ImageSet

SCRIPTS = {
    TRAIN: ("ARABIC", "CANADIAN", "CYRILLIC", "GREEK", "HEBREW", "LATIN", "NKO"),
    TEST: ("ARMENIAN", "GEORGIAN", "LAO", "TIFINAGH"),
}
LETTERS_PER_SCRIPT = 40
DRAWINGS = 20
SIZE = 56
LOOK_ALIKE = 0.93
"""Letters whose blurred shapes have a larger cosine count as one."""


def read() -> ImageSet:
    letters = _distinct_letters()
    random = np.random.default_rng(0)
    drawings = [_distort(ink, random) for _, _, ink in letters for _ in range(DRAWINGS)]
    return ImageSet(
        images=np.stack(drawings)[:, None],
        labels=np.arange(len(letters), dtype=np.int64).repeat(DRAWINGS),
        parts=np.array([part for part, _, _ in letters], np.uint8).repeat(DRAWINGS),
        classes=[name for _, name, _ in letters],
        caveat="stand-in data",
    )


def _distinct_letters() -> list[tuple[int, str, NDArray[np.float64]]]:
    path = str(Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"))
    font = ImageFont.truetype(path, 2 * SIZE, layout_engine=ImageFont.Layout.BASIC)
    characters = [chr(code) for code in sorted(FT2Font(path).get_charmap())]
    plain = [c for c in characters if unicodedata.category(c) in ("Ll", "Lo") and not unicodedata.decomposition(c)]
    letters: list[tuple[int, str, NDArray[np.float64]]] = []
    shapes = np.empty((0, SIZE * SIZE))
    for part, scripts in SCRIPTS.items():
        for script in scripts:
            limit = len(letters) + LETTERS_PER_SCRIPT
            for character in (c for c in plain if unicodedata.name(c).startswith(script)):
                ink = _render(character, font)
                shape = ndimage.gaussian_filter(ink, 2).ravel()
                shape /= np.linalg.norm(shape)
                if not (shapes @ shape > LOOK_ALIKE).any():
                    letters.append((part, f"{script.title()}/U+{ord(character):04X}", ink))
                    shapes = np.vstack([shapes, shape])
                if len(letters) == limit:
                    break
    return letters


def _render(character: str, font: ImageFont.FreeTypeFont) -> NDArray[np.float64]:
    page = Image.new("L", (8 * SIZE, 8 * SIZE))
    ImageDraw.Draw(page).text((4 * SIZE, 4 * SIZE), character, 255, font, anchor="mm")
    left, top, right, bottom = page.getbbox() or (0, 0, 1, 1)
    x, y, half = (left + right) / 2, (top + bottom) / 2, 0.8 * max(right - left, bottom - top)
    box = (x - half, y - half, x + half, y + half)
    return np.asarray(page.resize((SIZE, SIZE), Image.Resampling.BILINEAR, box)) / 255


def _distort(ink: NDArray[np.float64], random: np.random.Generator) -> NDArray[np.uint8]:
    """A random slant, size and position, a smooth wobble and a pen width."""
    grid = np.indices(ink.shape) - SIZE / 2
    slanted = np.tensordot(np.eye(2) + random.normal(0, 0.1, (2, 2)), grid, 1)
    bumps = np.exp(-((np.linspace(0, 4, SIZE)[:, None] - np.arange(5)) ** 2))
    wobble = bumps @ random.normal(0, 1.8, (2, 5, 5)) @ bumps.T
    moved = ndimage.map_coordinates(ink, slanted + wobble + random.normal(SIZE / 2, 1.5, (2, 1, 1)), order=1)
    return np.where(moved > random.uniform(0.3, 0.8) * ink.max(), np.uint8(0), np.uint8(255))
