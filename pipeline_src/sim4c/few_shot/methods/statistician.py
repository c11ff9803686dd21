"""The Neural Statistician (Edwards and Storkey 2017): a variational auto-encoder of sets, one context for each."""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.distributions import Normal, kl_divergence

from sim4c.few_shot.episodes import Episodes
from sim4c.few_shot.method import Method

if TYPE_CHECKING:
    from sim4c.plan.few_shot import StatisticianSettings

EPOCHS = 300


def _normalised(layer: nn.Conv2d | nn.ConvTranspose2d, running: bool) -> list[nn.Module]:
    return [layer, nn.BatchNorm2d(layer.out_channels, track_running_stats=running), nn.ELU()]


def _dense(*sizes: int) -> nn.Sequential:
    layers = [part for pair in pairwise(sizes) for part in (nn.Linear(*pair), nn.ELU())]
    return nn.Sequential(*layers[:-1])


def _gaussian(outputs: Tensor) -> Normal:
    mean, log_variance = outputs.chunk(2, -1)
    return Normal(mean, (log_variance / 2).exp(), validate_args=False)


class NeuralStatistician(Method):
    settings: StatisticianSettings

    def build(self, shape: tuple[int, ...]) -> nn.Module:
        width, latent, running = self.settings.width, self.settings.latent, not self.settings.transductive
        hidden, context, side = 4 * width, 8 * width, -(-shape[-1] // 8)
        encoder: list[nn.Module] = []
        decoder: list[nn.Module] = [_dense(latent + context, hidden * side**2), nn.Unflatten(1, (-1, side, side))]
        for inputs, outputs in pairwise([shape[0], width, 2 * width, hidden]):
            for source, stride in ((inputs, 1), (outputs, 1), (outputs, 2)):
                encoder += _normalised(nn.Conv2d(source, outputs, 3, stride, 1, bias=False), running)
        for inputs, outputs in pairwise([hidden, hidden, 2 * width, width]):
            for source in (inputs, outputs):
                decoder += _normalised(nn.Conv2d(source, outputs, 3, 1, 1, bias=False), running)
            decoder += _normalised(nn.ConvTranspose2d(outputs, outputs, 2, 2, bias=False), running)
        self.parts = nn.ModuleDict(
            {
                "encoder": nn.Sequential(*encoder, nn.Flatten(), _dense(hidden * side**2, hidden), nn.ELU()),
                "statistic": _dense(hidden, hidden, hidden, 2 * context),
                "inference": _dense(hidden + context, hidden, hidden, hidden, 2 * latent),
                "latent_prior": _dense(context, hidden, hidden, hidden, 2 * latent),
                "decoder": nn.Sequential(*decoder, nn.Conv2d(width, shape[0], 1)),
            }
        )
        return self.parts.to(memory_format=torch.channels_last)

    def run(self, part: str, inputs: Tensor) -> Tensor:
        """One of the two convolutional parts, on sets x images."""
        with self.hardware.autocast():
            return self.parts[part](inputs.flatten(0, 1)).to(inputs.dtype).unflatten(0, inputs.shape[:2])

    def context(self, encoded: Tensor) -> Normal:
        """q(c | set), where the last axis but one runs over a set's images."""
        return _gaussian(self.parts["statistic"](encoded.mean(-2)))

    def loss(self, index: int) -> Tensor:
        settings = self.settings
        sets = self.draw(index, settings.tasks, ways=1, shots=settings.set_size, queries=0).support
        encoded = self.run("encoder", sets)
        posterior = self.context(encoded)
        context = posterior.rsample()[:, None].expand(-1, settings.set_size, -1)
        latent = _gaussian(self.parts["inference"](torch.cat([encoded, context], 2)))
        logits = self.run("decoder", torch.cat([latent.rsample(), context], 2))[..., : sets.shape[3], : sets.shape[4]]
        reconstruction = F.binary_cross_entropy_with_logits(logits, sets, reduction="sum")
        divergence = kl_divergence(posterior, _gaussian(sets.new_zeros(2))).sum()
        divergence = divergence + kl_divergence(latent, _gaussian(self.parts["latent_prior"](context))).sum()
        warm_up = 1 + 0.5 ** (EPOCHS * index // settings.steps)
        return (reconstruction * warm_up + divergence / warm_up) / sets.shape[:2].numel()

    def scores(self, episodes: Episodes) -> Tensor:
        """Minus KL(q(c | the class's support) || q(c | the query alone))."""
        images, count = torch.cat([episodes.support, episodes.queries], 1), episodes.support.shape[1]
        encoded = torch.cat([self.run("encoder", task) for task in images.split(1)])
        classes = self.context(encoded[:, None, :count].unflatten(2, (episodes.ways, -1)))
        return -kl_divergence(classes, self.context(encoded[:, count:, None, None])).sum(3)
