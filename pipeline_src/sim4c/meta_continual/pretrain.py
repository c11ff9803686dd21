"""The pre-training stage: train a trunk, and keep it at evenly spaced steps."""

from pathlib import Path

from torch import Tensor, nn

from sim4c.engine.context import Context, Outcome
from sim4c.engine.loop import Process, run_steps
from sim4c.engine.weights import save_weights
from sim4c.meta_continual.classes import load_pools
from sim4c.meta_continual.method import Method


class Pretraining(Process):
    def __init__(self, method: Method, folder: Path) -> None:
        self.method, self.folder = method, folder
        self.kept_steps = snapshot_steps(method.settings.steps, method.settings.snapshots)

    def step(self, index: int) -> dict[str, Tensor]:
        values = self.method.step(index)
        if index + 1 in self.kept_steps:
            save_trunk(self.method.trunk, trunk_file(self.folder, index + 1))
        return values


def save_trunk(trunk: nn.Module, file: Path) -> None:
    save_weights(file, "sim4c_trunk", trunk.state_dict())


def snapshot_steps(steps: int, snapshots: int) -> list[int]:
    return sorted({-(-steps * part // snapshots) for part in range(1, snapshots + 1)})


def trunk_file(folder: Path, step: int) -> Path:
    return folder / f"trunk-{step}.safetensors"


def run(context: Context) -> Outcome:
    settings, device = context.settings, context.hardware.device
    classes = load_pools(context.inputs["data"], settings.validation, device).train
    if settings.steps:
        pretraining = Pretraining(context.method(settings, classes, context.hardware), context.outbox)
        run_steps(pretraining, settings.steps, context.monitor, device)
    else:
        save_trunk(
            context.method.build_trunk(settings, classes.shape[2], context.hardware), trunk_file(context.outbox, 0)
        )
    return Outcome()
