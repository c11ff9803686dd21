"""Adam, straight on PyTorch's fused kernel.

`torch.optim` imports the compiler, which doubles a job's start-up, and its bookkeeping costs as much as a small step.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from sim4c.engine.state import Stateful


class Adam(Stateful):
    """The update of `torch.optim.AdamW`, and its layout in a checkpoint."""

    def __init__(self, weights: Iterable[Tensor], rate: float, epsilon: float = 1e-8, decay: float = 0.0) -> None:
        self.epsilon, self.decay = epsilon, decay
        self.weights = list(weights)
        self.states: dict[int, dict[str, Tensor]] = {}
        first = self.weights[0]
        self.rate = first.new_full((), rate, dtype=torch.float64 if first.is_cpu else torch.float32)
        """A tensor, so that a recorded step follows a schedule. Each device's kernel reads its own type."""

    def zero_grad(self) -> None:
        for weight in self.weights:
            weight.grad = None

    @torch.no_grad()
    def step(self) -> None:
        """Weights without a gradient stay as they are."""
        rows = [(each, each.grad, *self._state(n)) for n, each in enumerate(self.weights) if each.grad is not None]
        weights, gradients, means, squares, steps = zip(*rows, strict=True)
        torch._foreach_add_(steps, 1)
        torch._fused_adamw_(
            *(weights, gradients, means, squares, (), steps),
            lr=self.rate,
            beta1=0.9,
            beta2=0.999,
            weight_decay=self.decay,
            eps=self.epsilon,
            amsgrad=False,
            maximize=False,
        )

    def _state(self, number: int) -> tuple[Tensor, Tensor, Tensor]:
        if number not in self.states:
            weight = self.weights[number]
            moments = {name: torch.zeros_like(weight) for name in ("exp_avg", "exp_avg_sq")}
            self.states[number] = moments | {"step": weight.new_zeros((), dtype=torch.float32)}
        state = self.states[number]
        return state["exp_avg"], state["exp_avg_sq"], state["step"]

    def state_dict(self) -> dict[str, Any]:
        return {"state": self.states}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.states = state["state"]


def set_rate(optimiser: Adam | torch.optim.Optimizer, rate: float) -> None:
    """A user's own method may bring one of PyTorch's optimisers."""
    if isinstance(optimiser, Adam):
        optimiser.rate.fill_(rate)
    else:
        optimiser.param_groups[0]["lr"] = rate
