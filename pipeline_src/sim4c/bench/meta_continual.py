"""Benchmarks at the published size. Their cost does not depend on what the images show, so they use `glyphs`."""

from functools import partial

import torch
from torch import Tensor, nn

from sim4c.bench.timing import seconds, step_seconds
from sim4c.data import glyphs
from sim4c.data.resize import resize
from sim4c.engine.hardware import Hardware
from sim4c.engine.seeds import generator
from sim4c.meta_continual import plain
from sim4c.meta_continual.heads import GradientHead
from sim4c.meta_continual.online import OnlineMetaLearner
from sim4c.meta_continual.stream import extract_features, learn_stream
from sim4c.nets.instance_trunk import InstanceTrunk
from sim4c.nets.layers import he_initialised
from sim4c.plan.meta_continual import OnlineSettings


def _classes(count: int, hardware: Hardware) -> Tensor:
    images = torch.from_numpy(resize(glyphs.read().images, 28, "lanczos")).unflatten(0, (-1, glyphs.DRAWINGS))
    return torch.cat([images.rot90(turns, (-2, -1)) for turns in range(4)])[:count].to(hardware.device)


def sim4c_step(hardware: Hardware) -> tuple[float, float]:
    """One pre-training step at 256 channels and 84 images, with sampling and the optimiser."""
    classes, settings = _classes(964, hardware), OnlineSettings()
    fast = OnlineMetaLearner(settings, classes, hardware)
    stock = plain.PlainLearner(settings, classes, Hardware(hardware.device))
    optimiser = torch.optim.Adam(stock.parameters(), settings.lr)

    def stock_step() -> None:
        optimiser.zero_grad()
        stock.loss().backward()
        optimiser.step()

    return step_seconds(partial(fast.step, 0), stock_step)


def meta_test(hardware: Hardware) -> tuple[float, float]:
    """600 classes with the Adam head, from images to the 12-point curve."""
    settings = OnlineSettings()
    classes, labels = _classes(settings.classes, hardware), torch.arange(settings.classes, device=hardware.device)
    trunk = InstanceTrunk(settings.width, hardware.bfloat16).to(hardware.device)
    curve = partial(learn_stream, labels=labels, shots=settings.shots, points=settings.curve_points)
    sizes, rate = [trunk.features, settings.outputs], settings.adam_rates[0]

    def fast() -> object:
        features = extract_features(trunk, classes)
        return list(curve(GradientHead(sizes, "adam", rate, features, generator(0)), features))

    def stock() -> object:
        head = he_initialised(nn.Linear(trunk.features, settings.outputs)).to(hardware.device)
        frozen = partial(plain.instance_trunk, dict(trunk.named_parameters()), "")
        return list(curve(plain.PlainHead(frozen, head, torch.optim.Adam(head.parameters(), rate)), classes))

    return seconds(fast), seconds(stock)
