"""MAML in stock PyTorch, one task at a time: the oracle of the tests, and the reference of the benchmark."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch
import torch.nn.functional as F
from torch import Tensor

from sim4c.few_shot.episodes import Episodes
from sim4c.nets.conv4 import BLOCKS

if TYPE_CHECKING:
    from sim4c.plan.few_shot import MamlSettings


def plain_conv4(maps: Tensor, weights: dict[str, Tensor], leak: float = 0.0) -> Tensor:
    for block in range(BLOCKS):
        maps = F.conv2d(maps, weights[f"filters{block}"].permute(0, 3, 1, 2).contiguous(), padding=1)
        maps = F.batch_norm(maps, None, None, weights[f"scale{block}"], weights[f"shift{block}"], training=True)
        maps = F.max_pool2d(F.leaky_relu(maps, leak) if leak else maps.relu(), 2)
    return F.linear(maps.flatten(1), weights["head"], weights["bias"])


def plain_meta_loss(start: dict[str, Tensor], episodes: Episodes, settings: MamlSettings) -> Tensor:
    losses = []
    for support, queries in zip(episodes.support, episodes.queries, strict=True):
        weights = start
        for _ in range(settings.inner_steps):
            loss = F.cross_entropy(plain_conv4(support, weights), episodes.support_labels[0])
            gradients = torch.autograd.grad(loss, list(weights.values()), create_graph=settings.second_order)
            weights = {n: weights[n] - settings.inner_lr * each for n, each in zip(weights, gradients, strict=True)}
        if settings.transductive:
            logits = plain_conv4(queries, weights)
        else:
            logits = torch.stack([plain_conv4(torch.cat([support, query[None]]), weights)[-1] for query in queries])
        losses.append(F.cross_entropy(logits, episodes.query_labels[0]))
    return torch.stack(losses).mean()
