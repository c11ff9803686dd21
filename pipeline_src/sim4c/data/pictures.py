"""Decoding images as people save them: any size, mode and orientation."""

import struct
import warnings
from typing import IO

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from sim4c.plan.errors import UserError
from sim4c.plan.image_formats import FORMATS

MAX_PIXELS = 250_000_000
TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
DECODING_ERRORS = (OSError, SyntaxError, ValueError, EOFError, struct.error)

# Pillow's own limit is below what phones take today.
Image.MAX_IMAGE_PIXELS = None


def open_picture(file: IO[bytes], name: str) -> Image.Image:
    """Reads the header alone, so an image past the limit is refused at once."""
    try:
        with warnings.catch_warnings(action="ignore"):
            image = Image.open(file, formats=FORMATS)
    except DECODING_ERRORS:
        raise UserError(f"{name} is not a readable image: save it as PNG or JPEG, or move it away") from None
    if image.width * image.height > MAX_PIXELS:
        raise UserError(f"{name} has more than the limit of {MAX_PIXELS // 10**6} million pixels: scale it down")
    return image


def decode_picture(file: IO[bytes], name: str, mode: str, size: int) -> NDArray[np.uint8]:
    """Channels x size x size: upright, on white, and squeezed into a square."""
    image = open_picture(file, name)
    if image.mode == "F":
        raise UserError(f"{name} has floating-point pixels, whose range is unknown: save it with 8 or 16 bits")
    try:
        # A JPEG decoder can skip the detail that resizing would remove.
        image.draft(None, (4 * size, 4 * size))
        with warnings.catch_warnings(action="ignore"):
            image.load()
            # Not exif_transpose, which also rewrites the other tags and fails on a malformed one.
            turn = TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
        image = image if turn is None else image.transpose(turn)
        if image.mode.startswith("I"):
            # Converting 16 bits would clip them, not scale them.
            image = Image.fromarray((np.asarray(image).clip(0, 2**16 - 1) >> 8).astype(np.uint8))
        if image.has_transparency_data:
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        square = image.convert(mode).resize((size, size), Image.Resampling.LANCZOS)
    except DECODING_ERRORS as error:
        raise UserError(f"{name} is not a readable image ({error}): replace it, or move it away") from None
    return np.atleast_3d(np.asarray(square)).transpose(2, 0, 1)
