"""Matching Nets (Vinyals et al. 2016): attend to the support images by cosine, and add up each class's attention."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from sim4c.few_shot.embedding import EmbeddingMethod
from sim4c.few_shot.episodes import Episodes

FIRST_SCALE = 10.0


class MatchingNetwork(EmbeddingMethod):
    def build(self, shape: tuple[int, ...]) -> nn.Module:
        # Not in the paper: a softmax of bare cosines gives weak gradients.
        self.scale = nn.ParameterList([torch.tensor(FIRST_SCALE)])
        return nn.ModuleList([super().build(shape), self.scale])

    def scores(self, episodes: Episodes) -> Tensor:
        support, queries = (F.normalize(each, dim=-1) for each in self.embed(episodes))
        return (self.scale[0] * torch.einsum("tqf,twsf->tqws", queries, support)).logsumexp(3)
