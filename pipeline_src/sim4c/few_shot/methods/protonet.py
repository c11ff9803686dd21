"""Prototypical Networks (Snell et al. 2017): a query belongs to the nearest class mean."""

from torch import Tensor

from sim4c.few_shot.embedding import EmbeddingMethod
from sim4c.few_shot.episodes import Episodes


class PrototypicalNetwork(EmbeddingMethod):
    def scores(self, episodes: Episodes) -> Tensor:
        support, queries = self.embed(episodes)
        prototypes = support.mean(2)
        # Minus the squared distance, less the query's own length, which is the same for every class.
        return 2 * queries @ prototypes.mT - prototypes.square().sum(2)[:, None]
