"""Classifiers that learn from a stream. Each sees an image once, and stores none."""

import copy
from itertools import pairwise
from typing import Protocol

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from sim4c.engine.adam import Adam


class Head(Protocol):
    def learn(self, inputs: Tensor, labels: Tensor) -> None:
        """Give the same result as learning these rows one at a time, in order."""

    def predict(self, inputs: Tensor) -> Tensor: ...


def _with_ones(rows: Tensor) -> Tensor:
    return F.pad(rows, (0, 1), value=1.0)


class GradientHead:
    """The published head: fresh linear layers, and one Adam or SGD step on each image's cross-entropy.

    Gradients are outer products written into fixed buffers. Each bias is its weights' last column.
    """

    def __init__(self, sizes: list[int], optimiser: str, rate: float, like: Tensor, random: torch.Generator) -> None:
        self.weights = [
            F.pad(torch.randn(outputs, inputs, generator=random) * (2 / inputs) ** 0.5, (0, 1)).to(like)
            for inputs, outputs in pairwise(sizes)
        ]
        self.rate, self.adam = rate, Adam(self.weights, rate) if optimiser == "adam" else None
        for weight in self.weights if self.adam else ():
            weight.grad = torch.empty_like(weight)

    def learn(self, inputs: Tensor, labels: Tensor) -> None:
        targets = F.one_hot(labels, len(self.weights[-1])).to(inputs.dtype)
        for row, target in zip(_with_ones(inputs), targets, strict=True):
            activations = [row]
            for weight in self.weights[:-1]:
                activations.append(_with_ones((weight @ activations[-1]).relu_()))
            errors = [(self.weights[-1] @ activations[-1]).softmax(0).sub_(target)]
            for weight, activation in zip(self.weights[:0:-1], activations[:0:-1], strict=True):
                errors.insert(0, (errors[0] @ weight * (activation > 0))[:-1])
            self._update(errors, activations)

    def _update(self, errors: list[Tensor], activations: list[Tensor]) -> None:
        if self.adam is None:
            for weight, error, activation in zip(self.weights, errors, activations, strict=True):
                weight.addmm_(error[:, None], activation[None], alpha=-self.rate)
            return
        for weight, error, activation in zip(self.weights, errors, activations, strict=True):
            torch.outer(error, activation, out=weight.grad)
        self.adam.step()

    def predict(self, inputs: Tensor) -> Tensor:
        for depth, weight in enumerate(self.weights):
            inputs = F.linear(inputs.relu() if depth else inputs, weight[:, :-1], weight[:, -1])
        return inputs.argmax(1)


class ClassMeans:
    """The nearest running class mean. Sums are kept in float64, so the stream's order does not matter."""

    def __init__(self, features: int, classes: int, device: torch.device) -> None:
        self.sums = torch.zeros(classes, features, dtype=torch.float64, device=device)
        self.counts = torch.zeros(classes, dtype=torch.float64, device=device)
        self._fitted: tuple[Tensor, Tensor] | None = None

    def learn(self, inputs: Tensor, labels: Tensor) -> None:
        self.sums.index_add_(0, labels, inputs.double())
        self.counts += labels.bincount(minlength=len(self.counts))
        self._fitted = None

    def means(self) -> Tensor:
        return self.sums / self.counts.clamp(min=1)[:, None]

    def whiten(self, vectors: Tensor) -> Tensor:
        return vectors

    def predict(self, inputs: Tensor) -> Tensor:
        return self.scores(inputs).argmax(1)

    def squared_distances(self, inputs: Tensor) -> Tensor:
        """To each class's mean, after whitening."""
        return (self.whiten(inputs) * inputs).sum(1, keepdim=True) - 2 * self.scores(inputs)

    def scores(self, inputs: Tensor) -> Tensor:
        if self._fitted is None:
            means = self.means()
            weights = self.whiten(means)
            biases = (-0.5 * (weights * means).sum(1)).masked_fill(self.counts == 0, -torch.inf)
            self._fitted = weights.to(inputs.dtype), biases.to(inputs.dtype)
        return F.linear(inputs, *self._fitted)


class StreamingLda(ClassMeans):
    """Linear discriminant analysis: class means under one shared covariance, shrunk towards a sphere."""

    def __init__(self, features: int, classes: int, device: torch.device, shrinkage: float) -> None:
        super().__init__(features, classes, device)
        self.products, self.shrinkage = self.sums.new_zeros(features, features), shrinkage

    def learn(self, inputs: Tensor, labels: Tensor) -> None:
        super().learn(inputs, labels)
        exact = inputs.double()
        self.products.addmm_(exact.T, exact)

    def whiten(self, vectors: Tensor) -> Tensor:
        covariance = torch.addmm(self.products, self.sums.T, self.means(), alpha=-1) / self.counts.sum()
        # The floor covers a stream with one image a class, which has no spread to estimate.
        variance = covariance.diagonal().mean() + 1e-9 * self.products.diagonal().mean() / self.counts.sum() + 1e-30
        covariance *= 1 - self.shrinkage
        covariance.diagonal().add_(self.shrinkage * variance)
        return torch.cholesky_solve(vectors.T, torch.linalg.cholesky(covariance)).T


class WholeNetwork:
    """Plain fine-tuning: the trunk learns along with a fresh linear head. Its inputs are images."""

    def __init__(self, trunk: nn.Module, head: nn.Linear, optimiser: str, rate: float) -> None:
        self.network = nn.Sequential(copy.deepcopy(trunk), head)
        kind = torch.optim.Adam if optimiser == "adam" else torch.optim.SGD
        self.optimiser = kind(self.network.parameters(), rate, fused=True)

    @torch.enable_grad()
    def learn(self, inputs: Tensor, labels: Tensor) -> None:
        for image, label in zip(inputs.split(1), labels.split(1), strict=True):
            self.optimiser.zero_grad()
            F.cross_entropy(self.network(image), label).backward()
            self.optimiser.step()

    def predict(self, inputs: Tensor) -> Tensor:
        return torch.cat([self.network(batch).argmax(1) for batch in inputs.split(64)])
