"""SiM4C for any training loop (the paper's Algorithm 2). Needs only PyTorch."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn.attention import SDPBackend, sdpa_kernel

Forward = Callable[..., Any]
"""Called as the model is, and returns what the model does."""


def look_ahead(
    model: nn.Module, inner_loss: Callable[[Forward], Tensor], lr: float, *, second_order: bool = True
) -> Forward:
    """Return the model as it would be after one SGD step on `inner_loss(model)`.

    A loss computed with the result has a gradient at the model's own parameters: exact, through the
    step, or with the step held constant if `second_order` is false. Frozen parameters do not step.
    The model's parameters, gradients and buffers, such as batch norm's statistics, stay as they are.
    """
    parameters = {name: parameter for name, parameter in model.named_parameters() if parameter.requires_grad}
    if not parameters:
        raise ValueError("look_ahead needs a model with at least one parameter that requires a gradient")

    def at(weights: dict[str, Tensor]) -> Forward:
        def forward(*args: Any, **kwargs: Any) -> Any:
            state = weights | {name: buffer.clone() for name, buffer in model.named_buffers()}
            return functional_call(model, state, args, kwargs) if state else model(*args, **kwargs)

        return forward

    # The fused attention kernels and cuDNN's recurrent ones have no second derivative.
    with _twice_differentiable(model) if second_order else nullcontext():
        loss = inner_loss(at({}))
    gradients = torch.autograd.grad(loss, list(parameters.values()), create_graph=second_order, allow_unused=True)
    steps = zip(parameters.items(), gradients, strict=True)
    return at({name: weight.sub(gradient, alpha=lr) for (name, weight), gradient in steps if gradient is not None})


@contextmanager
def _twice_differentiable(model: nn.Module) -> Iterator[None]:
    cudnn = torch.backends.cudnn.enabled
    torch.backends.cudnn.enabled = cudnn and not any(isinstance(part, nn.RNNBase) for part in model.modules())
    try:
        with sdpa_kernel(SDPBackend.MATH):
            yield
    finally:
        torch.backends.cudnn.enabled = cudnn
