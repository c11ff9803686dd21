"""A classifier that grows: a frozen trunk, and the sums from which linear discriminant analysis follows."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import torch
from torch import Tensor

from sim4c.data.own_images import load_picture
from sim4c.engine.weights import load_weights, save_weights
from sim4c.meta_continual.heads import StreamingLda
from sim4c.meta_continual.stream import extract_features
from sim4c.nets.embedding_trunk import EmbeddingTrunk
from sim4c.plan.image_folders import Picture

GRID = 2**12
"""Features are rounded to whole numbers up to this. Their sums are then exact, and so the same in any order."""
CONFIDENCE_POWER = 12
BATCH = 1024


@dataclass(frozen=True)
class Recipe:
    origin: str
    """The preset and data set that the trunk came from."""
    channels: int
    image_size: int
    resize: str
    width: int
    views: int
    shrinkage: float


class Model:
    def __init__(self, recipe: Recipe, trunk_weights: dict[str, Tensor]) -> None:
        self.recipe, self.trunk = recipe, EmbeddingTrunk(recipe.channels, recipe.image_size, recipe.width)
        self.trunk.load_state_dict(trunk_weights)
        self.head = StreamingLda(recipe.views * self.trunk.embedding_size, 0, torch.device("cpu"), recipe.shrinkage)
        self.classes: list[str] = []
        self.learned: set[int] = set()
        """A digest of each image with its class, so that learning it again changes nothing."""

    def pixels(self, path: Path) -> Tensor:
        return torch.from_numpy(load_picture(path, self.recipe.channels, self.recipe.image_size, self.recipe.resize))

    def features(self, images: Iterable[Tensor]) -> Tensor:
        """One image at a time, because the size of a batch can change the last bit."""
        rows = [extract_features(self.trunk, image[None, None], self.recipe.views)[0, 0] for image in images]
        return (torch.stack(rows).double() * GRID).round()

    def learn(self, pictures: Iterable[Picture], labels: set[str]) -> int:
        """Returns how many of the images were new."""
        self._add_classes(labels)
        numbers, before = {label: number for number, label in enumerate(self.classes)}, len(self.learned)
        waiting: list[tuple[Tensor, int]] = []

        def flush() -> None:
            if waiting:
                images, classes = zip(*waiting, strict=True)
                self.head.learn(self.features(images), torch.tensor(classes))
                waiting.clear()

        for picture in pictures:
            image = self.pixels(picture.path)
            digest = hashlib.sha256(image.numpy().tobytes() + picture.label.encode()).digest()
            if (mark := int.from_bytes(digest[:8], signed=True)) not in self.learned:
                self.learned.add(mark)
                waiting.append((image, numbers[picture.label]))
            if len(waiting) == BATCH:
                flush()
        flush()
        return len(self.learned) - before

    def _add_classes(self, labels: set[str]) -> None:
        classes, head = sorted({*self.classes, *labels}), self.head
        known = set(self.classes)
        rows = torch.tensor([label in known for label in classes])
        sums, counts = head.sums.new_zeros(len(classes), head.sums.shape[1]), head.counts.new_zeros(len(classes))
        sums[rows], counts[rows] = head.sums, head.counts
        self.classes, head.sums, head.counts = classes, sums, counts

    def predict(self, images: Iterable[Tensor]) -> list[tuple[str, float]]:
        """A class's share falls as a power of its distance. A Gaussian's would be 0 or 1 in this many dimensions."""
        distances = self.head.squared_distances(self.features(images)).clamp(min=1e-300)
        confidences, numbers = (-CONFIDENCE_POWER * distances.log()).softmax(1).max(1)
        return [
            (self.classes[number], each) for number, each in zip(numbers.tolist(), confidences.tolist(), strict=True)
        ]

    def save(self, file: Path) -> None:
        about = json.dumps({"recipe": asdict(self.recipe), "classes": self.classes}).encode()
        weights = {f"trunk.{name}": weight for name, weight in self.trunk.state_dict().items()}
        weights |= {name: getattr(self.head, name).long() for name in ("sums", "counts", "products")}
        weights["learned"] = torch.tensor(sorted(self.learned), dtype=torch.int64)
        save_weights(file, "sim4c_model", weights | {"about": torch.frombuffer(bytearray(about), dtype=torch.uint8)})

    @classmethod
    def load(cls, file: Path) -> Self:
        weights = load_weights(file, "sim4c_model", "--model takes a file that `sim4c learn` wrote")
        about = json.loads(weights["about"].numpy().tobytes())
        trunk = {name.removeprefix("trunk."): each for name, each in weights.items() if name.startswith("trunk.")}
        model = cls(Recipe(**about["recipe"]), trunk)
        model.classes, model.learned = about["classes"], set(weights["learned"].tolist())
        for name in ("sums", "counts", "products"):
            setattr(model.head, name, weights[name].double())
        return model
