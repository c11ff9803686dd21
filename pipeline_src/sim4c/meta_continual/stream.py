"""One meta-test stream: classes arrive one after another, and accuracy is taken as they accumulate."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn

from sim4c.data.augment import symmetric_views
from sim4c.engine.loop import Diverged
from sim4c.meta_continual.heads import Head

FEATURE_BATCH = 64


def draw_classes(pool: int, count: int, order: str, random: torch.Generator) -> Tensor:
    """Both orders have the same classes. Sorted means alphabet by alphabet, as published."""
    drawn = torch.randperm(pool, generator=random)[:count]
    return drawn.sort().values if order == "sorted" else drawn


@torch.no_grad()
def extract_features(trunk: nn.Module, classes: Tensor, views: int = 1) -> Tensor:
    """A frozen trunk treats each image alone, so its features can be taken ahead of the stream."""
    trunk.eval()
    batches = classes.flatten(0, 1).split(max(1, FEATURE_BATCH // views))
    by_view = (trunk(torch.cat(symmetric_views(batch)[:views])).chunk(views) for batch in batches)
    features = torch.cat([torch.cat(each, 1) for each in by_view])
    if not features.isfinite().all():
        raise Diverged("the trunk's features are not finite")
    return features.unflatten(0, classes.shape[:2])


@torch.no_grad()
def learn_stream(
    head: Head, inputs: Tensor, labels: Tensor, shots: int, points: int
) -> Iterator[tuple[int, float, float]]:
    """Yield the classes learned, and the accuracy in percent on their held-out and on their seen images.

    `inputs[i]` holds the drawings of class `labels[i]`, of which the first `shots` are learned.
    """
    learned = 0
    for count in sorted({-(-len(labels) * point // points) for point in range(1, points + 1)}):
        head.learn(inputs[learned:count, :shots].flatten(0, 1), labels[learned:count].repeat_interleave(shots))
        learned = count
        right = (head.predict(inputs[:count].flatten(0, 1)).view(count, -1) == labels[:count, None]).double()
        yield count, 100 * right[:, shots:].mean().item(), 100 * right[:, :shots].mean().item()
