"""SiM4C, ANML and OML: learn a class image by image, then be judged on it and on a remember set.

The methods differ only in their settings, which `sim4c.plan.meta_continual` lists.
"""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.func import functional_call

from sim4c.data.augment import distort
from sim4c.engine.graphs import replayable
from sim4c.engine.hardware import Hardware
from sim4c.meta_continual.adapted_head import AdaptedHead, reset_rows
from sim4c.meta_continual.method import Method
from sim4c.nets.gated_trunk import GatedTrunk
from sim4c.nets.instance_trunk import InstanceTrunk
from sim4c.nets.layers import apply_linear, he_initialised
from sim4c.nets.strided_trunk import StridedTrunk

if TYPE_CHECKING:
    from sim4c.plan.meta_continual import OnlineSettings


@replayable
class OnlineMetaLearner(Method):
    settings: OnlineSettings

    @staticmethod
    def build_trunk(settings: OnlineSettings, channels: int, hardware: Hardware) -> nn.Module:  # type: ignore[override]
        if settings.network == "strided":
            return StridedTrunk(channels, settings.width, hardware.bfloat16)
        return (GatedTrunk if settings.gate else InstanceTrunk)(settings.width, hardware.bfloat16)

    def build_head(self) -> nn.Module:
        settings = self.settings
        hidden = [settings.hidden_factor * settings.width] if settings.hidden_factor else []
        sizes = [9 * settings.width, *hidden, max(settings.outputs, len(self.classes.images))]
        return nn.ModuleList(he_initialised(nn.Linear(*pair)) for pair in pairwise(sizes))

    @property
    def layers(self) -> list[nn.Linear]:
        return [layer for layer in self.head.children() if isinstance(layer, nn.Linear)]

    def loss(self) -> Tensor:
        images, labels = self.draw_episode()
        output = self.layers[-1]
        if self.settings.reset_own:
            reset_rows(output, labels[: self.settings.inner_classes])
        if self.settings.reset_random:
            reset_rows(output, torch.randperm(output.out_features, device=labels.device)[: self.settings.reset_random])
        return self.outer_loss(images, labels)

    def draw_episode(self) -> tuple[Tensor, Tensor]:
        """The inner loop's images, then unseen images of their classes, then the remember set."""
        settings = self.settings
        count = len(self.classes.images)
        first = count // 2 if settings.inner_from_second_half else 0
        chosen = first + torch.randperm(count - first, device=self.hardware.device)[: settings.inner_classes]
        own = self.classes.class_images(chosen, settings.inner_steps // settings.inner_classes + settings.unseen)
        images, labels = map(torch.cat, zip(own, self.classes.random_images(settings.remember), strict=True))
        return distort(images, settings.distortion), labels

    def outer_loss(self, images: Tensor, labels: Tensor) -> Tensor:
        settings = self.settings
        head = AdaptedHead(self.layers, settings.inner_lr, settings.second_order)
        judged = slice(0 if settings.judge_seen else settings.inner_steps, None)
        adapt = self._adapt_head if settings.adapt == "head" else self._adapt_network
        return F.cross_entropy(head.logits(*adapt(head, images, labels, judged)), labels[judged])

    def _adapt_head(self, head: AdaptedHead, images: Tensor, labels: Tensor, judged: slice) -> tuple[Tensor, Tensor]:
        """The trunk stays as it is, so one pass serves the inner and the outer loop."""
        features = self.trunk(images)
        products = apply_linear(head.layers[0], features, self.hardware.bfloat16)
        steps = (part[: self.settings.inner_steps].split(1) for part in (features, products, labels))
        for feature, product, label in zip(*steps, strict=True):
            head.learn(feature, product, label)
        return features[judged], products[judged]

    def _adapt_network(self, head: AdaptedHead, images: Tensor, labels: Tensor, judged: slice) -> tuple[Tensor, Tensor]:
        """ANML: the prediction network learns too, and the gate does not."""
        settings = self.settings
        if isinstance(self.trunk, GatedTrunk):
            network, gates = self.trunk.prediction, self.trunk.gates(images)
        else:
            network, gates = self.trunk, head.layers[0].weight.new_ones(len(images), 1)  # type: ignore[assignment]
        start: dict[str, Tensor] = dict(network.named_parameters())
        exact = settings.second_order
        weights = start if exact else {name: weight.detach().clone().requires_grad_() for name, weight in start.items()}
        steps = (part[: settings.inner_steps].split(1) for part in (images, gates if exact else gates.detach(), labels))
        for image, gate, label in zip(*steps, strict=True):
            feature = functional_call(network, weights, (image,), tie_weights=False) * gate
            error = head.learn(feature, head.layers[0](feature), label, to_features=True)
            current = list(weights.values())
            gradients = torch.autograd.grad(feature, current, error, create_graph=exact)
            if exact:
                weights = dict(zip(start, torch._foreach_sub(current, gradients, alpha=head.rate), strict=True))
            else:
                with torch.no_grad():
                    torch._foreach_sub_(current, gradients, alpha=head.rate)
        if not exact:
            # The adapted values, with their gradient passed straight to the starting weights.
            weights = {name: weight + (weights[name] - weight).detach() for name, weight in start.items()}
        features = functional_call(network, weights, (images[judged],), tie_weights=False) * gates[judged]
        return features, apply_linear(head.layers[0], features, self.hardware.bfloat16)
