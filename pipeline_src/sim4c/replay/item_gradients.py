"""Inner products between the gradients of single images, without a backward pass for each.

A layer's gradient for one image is an outer product of its input x and its output error e, summed over
positions. For a linear layer two images' gradients therefore have the product (x . x' + 1)(e . e').
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from sim4c.replay.benchmark import Batch

BLOCK_VALUES = 2**25


def item_gram(net: nn.Module, batch: Batch) -> tuple[Tensor, Tensor]:
    """Each image's cross-entropy, with its graph, and the products of all pairs of their gradients.

    The images must not affect each other, so batch norm has to be in evaluation mode.
    """
    calls: list[tuple[nn.Module, Tensor, Tensor]] = []

    def record(layer: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> None:
        calls.append((layer, inputs[0], output))

    hooks = [layer.register_forward_hook(record) for layer in net.modules() if "weight" in layer._parameters]
    try:
        losses = F.cross_entropy(net(batch.images), batch.labels, reduction="none")
    finally:
        for hook in hooks:
            hook.remove()
    errors = torch.autograd.grad(losses.sum(), [output for _, _, output in calls], retain_graph=True)
    with torch.no_grad():
        gram = losses.new_zeros(len(losses), len(losses))
        for (layer, inputs, _), error in zip(calls, errors, strict=True):
            _add_layer(gram, layer, inputs, error)
    return losses, gram


def _add_layer(gram: Tensor, layer: Any, inputs: Tensor, error: Tensor) -> None:
    if isinstance(layer, nn.Linear):
        gram += (inputs @ inputs.T).add_(1).mul_(error @ error.T)
    elif isinstance(layer, nn.BatchNorm2d):
        standard = F.batch_norm(inputs, layer.running_mean, layer.running_var, eps=layer.eps)
        gradients = torch.cat([(standard * error).sum((2, 3)), error.sum((2, 3))], 1)
        gram += gradients @ gradients.T
    else:
        patches = F.unfold(inputs, layer.kernel_size, padding=layer.padding, stride=layer.stride).mT
        # A few filters at a time, so that memory does not grow with the whole network times the batch.
        for errors in error.flatten(2).split(max(1, BLOCK_VALUES // (len(gram) * patches.shape[2])), 1):
            gradients = (errors @ patches).flatten(1)
            gram += gradients @ gradients.T
