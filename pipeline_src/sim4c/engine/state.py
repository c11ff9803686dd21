"""What a checkpoint holds, found without each method having to list it."""

from typing import Any

import torch
from torch import Tensor, nn


class Stateful:
    """Saves every attribute that is a module, an optimiser, a `Stateful`, or tensors and plain values.

    Anything else (settings, data sets, functions) is taken to be rebuilt by `__init__`.
    """

    def state_dict(self) -> dict[str, Any]:
        parts = {name: part.state_dict() for name, part in vars(self).items() if _has_state(part)}
        values = {name: value for name, value in vars(self).items() if _is_plain(value)}
        return {"parts": parts, "values": values}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name, part in state["parts"].items():
            getattr(self, name).load_state_dict(part)
        vars(self).update(state["values"])


def _has_state(value: object) -> bool:
    return isinstance(value, nn.Module | torch.optim.Optimizer | Stateful)


def _is_plain(value: object) -> bool:
    if isinstance(value, dict):
        return all(map(_is_plain, value.items()))
    if type(value) in (list, tuple):
        return all(map(_is_plain, value))  # type: ignore[call-overload]
    # A parameter belongs to its module: a restored copy would no longer be the one that is trained.
    return isinstance(value, Tensor | int | float | str | None) and not isinstance(value, nn.Parameter)


def random_state(device: torch.device) -> dict[str, Tensor]:
    states = {"cpu": torch.get_rng_state()}
    if device.type == "cuda":
        states["cuda"] = torch.cuda.get_rng_state(device)
    return states


def set_random_state(states: dict[str, Tensor], device: torch.device) -> None:
    torch.set_rng_state(states["cpu"].cpu())
    if device.type == "cuda" and "cuda" in states:
        torch.cuda.set_rng_state(states["cuda"].cpu(), device)
