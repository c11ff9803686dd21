"""Greedy gradient-based sample selection (Aljundi et al. 2019): store images whose gradients differ."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch
from torch import Tensor

from sim4c.nets.classifier import Classifier
from sim4c.replay.benchmark import Batch, Benchmark
from sim4c.replay.item_gradients import item_gram
from sim4c.replay.method import Step, join
from sim4c.replay.methods.er import ExperienceReplay

if TYPE_CHECKING:
    from sim4c.plan.replay import GssSettings

FIRST_SCORE = 0.1
TINY = 1e-20


class GradientSelection(ExperienceReplay):
    settings: GssSettings

    def __init__(self, settings: GssSettings, net: Classifier, benchmark: Benchmark) -> None:
        super().__init__(settings, net, benchmark)
        self.slot_scores = torch.zeros(settings.buffer, dtype=torch.float64)

    def remember(self, step: Step, logits: Tensor) -> None:
        """Scoring waits until the step has been taken."""

    def observe(self, step: Step) -> Tensor:
        loss, memory, batch = super().observe(step), self.memory, step.batch
        batch_score, item_scores = self.similarities(batch) if len(memory) else (FIRST_SCORE, torch.empty(0))
        if room := min(memory.capacity - len(memory), len(batch.labels)):
            self.slot_scores[len(memory) : len(memory) + room] = batch_score
            memory.append(Batch(batch.images[:room], batch.labels[:room]))
        elif batch_score < 1:
            memory.write(self.replacements(item_scores), batch)
        return loss

    def replacements(self, item_scores: Tensor) -> dict[int, int]:
        """Each new image challenges a stored one, drawn by score, and wins more often the less alike it is."""
        rows_by_slot = {}
        for row, (score, draw) in enumerate(
            zip(item_scores.tolist(), torch.rand(len(item_scores)).tolist(), strict=True)
        ):
            slot = int(torch.multinomial(self.slot_scores + TINY, 1))
            if draw * (float(self.slot_scores[slot]) + score) < self.slot_scores[slot]:
                self.slot_scores[slot], rows_by_slot[slot] = score, row
        return rows_by_slot

    def similarities(self, batch: Batch) -> tuple[float, Tensor]:
        """One plus the largest cosine with a few stored images: of the batch's gradient, and of each image's."""
        count = len(batch.labels)
        self.net.eval()
        gram = item_gram(self.net, self.present(join(batch, self.memory.sample(self.settings.compared)), False))[1]
        self.net.train()
        norms = gram.diagonal().sqrt() + TINY
        along_stored = gram[:count, count:] / norms[count:]
        whole = along_stored.sum(0).max() / (gram[:count, :count].sum().clamp(min=0).sqrt() + TINY)
        scores = (1 + torch.cat([whole[None], along_stored.amax(1) / norms[:count]])).nan_to_num(2).clamp(0, 2)
        return scores[0].item(), scores[1:].cpu().double()
