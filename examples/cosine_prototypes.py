"""An own few-shot method: prototypes compared by cosine."""

import torch.nn.functional as F

from sim4c.few_shot.embedding import EmbeddingMethod


class CosinePrototypes(EmbeddingMethod):
    def scores(self, episodes):
        support, queries = self.embed(episodes)
        prototypes = F.normalize(support.mean(2), dim=2)
        return self.settings.sharpness * F.normalize(queries, dim=2) @ prototypes.mT
