"""The meta-continual study's settings, methods and jobs. The defaults are the published protocol's."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from sim4c.plan.config import Values
from sim4c.plan.errors import UserError
from sim4c.plan.jobs import Job
from sim4c.plan.own_split import class_count, fewest_images
from sim4c.plan.sources import Sources
from sim4c.plan.study import Method, Request, Settings, Study
from sim4c.plan.validation import Count, CountOrZero, Rate, Several, Steps, Weight

DRAWINGS = 20
TEST_CLASSES = {"omniglot": 659, "glyphs": 120}


class Network(Settings):
    width: Annotated[int, Field(ge=1, le=2048)] = 256
    hidden_factor: Annotated[int, Field(ge=0, le=64)] = 0
    """A hidden layer in the head, of this many times `width` units."""
    outputs: Count = 1000
    """The head has at least this many outputs, and more if there are more classes."""
    image_size: Annotated[int, Field(ge=8, le=256)] = 28
    resize: Literal["lanczos", "bilinear", "ink"] = "lanczos"


class Pretraining(Network):
    steps: Steps = 100_000
    lr: Rate = 1e-3
    schedule: Literal["constant", "cosine"] = "constant"
    weight_decay: Weight = 0
    clip: Weight = 0
    """Limit on each entry of the gradient; 0 for none."""
    distortion: Annotated[float, Field(ge=0, lt=0.5)] = 0
    """Strength of the random affine map that augments pre-training images."""
    snapshots: Annotated[int, Field(ge=1, le=100)] = 1
    """How many evenly spaced trunks are kept and meta-tested."""


class MetaTesting(Settings):
    classes: Count = 600
    shots: Count = 15
    heads: Several[Literal["adam", "sgd", "ncm", "lda"]] = ["adam"]
    orders: Several[Literal["sorted", "shuffled"]] = ["sorted"]
    streams: Count = 5
    curve_points: Count = 12
    adam_rates: Several[Rate] = [1e-3]
    """Of several, the best on a stream of meta-training classes is taken."""
    sgd_rates: Several[Rate] = [1e-3, 3e-3, 1e-2, 3e-2, 1e-1]
    shrinkage: Annotated[float, Field(gt=0, le=1)] = 0.5
    views: Annotated[int, Field(ge=1, le=8)] = 1
    """An image's features are those of this many of its turns and mirror images, joined."""
    plastic: Literal["head", "all"] = "head"

    @model_validator(mode="after")
    def _check_measurement(self) -> Self:
        if self.plastic == "all" and (self.views > 1 or not set(self.heads) <= {"adam", "sgd"}):
            raise ValueError("plastic=all needs views=1 and a head that takes gradient steps, such as heads=[adam]")
        if len({*self.heads, *self.orders}) < len(self.heads) + len(self.orders):
            raise ValueError("heads and orders should name each choice once")
        return self


class UntrainedSettings(Network, MetaTesting):
    @model_validator(mode="after")
    def _check_size(self) -> Self:
        if self.image_size != 28:
            raise ValueError("this network needs image_size=28")
        return self


class MetaContinualSettings(Pretraining, MetaTesting):
    measure: Literal["accuracy", "cost"] = "accuracy"
    """`cost` times `steps` steps and takes their peak memory, in place of training and testing."""


class OnlineSettings(MetaContinualSettings):
    network: Literal["instance", "strided"] = "instance"
    gate: bool = False
    adapt: Literal["head", "all"] = "head"
    """What the inner loop changes. The gate is never part of it."""
    inner_classes: Annotated[int, Field(ge=1, le=50)] = 1
    inner_steps: Count = 1
    inner_lr: Rate = 0.1
    inner_from_second_half: bool = False
    second_order: bool = True
    judge_seen: bool = True
    """Whether the inner loop's own images are in the outer loss."""
    unseen: CountOrZero = DRAWINGS - 1
    """At most this many other images of each inner class are in the outer loss."""
    remember: CountOrZero = 64
    reset_own: bool = True
    reset_random: CountOrZero = 5

    @model_validator(mode="after")
    def _check_episode(self) -> Self:
        size = {"instance": 28, "strided": 84}[self.network]
        shots, extra = divmod(self.inner_steps, self.inner_classes)
        if self.image_size != size:
            raise ValueError(f"network={self.network} needs image_size={size}")
        if self.gate and self.network != "instance":
            raise ValueError("gate=true needs network=instance")
        if extra or shots > DRAWINGS:
            raise ValueError(
                f"inner_steps must be 1 to {DRAWINGS} for each of the {self.inner_classes} inner_classes; "
                f"the nearest is {min(max(shots, 1), DRAWINGS) * self.inner_classes}"
            )
        if not (self.judge_seen or self.remember or min(self.unseen, DRAWINGS - shots)):
            raise ValueError("the outer loss has no images: set judge_seen, unseen or remember")
        return self


class OctantSettings(MetaContinualSettings):
    objective: Literal["cosine", "sim4c"] = "cosine"
    batch: Annotated[int, Field(ge=2, le=100_000)] = 128
    logit_scale: Rate = 16
    margin: Weight = 0.1
    symmetries: bool = True
    """Whether each turn and mirror image of a class is a class of its own in pre-training."""


ONLINE = "sim4c.meta_continual.online:OnlineMetaLearner"
UNTRAINED = "sim4c.meta_continual.untrained:Untrained"
SEARCHED_RATES = {"adam_rates": [1e-4, 3e-4, 1e-3, 3e-3]}
ANML = {"steps": 20_000, "gate": True, "adapt": "all", "inner_steps": 20, "second_order": False, "reset_random": 0}
OML = {
    "network": "strided",
    "image_size": 84,
    "resize": "bilinear",
    "lr": 1e-4,
    "inner_lr": 0.03,
    "inner_from_second_half": True,
    "judge_seen": False,
    "reset_random": 0,
    **SEARCHED_RATES,
}
OML_ORIGINAL = {
    "steps": 15_000,
    "hidden_factor": 4,
    "inner_steps": 19,
    "remember": 10,
    "second_order": False,
    "clip": 5,
}
OML_IMPROVED = {"steps": 700_000, "inner_classes": 3, "inner_steps": 15, "unseen": 5, "remember": 15}
OCTANT = {
    "steps": 5000,
    "lr": 1e-2,
    "schedule": "cosine",
    "weight_decay": 0.05,
    "width": 32,
    "image_size": 32,
    "resize": "ink",
    "distortion": 0.15,
    "heads": ["lda"],
    "views": 8,
}
METHODS = {
    "sim4c": Method(ONLINE, OnlineSettings),
    "anml": Method(ONLINE, OnlineSettings, ANML | SEARCHED_RATES),
    "oml": Method(ONLINE, OnlineSettings, OML | OML_ORIGINAL),
    "oml-improved": Method(ONLINE, OnlineSettings, OML | OML_IMPROVED),
    "untrained": Method(UNTRAINED, UntrainedSettings, SEARCHED_RATES),
    "finetune": Method(UNTRAINED, UntrainedSettings, {"plastic": "all", "adam_rates": [1e-5, 1e-4, 1e-3]}),
    "octant": Method("sim4c.meta_continual.octant:Octant", OctantSettings, OCTANT),
}


def on_own_data(sources: Sources, dataset: str, method: str, given: Values) -> Values:
    """The published settings, cut to what the folder has."""
    classes, published = sources.own[dataset].classes("class"), METHODS[method].published
    images, inner_classes = fewest_images(classes), published.get("inner_classes", 1)
    return {
        "classes": min(600, class_count(classes, "test")),
        "shots": max(1, min(15, 3 * images // 4)),
        "inner_steps": min(published.get("inner_steps", 1), inner_classes * images),
    }


def _check_own_data(request: Request, trained: int, images: int) -> None:
    settings, where = request.settings, f"meta_continual.{request.method} on {request.dataset}"
    if isinstance(settings, OnlineSettings):
        if settings.inner_steps > images * settings.inner_classes:
            raise UserError(
                f"{where}: too few images for inner_steps; the nearest is {images * settings.inner_classes}"
            )
        if settings.inner_classes > trained - trained // 2 * settings.inner_from_second_half:
            raise UserError(
                f"{where}: {trained} training classes are too few for inner_classes={settings.inner_classes}"
            )


def _jobs(request: Request, sources: Sources) -> list[Job]:
    settings: MetaContinualSettings = request.settings
    if (dataset := request.dataset) in sources.own:
        classes = sources.own[dataset].classes("class")
        limit, images = class_count(classes, "test"), fewest_images(classes)
        _check_own_data(request, class_count(classes, "train"), images)
        data = sources.own[dataset].prepare("class", settings.image_size, settings.resize, equal=True)
    else:
        limit, images = TEST_CLASSES[dataset], DRAWINGS
        data = sources.prepare(dataset, settings.image_size, settings.resize)
    if settings.shots >= images:
        raise UserError(f"shots: should be less than {images}, the images in the smallest class of {dataset}")
    testing = {"steps": 0, "snapshots": 1} | settings.model_dump()
    measure = testing.pop("measure", "accuracy")
    training = {name: testing[name] for name in testing if name == "validation" or name not in MetaTesting.model_fields}
    if measure == "cost":
        # Here the machine is what is measured, so it belongs in the key.
        training |= request.config.model_dump(include={"device", "threads", "cuda_graphs"})
        return [request.job("meta_cost", "sim4c.meta_continual.cost:run", training, "cost", data=data)]
    if settings.classes > limit:
        raise UserError(f"classes: {dataset} has too few for {settings.classes}; the nearest is {limit}")
    train = request.job("meta_train", "sim4c.meta_continual.pretrain:run", training, "train", data=data)
    return [
        train,
        request.job("meta_test", "sim4c.meta_continual.meta_test:run", testing, "test", data=data, trunk=train),
    ]


STUDY = Study(
    tuple(TEST_CLASSES),
    METHODS,
    _jobs,
    on_own_data,
    reporting=frozenset({"heads", "orders", "streams", "curve_points", "snapshots", "measure"}),
    untunable=frozenset({"classes", "shots"}),
)
