"""A user's folder of images as a data set of the studies."""

from functools import cache, cached_property
from pathlib import Path

from sim4c.plan.code import code_digest
from sim4c.plan.config import OwnData
from sim4c.plan.errors import MissingData, UserError
from sim4c.plan.fingerprint import fingerprint
from sim4c.plan.image_folders import Picture, labelled_pictures
from sim4c.plan.jobs import Job, digest
from sim4c.plan.own_split import By, Classes, fewest_images, split

READER = "sim4c.data.own_images:read"
MAX_DECODED_BYTES = 8 * 2**30


class OwnSource:
    def __init__(self, name: str, settings: OwnData) -> None:
        self.name, self.where, self.folder = name, f"own_data.{name}", Path(settings.folder).expanduser()
        self.seed, self.channels = settings.seed, 3 if settings.colour else 1
        self.classes = cache(self._classes)

    @cached_property
    def _pictures(self) -> list[Picture]:
        if not self.folder.is_dir():
            raise MissingData(f"{self.where}: {self.folder} is not a folder")
        return labelled_pictures(self.folder)

    def _classes(self, by: By) -> Classes:
        return split(self._pictures, by, self.seed, self.where)

    @cached_property
    def _digest(self) -> str:
        return digest([code_digest(READER), fingerprint(self.folder, [picture.path for picture in self._pictures])])

    def prepare(self, by: By, size: int, how: str, equal: bool = False) -> Job:
        """The reader resizes each image as it goes, since a user's may be of any size."""
        classes = self.classes(by)
        count = len(classes) * fewest_images(classes) if equal else len(self._pictures)
        if count * self.channels * size**2 > MAX_DECODED_BYTES:
            limit = MAX_DECODED_BYTES >> 30
            raise UserError(f"{self.where}: {count} images at image_size={size} pass the limit of {limit} GiB")
        options = {"by": by, "seed": self.seed, "equal": equal, "channels": self.channels, "size": size, "how": how}
        source = {"name": self.name, "reader": READER, "options": options, "embedded": False, "digest": ""}
        source |= {"place": str(self.folder), "identity": digest([self._digest, options])}
        return Job("prepare", f"{self.name} {size} {how}", READER, {"size": None}, source=source)
