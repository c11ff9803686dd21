"""The replay study's settings, methods and jobs. The defaults are each published cell's tuned settings."""

import math
from functools import cache
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from sim4c.plan.config import Values, read_settings
from sim4c.plan.errors import UserError
from sim4c.plan.jobs import Job
from sim4c.plan.sources import Sources
from sim4c.plan.study import Method, Request, Settings, Study
from sim4c.plan.validation import Count, CountOrZero, Rate, Several, Weight, validate

Fraction = Annotated[float, Field(gt=0, le=1)]


class ReplaySettings(Settings):
    scenario: Literal["split", "permuted", "rotated"]
    tasks: Annotated[int, Field(ge=1, le=200)]
    network: Literal["mlp", "resnet18"] = "mlp"
    width: Annotated[int, Field(ge=1, le=4096)] = 100
    image_size: Annotated[int, Field(ge=0, le=256)] = 0
    """0 for the size that the data set comes in."""
    lr: Rate
    batch: Count
    epochs: Count = 1
    online: bool = False
    """A single pass over each task."""
    max_batches: CountOrZero = 0
    """End each epoch after this many batches, for a trial run; 0 for all."""
    augment: bool = False
    mean: Several[float] = [0]
    std: Several[Rate] = [1]
    evaluate: Literal["each", "last"] = "each"
    """After each task, or only after the last, which leaves out transfer and forgetting."""

    @model_validator(mode="after")
    def _check_passes(self) -> Self:
        if self.online and self.epochs > 1:
            raise ValueError("online=true is a single pass, so it needs epochs=1")
        return self


class MemorySettings(ReplaySettings):
    buffer: Count = 200


class RehearsalSettings(MemorySettings):
    replay_batch: Count


class DerSettings(RehearsalSettings):
    alpha: Weight = 1


class DerppSettings(DerSettings):
    beta: Weight = 0.5


class AveragedSettings(DerppSettings):
    horizon: Count = 500
    """The running average of the weights spans about this many steps."""


class LookAheadSettings(RehearsalSettings):
    future: Literal["augmented", "next", "split"] = "split"
    """The current batch augmented again, the stream's next batch, or the current batch's second half."""
    losses: Literal["mean", "sum"] = "mean"
    """How the losses before and after the inner step are joined."""
    second_order: bool = True
    inner_scale: Rate = 0.05
    """The inner step's rate, as a multiple of `lr`."""


class DerLookAheadSettings(DerSettings, LookAheadSettings):
    pass


class DerppLookAheadSettings(DerppSettings, LookAheadSettings):
    pass


class GemSettings(MemorySettings):
    margin: Weight = 0.5


class IcarlSettings(MemorySettings):
    penalty: Weight = 1e-5

    @model_validator(mode="after")
    def _check_scenario(self) -> Self:
        if self.scenario != "split":
            raise ValueError("iCaRL needs new classes in each task: use it on a split data set, such as s-mnist")
        return self


class GssSettings(RehearsalSettings):
    compared: Count = 10


class HalSettings(RehearsalSettings):
    anchor_weight: Weight = 0.1
    beta: Annotated[float, Field(ge=0, lt=1)] = 0.5
    gamma: Weight = 0.1
    anchor_steps: CountOrZero = 100
    memory: Literal["ring", "reservoir"] = "ring"
    hindsight: bool = True
    """Whether anchors seek out forgetting, or only the task's mean feature."""


class MerSettings(RehearsalSettings):
    draws: Count = 1
    inner_steps: Count = 4
    beta: Fraction = 0.25
    gamma: Fraction = 1


class LaMamlSettings(RehearsalSettings):
    inner_steps: Count = 5
    step_size_lr: Weight = 0.3
    second_order: bool = False
    clip: Rate = 2


def _method(entry: str, model: type[Settings], **published: object) -> Method:
    return Method(f"sim4c.replay.methods.{entry}", model, published)


METHODS = {
    "joint": _method("sgd:Joint", ReplaySettings, evaluate="last"),
    "sgd": _method("sgd:Sgd", ReplaySettings),
    "er": _method("er:ExperienceReplay", RehearsalSettings),
    "er+sim4c": _method("sim4c:ErWithSiM4C", LookAheadSettings),
    "gem": _method("gem:Gem", GemSettings),
    "agem": _method("agem:AveragedGem", RehearsalSettings),
    "icarl": _method("icarl:Icarl", IcarlSettings),
    "fdr": _method("fdr:FunctionDistance", DerSettings),
    "gss": _method("gss:GradientSelection", GssSettings),
    "hal": _method("hal:HindsightAnchors", HalSettings),
    "der": _method("der:DarkReplay", DerSettings),
    "der+sim4c": _method("sim4c:DerWithSiM4C", DerLookAheadSettings),
    "derpp": _method("der:DarkReplayPlus", DerppSettings),
    "derpp+sim4c": _method("sim4c:DerppWithSiM4C", DerppLookAheadSettings),
    "derpp+average": _method("averaged:AveragedDarkReplay", AveragedSettings),
    "er-ace": _method("er_ace:AsymmetricReplay", RehearsalSettings),
    "mer": _method("mer:MetaReplay", MerSettings),
    "la-maml": _method("la_maml:LookAheadMaml", LaMamlSettings),
}

DOMAINS = {"tasks": 20, "batch": 128, "lr": 0.2}
SMALL_DOMAINS = {"tasks": 5, "batch": 16, "lr": 0.1}
DIGIT_PAIRS = {"scenario": "split", "tasks": 5, "batch": 10, "lr": 0.03}
PHOTOS = {"scenario": "split", "network": "resnet18", "width": 64, "batch": 32, "augment": True}
CIFAR = {"tasks": 5, "epochs": 50, "lr": 0.1, "mean": [0.4914, 0.4822, 0.4465], "std": [0.2470, 0.2435, 0.2615]}
TINY = {"tasks": 10, "epochs": 100, "lr": 0.03, "mean": [0.4802, 0.4480, 0.3975], "std": [0.2770, 0.2691, 0.2821]}
BENCHMARKS: dict[str, Values] = {
    "s-cifar10": PHOTOS | CIFAR,
    "s-tiny-imagenet": PHOTOS | TINY,
    "p-mnist": DOMAINS | {"scenario": "permuted"},
    "r-mnist": DOMAINS | {"scenario": "rotated"},
    "s-mnist": DIGIT_PAIRS,
    "p-digits": SMALL_DOMAINS | {"scenario": "permuted"},
    "r-digits": SMALL_DOMAINS | {"scenario": "rotated"},
    "s-digits": DIGIT_PAIRS | {"lr": 0.1},
}
SHAPES = {"cifar10": (10, 3, 32), "tiny-imagenet": (200, 3, 64), "mnist": (10, 1, 28), "digits": (10, 1, 8)}
"""Classes, channels and size."""
PUBLISHED_BUFFERS = (200, 500, 5120)


@cache
def _tuned() -> Values:
    return read_settings(Path(__file__).with_name("replay_tuned.yaml"))


def published(dataset: str, method: str, given: Values) -> Values:
    """SiM4C takes its base method's settings, and another buffer size those of the nearest published one."""
    chosen = {name: given[name] for name in ("buffer", "online", "batch") if name in given}
    cell = validate(MemorySettings, BENCHMARKS[dataset] | {"epochs": 1} | chosen, f"replay.{method}")
    column = min(range(3), key=lambda index: abs(math.log(PUBLISHED_BUFFERS[index] / cell.buffer)))
    tuned = _tuned().get(dataset, {}).get(method.partition("+")[0], {})
    values = BENCHMARKS[dataset] | {"replay_batch": cell.batch} | ({"epochs": 1} if cell.online else {})
    return values | {name: value[column] if isinstance(value, list) else value for name, value in tuned.items()}


def on_own_data(sources: Sources, dataset: str, method: str, given: Values) -> Values:
    """S-CIFAR-10's settings, with a narrower network and fewer epochs."""
    values = published("s-cifar10", method, given)
    tasks, epochs = max(1, min(5, len(sources.own[dataset].classes("image")) // 2)), min(values["epochs"], 5)
    return values | {"tasks": tasks, "epochs": epochs, "width": 20, "image_size": 32, "mean": [0.5], "std": [0.25]}


def _jobs(request: Request, sources: Sources) -> list[Job]:
    settings, dataset, size = request.settings, request.dataset, request.settings.image_size
    if dataset in sources.own:
        if not size:
            raise UserError(f"replay on {dataset}: your own images need an image_size; the nearest is 32")
        classes, channels = len(sources.own[dataset].classes("image")), sources.own[dataset].channels
        data = sources.own[dataset].prepare("image", size, "lanczos")
    else:
        classes, channels, stored_size = SHAPES[source := dataset.partition("-")[2]]
        data, size = sources.prepare(source, *(size, "lanczos") if size else ()), size or stored_size
    where, values = f"replay.{request.method} on {request.dataset}", settings.model_dump(exclude={"online"})
    if settings.scenario == "split" and classes < settings.tasks:
        raise UserError(f"{where}: each of the tasks needs a class of its own; the nearest is {classes}")
    if not {len(settings.mean), len(settings.std)} <= {1, channels}:
        raise UserError(f"{where}: mean and std need one value, or one for each of the {channels} channels")
    if settings.network == "resnet18" and size <= 8:
        raise UserError(f"{where}: {size} x {size} images are too small for network=resnet18; the nearest is 'mlp'")
    smallest = {"icarl": classes, **dict.fromkeys(("gem", "agem", "fdr", "hal"), settings.tasks)}
    if values.get("buffer", 1) < (least := smallest.get(request.spec.like or request.method, 1)):
        raise UserError(f"{where}: buffer is too small to share out; the nearest is {least}")
    suffix = f"buffer {values['buffer']}" if "buffer" in values else ""
    return [request.job("replay", "sim4c.replay.train:run", values, suffix, data=data)]


STUDY = Study(
    tuple(BENCHMARKS),
    METHODS,
    _jobs,
    on_own_data,
    published,
    reporting=frozenset({"evaluate"}),
    untunable=frozenset({"scenario", "tasks", "buffer", "online"}),
    cell_settings=("buffer", "online"),
)
