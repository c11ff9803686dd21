"""The one decoded form of every data set, and its file."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from sim4c.plan.errors import UserError
from sim4c.plan.files import write_bytes

TRAIN, VALIDATION, TEST = 0, 1, 2
PREPARED_FILE = "images.safetensors"


@dataclass(frozen=True)
class ImageSet:
    images: NDArray[np.uint8]
    """Images x channels x height x width."""
    labels: NDArray[np.int64]
    parts: NDArray[np.uint8]
    """TRAIN, VALIDATION or TEST for each image."""
    classes: list[str]
    """Names by label. What stands before a slash is the class's group, such as its alphabet."""
    caveat: str = ""
    """How this differs from a published benchmark's data, if it does."""

    def digest(self) -> str:
        digest = hashlib.sha256(json.dumps([self.images.shape, self.classes]).encode())
        for array in (self.images, self.labels.astype("<i8"), self.parts):
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()

    def save(self, path: Path, *, one_bit: bool = False) -> None:
        """The same content always gives the same bytes. `one_bit` packs black-and-white images."""
        images = np.packbits(self.images) if one_bit else np.ascontiguousarray(self.images)
        about = {"classes": self.classes, "caveat": self.caveat, "shape": self.images.shape, "one_bit": one_bit}
        arrays: dict[str, NDArray[Any]] = {"images": images, "labels": self.labels, "parts": self.parts}
        # Not save_file, whose files only their owner can read. It writes several metadata entries in a random order.
        write_bytes(path, save(arrays, metadata={"about": json.dumps(about)}))

    @classmethod
    def load(cls, path: Path) -> "ImageSet":
        try:
            with safe_open(path, "numpy") as file:
                about = json.loads(file.metadata()["about"])
                images, labels, parts = map(file.get_tensor, ("images", "labels", "parts"))
        except (SafetensorError, FileNotFoundError) as error:
            raise UserError(f"{path} is missing or damaged: delete {path.parent} to have it rebuilt") from error
        if about["one_bit"]:
            images = np.unpackbits(images, count=int(np.prod(about["shape"]))).reshape(about["shape"])
            images *= 255
        return cls(images, labels, parts, about["classes"], about["caveat"])
