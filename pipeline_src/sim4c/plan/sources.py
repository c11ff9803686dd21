"""The data sets: their official addresses and digests, and where this run finds them."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sim4c.plan.code import code_digest
from sim4c.plan.config import Config
from sim4c.plan.errors import MissingData, UserError
from sim4c.plan.fingerprint import all_files, fingerprint
from sim4c.plan.jobs import Job, digest
from sim4c.plan.own_source import OwnSource

SNAPSHOT = {name: Path("data", f"{name}.safetensors") for name in ("mnist", "omniglot")}


@dataclass(frozen=True)
class Source:
    reader: str
    address: str = ""
    """Empty for data that is embedded."""
    md5s: dict[str, str] = field(default_factory=dict)
    """By file. Empty for a pickle that has no published checksum."""
    digest: str = ""
    """Of the decoded content. A set without one may come in several forms, and is known by its files."""
    other_folders: tuple[str, ...] = ()


SOURCES = {
    "glyphs": Source("sim4c.data.glyphs:read"),
    "omniglot": Source(
        "sim4c.data.omniglot:read",
        "https://raw.githubusercontent.com/brendenlake/omniglot/master/python",
        {
            "images_background.zip": "68d2efa1b9178cc56df9314c21c6e718",
            "images_evaluation.zip": "6b91aef0f799c5bb55b94e3f2daec811",
        },
        "8f86e2a6acc5f28dfb897d9b871854a2748f767a526cd0fd995675de21e5594c",
        ("omniglot-py",),
    ),
    "mnist": Source(
        "sim4c.data.mnist:read",
        "https://ossci-datasets.s3.amazonaws.com/mnist",
        {
            "train-images-idx3-ubyte.gz": "f68b3c2dcbeaaa9fbdd348bbdeb94873",
            "train-labels-idx1-ubyte.gz": "d53e105ee54ea40749a09fcbcd1e9432",
            "t10k-images-idx3-ubyte.gz": "9fb629c4189551a2d022fa330f9573f3",
            "t10k-labels-idx1-ubyte.gz": "ec29112dd5afa0611ce80d1b7f02629c",
        },
        "bc63a3e006e2e336a2416d934f6a44b663783c05bb33c32b7c5849472b0863af",
    ),
    "digits": Source("sim4c.data.digits:read"),
    "cifar10": Source(
        "sim4c.data.cifar10:read",
        "https://www.cs.toronto.edu/~kriz",
        {"cifar-10-python.tar.gz": "c58f30108f718f92721af3b95e74349a"},
        other_folders=("cifar-10", "cifar-10-batches-py", "cifar10-jpeg"),
    ),
    "tiny-imagenet": Source(
        "sim4c.data.tiny_imagenet:read",
        "http://cs231n.stanford.edu",
        {"tiny-imagenet-200.zip": "90528d7ca1a48142e341f4ef8d21d0de"},
        other_folders=("tiny-imagenet-200", "tiny-imagenet-subset"),
    ),
    "mini-imagenet": Source(
        "sim4c.data.mini_imagenet:read",
        "https://zenodo.org/record/7978538/files",
        {f"mini-imagenet-cache-{split}.pkl": "" for split in ("train", "validation", "test")},
        other_folders=("miniimagenet", "mini_imagenet", "mini-imagenet-subset"),
    ),
}


class Sources:
    def __init__(self, config: Config) -> None:
        self.data_dir = Path(config.data_dir).expanduser() if config.data_dir else None
        self.mirror = config.data_mirror and config.data_mirror.rstrip("/")
        self._described: dict[str, dict[str, Any]] = {}
        self.own = {name: OwnSource(name, each) for name, each in config.own_data.items()}
        if self.data_dir and not self.data_dir.is_dir():
            raise UserError(f"data_dir: {self.data_dir} is not a folder")

    def prepare(self, name: str, size: int | None = None, how: str | None = None) -> Job:
        settings = {"size": size, "how": how}
        label = f"{name} {size} {how}" if size else name
        return Job("prepare", label, "sim4c.data.resize:resize", settings, source=self.describe(name))

    def describe(self, name: str) -> dict[str, Any]:
        if name not in self._described:
            source, place = SOURCES[name], self._find(name)
            files = fingerprint(place, all_files(place)) if place and not source.digest else source.md5s
            self._described[name] = {
                "name": name,
                "reader": source.reader,
                "options": {},
                "embedded": not source.address,
                "place": place and place.as_posix(),
                "downloads": {f"{self.mirror or source.address}/{file}": md5 for file, md5 in source.md5s.items()},
                "digest": source.digest,
                "identity": source.digest or digest([code_digest(source.reader), files]),
            }
        return self._described[name]

    def _find(self, name: str) -> Path | None:
        """`data_dir` if one is named, or else the DVC snapshot. Nothing means a download."""
        source = SOURCES[name]
        if not source.address:
            return None
        if not self.data_dir:
            return SNAPSHOT[name] if name in SNAPSHOT and SNAPSHOT[name].exists() else None
        present = {path.name.lower(): path for path in self.data_dir.iterdir()}
        snapshot = [SNAPSHOT[name].name] if name in SNAPSHOT else []
        for folder in (name, *snapshot, *source.other_folders):
            if folder in present:
                return present[folder]
        raise MissingData(
            f"{self.data_dir / name} is missing: put {' and '.join(source.md5s)} there, "
            "or leave data_dir unset to download them"
        )
