"""The replay study's benchmarks, on random images of the published shapes and counts."""

import pkgutil
from functools import partial
from itertools import count

import numpy as np
import torch

from sim4c.bench.timing import seconds, step_seconds
from sim4c.data.imageset import TEST, TRAIN, ImageSet
from sim4c.engine.hardware import Hardware
from sim4c.plan.replay import METHODS, published
from sim4c.replay.plain import PlainDarkReplay
from sim4c.replay.train import Stream


def _images(train: int, test: int, shape: tuple[int, int, int]) -> ImageSet:
    random = np.random.default_rng(0)
    parts = np.repeat(np.array([TRAIN, TEST], np.uint8), [train, test])
    images = random.integers(64, size=(len(parts), *shape), dtype=np.uint8)
    return ImageSet(images, np.arange(len(parts)) % 10, parts, list("0123456789"))


def _stream(data: ImageSet, dataset: str, method: str, hardware: Hardware, **changes: object) -> Stream:
    torch.manual_seed(0)
    spec = METHODS[method]
    settings = spec.model.model_validate(published(dataset, method, {}) | changes)
    return Stream(data, pkgutil.resolve_name(spec.entry), settings, 0, hardware)  # type: ignore[arg-type]


def _whole_run(method: str, hardware: Hardware) -> tuple[float, float]:
    """20 tasks at buffer 200, with the evaluation after each."""
    data = _images(60_000, 10_000, (1, 28, 28))

    def run(plain: bool) -> None:
        stream = _stream(data, "p-mnist", method, Hardware(hardware.device) if plain else hardware)
        if plain:
            stream.method = PlainDarkReplay(stream.method)
        for index in range(stream.starts[-1]):
            stream.step(index)

    return seconds(partial(run, False)), seconds(partial(run, True))


derpp_pmnist = partial(_whole_run, "derpp")
derpp_sim4c_pmnist = partial(_whole_run, "derpp+sim4c")


def resnet_step(hardware: Hardware) -> tuple[float, float]:
    """One DER++ step of ResNet18 on three batches of 32 images of 32 x 32, with augmentation."""
    # The first step fills this buffer, so that all later ones are alike.
    data = _images(10_000, 100, (3, 32, 32))
    fast, plain = (
        _stream(data, "s-cifar10", "derpp", each, evaluate="last", buffer=32)
        for each in (hardware, Hardware(hardware.device))
    )
    plain.method, steps = PlainDarkReplay(plain.method), (count(), count())
    return step_seconds(lambda: fast.step(next(steps[0])), lambda: plain.step(next(steps[1])), rounds=2, steps=3)
