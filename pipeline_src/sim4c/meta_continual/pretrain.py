"""The pre-training stage: train a trunk, and keep it at evenly spaced steps."""

from pathlib import Path

from safetensors.torch import save_file
from torch import Tensor, nn

from sim4c.engine.context import Context, Outcome
from sim4c.engine.loop import Process, run_steps
from sim4c.meta_continual.classes import load_pools
from sim4c.meta_continual.method import Method
from sim4c.plan.files import atomic

TRUNK_FORMAT = "1"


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
    weights = {name: weight.contiguous() for name, weight in trunk.state_dict().items()}
    with atomic(file) as partial:
        save_file(weights, partial, metadata={"sim4c_trunk": TRUNK_FORMAT})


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
