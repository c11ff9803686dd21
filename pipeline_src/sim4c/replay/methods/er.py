"""Experience replay (Riemer et al. 2019)."""

import torch.nn.functional as F
from torch import Tensor

from sim4c.engine.graphs import replayable
from sim4c.replay.benchmark import Batch
from sim4c.replay.method import Forward, join
from sim4c.replay.rehearsal import Rehearsal


@replayable
class ExperienceReplay(Rehearsal):
    """One pass and one mean over new and past images. Two separate means would double the learning rate."""

    def loss(self, net: Forward, current: Batch, *past: Batch) -> tuple[Tensor, Tensor]:
        both = join(current, *past)
        logits = net(both.images)
        return F.cross_entropy(logits, both.labels), logits[: len(current.labels)]
