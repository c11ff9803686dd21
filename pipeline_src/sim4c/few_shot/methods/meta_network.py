"""Meta Networks (Munkhdalai and Yu 2017): small networks turn a task's gradients into fast weights."""

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.func import grad, vmap
from torch.utils.checkpoint import checkpoint

from sim4c.few_shot.episodes import Episodes
from sim4c.few_shot.method import Method

CONVOLUTIONS, UNITS, CHUNKS, LOG_RANGE = 5, 20, 5, 7
VALUES_AT_ONCE, VALUES_IN_A_PIECE = 2**16, 2**14


def _run(images: Tensor, *sets: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    """Features and logits. Each layer runs once with each set of weights, and the outputs are added."""
    *convolutions, dense, head = zip(*sets, strict=True)
    maps = images
    for weights in convolutions:
        outputs = F.max_pool2d(F.conv2d(maps, torch.cat(weights), padding=1), 2, ceil_mode=True).relu()
        maps = outputs.unflatten(1, (len(sets), -1)).sum(1)
    features = torch.stack([F.linear(maps.flatten(1), weight).relu() for weight in dense]).sum(0)
    return features, F.linear(features, torch.stack(head).sum(0))


def _loss(weights: Sequence[Tensor], images: Tensor, labels: Tensor) -> Tensor:
    return F.cross_entropy(_run(images, weights)[1], labels)


def coded(gradient: Tensor) -> Tensor:
    """Two numbers of about unit size for each coordinate (Andrychowicz et al. 2016)."""
    size = (gradient.abs().log() / LOG_RANGE).clamp(min=-1)
    return torch.stack([size, (gradient * math.exp(LOG_RANGE)).clamp(-1, 1)], -1)


def _by_coordinates(generator: nn.Module, gradients: Tensor) -> Tensor:
    """Many go in pieces, which the backward pass computes again: their hidden units would take gigabytes."""

    def generate(some: Tensor) -> Tensor:
        return generator(coded(some))[..., 0]

    if gradients.numel() <= VALUES_AT_ONCE:
        return generate(gradients)
    pieces = gradients.split(max(1, VALUES_IN_A_PIECE // len(gradients)), 1)
    return torch.cat([checkpoint(generate, piece, use_reentrant=False) for piece in pieces], -1)


class LstmGenerator(nn.Module):
    """From chunks x coordinates x 2 to one fast weight for each coordinate."""

    def __init__(self) -> None:
        super().__init__()
        self.lstm, self.output = nn.LSTM(2, UNITS), nn.Linear(UNITS, 1, bias=False)

    def forward(self, codes: Tensor) -> Tensor:
        return self.output(self.lstm(codes)[0][-1])


def _mlp_generator() -> nn.Module:
    hidden = nn.Linear(2, UNITS), nn.ReLU(), nn.Linear(UNITS, UNITS), nn.ReLU()
    return nn.Sequential(*hidden, nn.Linear(UNITS, 1, bias=False))


class MetaNetwork(Method):
    largest_norm = 10.0

    def build(self, shape: tuple[int, ...]) -> nn.Module:
        width, side = self.settings.width, -(-shape[-1] // 2**CONVOLUTIONS)
        shapes: list[tuple[int, ...]] = [(width, width if layer else shape[0], 3, 3) for layer in range(CONVOLUTIONS)]
        shapes += [(width, width * side**2), (self.settings.ways, width)]
        self.key_net, self.classifier = (
            nn.ParameterList(nn.init.kaiming_normal_(torch.empty(each), nonlinearity="linear") for each in shapes)
            for _ in range(2)
        )
        # One generator for the convolutions and one for the dense layers.
        self.task_generators = nn.ModuleList(LstmGenerator() for _ in range(2))
        self.image_generators = nn.ModuleList(_mlp_generator() for _ in range(2))
        for generator in (*self.task_generators, *self.image_generators):
            # At their usual scale the first fast weights would drown the slow ones.
            [*generator.parameters()][-1].detach().mul_(0.1)
        return nn.ModuleList([self.key_net, self.classifier, self.task_generators, self.image_generators])

    def generate(self, generators: nn.ModuleList, gradients: Sequence[Tensor]) -> list[Tensor]:
        """Gradients have a leading axis, which an LSTM uses up and an MLP keeps."""
        fast = []
        for generator, group in zip(generators, (gradients[:CONVOLUTIONS], gradients[CONVOLUTIONS:]), strict=True):
            joined = _by_coordinates(generator, torch.cat([each.flatten(1) for each in group], 1))
            parts = joined.split([each[0].numel() for each in group], -1)
            # Not in the paper. A layer whose fast weights all came out negative would stay silent after its ReLU.
            parts = [part - part.mean(-1, keepdim=True) for part in parts]
            fast += [part.unflatten(-1, each.shape[1:]) for part, each in zip(parts, group, strict=True)]
        return fast

    def task_logits(self, support: Tensor, labels: Tensor, queries: Tensor) -> Tensor:
        key_net, classifier = list(self.key_net), list(self.classifier)
        gradients, chunks = vmap(grad(_loss), (None, 0, 0)), math.gcd(CHUNKS, len(labels))
        # Support images come class after class, so these chunks mix the classes.
        by_chunk = (each.unflatten(0, (-1, chunks)).transpose(0, 1) for each in (support, labels))
        with torch.no_grad():
            of_chunks, of_images = (
                gradients(key_net, *by_chunk),
                gradients(classifier, support[:, None], labels[:, None]),
            )
        task_weights = self.generate(self.task_generators, of_chunks)
        keys = F.normalize(_run(torch.cat([support, queries]), key_net, task_weights)[0])
        attention = (keys[len(support) :] @ keys[: len(support)].T).softmax(1)
        mixed = [torch.tensordot(attention, each, 1) for each in self.generate(self.image_generators, of_images)]
        return vmap(lambda query, fast: _run(query[None], classifier, fast)[1][0])(queries, mixed)

    def scores(self, episodes: Episodes) -> Tensor:
        tasks = zip(episodes.support, episodes.support_labels, episodes.queries, strict=True)
        return torch.stack([self.task_logits(*task) for task in tasks])
