"""An own replay method: experience replay with noise on the replayed images."""

import torch
import torch.nn.functional as F

from sim4c.replay.method import join
from sim4c.replay.rehearsal import Rehearsal


class NoisyReplay(Rehearsal):
    def loss(self, net, current, past):
        noisy = past._replace(images=past.images + self.settings.noise * torch.randn_like(past.images))
        both = join(current, noisy)
        logits = net(both.images)
        return F.cross_entropy(logits, both.labels), logits[: len(current.labels)]
