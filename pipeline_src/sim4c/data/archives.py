"""Reading a data set's files from a folder, loose or inside archives. Nothing is ever unpacked to disk."""

import io
import os
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from sim4c.plan.errors import UserError

MAX_BYTES = 8 * 2**30
ARCHIVE_ERRORS = (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError, OSError)


class File(NamedTuple):
    name: str
    content: bytes


def read_files(folder: Path, pattern: str) -> dict[tuple[str, ...], File]:
    """Files whose path ends in `pattern`, keyed and sorted by its groups.

    An archive and its unpacked copy therefore count once, in an order that no file system changes.
    """
    wanted = re.compile(f"(?:^|/){pattern}$", re.IGNORECASE)
    found: dict[tuple[str, ...], File] = {}
    total = 0
    for path in sorted(Path(parent, name) for parent, _, names in os.walk(folder, followlinks=True) for name in names):
        try:
            for name, size, read in _members(path):
                match = wanted.search(name)
                if not match or "/._" in name or match.groups() in found:
                    continue
                if (total := total + size) > MAX_BYTES:
                    raise UserError(f"{folder} holds more than the limit of {MAX_BYTES >> 30} GiB of data")
                found[match.groups()] = File(name, read())
        except ARCHIVE_ERRORS as error:
            raise UserError(f"{path} is truncated or damaged ({_first_line(error)}): get a fresh copy") from error
    return dict(sorted(found.items()))


def _members(path: Path) -> Iterator[tuple[str, int, Callable[[], bytes]]]:
    name = path.name.lower()
    if name.startswith("."):
        return
    if name.endswith(".zip"):
        with zipfile.ZipFile(path) as zipped:
            for info in zipped.infolist():
                yield f"{path.as_posix()}/{info.filename}", info.file_size, partial(zipped.read, info)
    elif name.endswith((".tar", ".tar.gz", ".tgz")):
        with tarfile.open(path) as tar:
            for member in tar:
                if member.isfile() and (content := tar.extractfile(member)):
                    yield f"{path.as_posix()}/{member.name}", member.size, content.read
    else:
        yield path.as_posix(), path.stat().st_size, path.read_bytes


def decode_images(files: list[File], mode: str, size: int) -> NDArray[np.uint8]:
    """Square images of one size, as images x channels x height x width."""
    images = np.empty((len(files), len(mode), size, size), np.uint8)
    for row, file in zip(images, files, strict=True):
        try:
            with Image.open(io.BytesIO(file.content)) as image:
                if image.size != (size, size):
                    raise UserError(f"{file.name} is not {size} x {size} pixels: get a fresh copy of the data set")
                row[:] = np.atleast_3d(np.asarray(image.convert(mode))).transpose(2, 0, 1)
        except (OSError, SyntaxError, Image.DecompressionBombError) as error:
            raise UserError(f"{file.name} is not a readable image: get a fresh copy of the data set") from error
    return images


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]
