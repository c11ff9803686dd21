"""Siamese Nets (Koch et al. 2015): learn whether two images are of one class, and take the best-scoring class."""

import torch.nn.functional as F
from torch import Tensor, nn

from sim4c.few_shot.embedding import EmbeddingMethod
from sim4c.few_shot.episodes import Episodes


class SiameseNetwork(EmbeddingMethod):
    def build(self, shape: tuple[int, ...]) -> nn.Module:
        net = super().build(shape)
        self.judge = nn.Linear(self.net.features, 1)
        return nn.ModuleList([net, self.judge])

    def pair_logits(self, episodes: Episodes) -> Tensor:
        """Tasks x queries x ways x shots."""
        support, queries = self.embed(episodes)
        return self.judge((queries[:, :, None, None] - support[:, None]).abs())[..., 0]

    def scores(self, episodes: Episodes) -> Tensor:
        # The logarithm of the mean probability, which keeps apart what a sigmoid would round to 1.
        return F.logsigmoid(self.pair_logits(episodes)).logsumexp(3)

    def loss(self, index: int) -> Tensor:
        """Two classes of two images make four pairs, half of them matching."""
        episodes = self.draw(index, self.settings.tasks, ways=2, shots=1, queries=1)
        logits = self.pair_logits(episodes)[..., 0]
        return F.binary_cross_entropy_with_logits(logits, F.one_hot(episodes.query_labels, 2).to(logits.dtype))
