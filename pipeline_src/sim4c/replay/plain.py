"""DER++, with and without SiM4C, in stock PyTorch: an oracle for the tests and a reference for `sim4c bench`."""

from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.func import functional_call

from sim4c.replay.benchmark import Batch
from sim4c.replay.method import Forward, Method, Step


class PlainDarkReplay(Method):
    """Takes over a fresh DER++ method's network and memory. Makes a pass for each batch, in the default layout."""

    def __init__(self, fast: Any) -> None:
        super().__init__(fast.settings, fast.net.to(memory_format=torch.contiguous_format), fast.benchmark)
        for layer in self.net.modules():
            for stock in (nn.Conv2d, nn.Linear):
                if isinstance(layer, stock):
                    layer.__class__ = stock
        self.memory, self.optimiser = fast.memory, torch.optim.SGD(self.net.parameters(), fast.settings.lr)

    def inputs(self, batch: Batch) -> Batch:
        return batch._replace(images=self.present(batch).images.contiguous())

    def observe(self, step: Step) -> Tensor:
        settings: Any = self.settings
        current = self.inputs(step.batch)
        logits = self.net(current.images)
        loss = F.cross_entropy(logits, current.labels)
        if len(self.memory):
            dark, labelled = (self.inputs(self.memory.sample(settings.replay_batch)) for _ in range(2))

            def replay_loss(net: Forward) -> Tensor:
                matched = settings.alpha * F.mse_loss(net(dark.images), dark.logits)
                return matched + settings.beta * F.cross_entropy(net(labelled.images), labelled.labels)

            loss = loss + replay_loss(self.net)
            if hasattr(settings, "inner_scale"):
                (inner, future), (inner_labels, future_labels) = current.images.chunk(2), current.labels.chunk(2)
                ahead = self.stepped(inner, inner_labels, settings.lr * settings.inner_scale)
                loss = (loss + F.cross_entropy(ahead(future), future_labels) + replay_loss(ahead)) / 2
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()
        self.memory.offer(step.batch._replace(logits=logits))
        return loss.detach()

    def stepped(self, images: Tensor, labels: Tensor, rate: float) -> Forward:
        def forward(weights: dict[str, Tensor], images: Tensor) -> Tensor:
            buffers = {name: buffer.clone() for name, buffer in self.net.named_buffers()}
            return functional_call(self.net, weights | buffers, images)

        weights: dict[str, Tensor] = dict(self.net.named_parameters())
        loss = F.cross_entropy(forward(weights, images), labels)
        steps = zip(weights.items(), torch.autograd.grad(loss, self.weights, create_graph=True), strict=True)
        return partial(forward, {name: weight - rate * gradient for (name, weight), gradient in steps})
