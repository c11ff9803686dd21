"""ER-ACE (Caccia et al. 2022): new images do not push down the old classes that their batch lacks."""

import torch
import torch.nn.functional as F
from torch import Tensor

from sim4c.engine.graphs import replayable
from sim4c.replay.benchmark import Batch
from sim4c.replay.method import Forward, Step
from sim4c.replay.rehearsal import Rehearsal


@replayable
class AsymmetricReplay(Rehearsal):
    def loss(self, net: Forward, current: Batch, *past: Batch) -> tuple[Tensor, Tensor]:
        logits, replayed = self.passes(net, current, *past)
        classes = torch.arange(logits.shape[1], device=logits.device)
        unseen = classes >= torch.maximum(self.memory.labels.max(), current.labels.max())
        open_classes = unseen.index_fill(0, current.labels, True)
        new = F.cross_entropy(logits.masked_fill(~open_classes, -torch.inf), current.labels)
        return new + F.cross_entropy(replayed, past[0].labels), logits

    def objective(self, step: Step, current: Batch, *past: Batch) -> tuple[Tensor, Tensor]:
        if step.task.number:
            return self.loss(self.net, current, *past)
        logits = self.net(current.images)
        return F.cross_entropy(logits, current.labels), logits
