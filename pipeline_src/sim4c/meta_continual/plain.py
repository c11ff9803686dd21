"""The same mathematics in stock PyTorch, written as the papers have it.

The tests hold the fast path to this form, and `sim4c bench` times one against the other.
"""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from sim4c.meta_continual.online import OnlineMetaLearner
from sim4c.nets.instance_trunk import EPSILON, PIXEL_MEAN, PIXEL_SCALE
from sim4c.nets.strided_trunk import STRIDES

Weights = dict[str, Tensor]


def instance_trunk(weights: Weights, prefix: str, images: Tensor) -> Tensor:
    maps = ((images.to(weights[f"{prefix}first.scale"].dtype) - PIXEL_MEAN) / PIXEL_SCALE).expand(-1, 3, -1, -1)
    for block in ("first", "second", "third"):
        filters, scale, shift = (weights[f"{prefix}{block}.{name}"] for name in ("filters", "scale", "shift"))
        maps = F.conv2d(maps.contiguous(), filters.contiguous())
        maps = F.relu(F.instance_norm(maps, weight=scale, bias=shift, eps=EPSILON))
        if block != "third":
            maps = F.max_pool2d(maps, 2)
    return maps.flatten(1)


def _linear(weights: Weights, name: str, inputs: Tensor) -> Tensor:
    return F.linear(inputs, weights[f"{name}.weight"], weights[f"{name}.bias"])


def features(weights: Weights, images: Tensor) -> Tensor:
    if "trunk.first.scale" in weights:
        return instance_trunk(weights, "trunk.", images)
    if "trunk.to_gates.weight" in weights:
        gates = _linear(weights, "trunk.to_gates", instance_trunk(weights, "trunk.modulator.", images)).sigmoid()
        return gates * instance_trunk(weights, "trunk.prediction.", images)
    maps = images.to(weights["head.0.bias"].dtype) / 255
    for index, stride in enumerate(STRIDES):
        layer = f"trunk.layers.{2 * index}"
        maps = F.relu(F.conv2d(maps, weights[f"{layer}.weight"], weights[f"{layer}.bias"], stride))
    return maps.flatten(1)


def logits(weights: Weights, images: Tensor) -> Tensor:
    outputs = _linear(weights, "head.0", features(weights, images))
    return _linear(weights, "head.1", F.relu(outputs)) if "head.1.weight" in weights else outputs


class PlainLearner(OnlineMetaLearner):
    def weights(self) -> Weights:
        return dict([*self.trunk.named_parameters("trunk"), *self.head.named_parameters("head")])

    def adapted_weights(self, images: Tensor, labels: Tensor) -> Weights:
        settings, weights = self.settings, self.weights()
        gate = ("trunk.modulator", "trunk.to_gates")
        plastic = [n for n in weights if n.startswith("head") or (settings.adapt == "all" and not n.startswith(gate))]
        for step in range(settings.inner_steps):
            loss = F.cross_entropy(logits(weights, images[step : step + 1]), labels[step : step + 1])
            gradients = torch.autograd.grad(loss, [weights[n] for n in plastic], create_graph=settings.second_order)
            weights = weights | {n: weights[n] - settings.inner_lr * g for n, g in zip(plastic, gradients, strict=True)}
        return weights

    def outer_loss(self, images: Tensor, labels: Tensor) -> Tensor:
        first = 0 if self.settings.judge_seen else self.settings.inner_steps
        return F.cross_entropy(logits(self.adapted_weights(images, labels), images[first:]), labels[first:])


class PlainHead:
    """Meta-testing with autograd and torch.optim. `trunk` is a frozen function from inputs to features."""

    def __init__(self, trunk: Callable[[Tensor], Tensor], head: nn.Module, optimiser: torch.optim.Optimizer) -> None:
        self.trunk, self.head, self.optimiser = trunk, head, optimiser

    def learn(self, inputs: Tensor, labels: Tensor) -> None:
        for row, label in zip(inputs.split(1), labels.split(1), strict=True):
            row_features = self.trunk(row)
            self.optimiser.zero_grad()
            with torch.enable_grad():
                F.cross_entropy(self.head(row_features), label).backward()
            self.optimiser.step()

    def predict(self, inputs: Tensor) -> Tensor:
        return torch.cat([self.head(self.trunk(batch)).argmax(1) for batch in inputs.split(64)])
