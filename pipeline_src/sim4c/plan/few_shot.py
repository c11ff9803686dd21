"""The few-shot study's settings, methods and jobs. The defaults are each method's published ones."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from sim4c.plan.config import Values
from sim4c.plan.errors import UserError
from sim4c.plan.jobs import Job
from sim4c.plan.own_split import class_count, fewest_images
from sim4c.plan.sources import Sources
from sim4c.plan.study import Method, Request, Settings, Study
from sim4c.plan.validation import Count, CountOrZero, Rate, Steps, Weight, validate

Ways = Annotated[int, Field(ge=2, le=1000)]
Tasks = Annotated[int, Field(ge=1, le=1024)]
InnerSteps = Annotated[int, Field(ge=1, le=1000)]
Share = Annotated[float, Field(ge=0, lt=1)]


class Cell(Settings):
    ways: Ways = 5
    shots: Count = 1


class FewShotSettings(Cell):
    queries: Count = 15
    """For each class, at evaluation."""
    split: Literal["vinyals", "own"] = "own"
    """Omniglot's 1028 / 172 / 423 characters, or the data set's own split."""
    rotations: bool = False
    """Each quarter turn of a class is a class of its own, in all three parts."""
    mirrors: bool = False
    """So is each turn of its mirror image, in training only."""
    image_size: Annotated[int, Field(ge=16, le=256)] = 28
    resize: Literal["lanczos", "bilinear", "ink"] = "bilinear"
    distortion: Annotated[float, Field(ge=0, lt=0.5)] = 0
    width: Annotated[int, Field(ge=1, le=1024)] = 64
    steps: Steps = 60_000
    tasks: Tasks = 32
    """Episodes in one training step."""
    lr: Rate = 1e-3
    schedule: Literal["constant", "cosine", "linear", "halving"] = "constant"
    evaluations: Annotated[int, Field(ge=1, le=1000)] = 50
    """Evenly spaced checkpoints. The best on `curve_episodes` validation episodes is tested."""
    curve_episodes: Count = 200
    test_episodes: Annotated[int, Field(ge=2, le=100_000)] = 600

    @model_validator(mode="after")
    def _check_views(self) -> Self:
        if self.mirrors and not self.rotations:
            raise ValueError("mirrors=true needs rotations=true")
        return self


class EpisodicSettings(FewShotSettings):
    train_queries: CountOrZero = 0
    """For each class, in training; 0 for as many as `shots`."""


class NormSettings(FewShotSettings):
    transductive: bool = False
    """Whether batch norm lets a query's prediction depend on the other queries."""


class MatchingSettings(NormSettings, EpisodicSettings):
    pass


class ProtonetSettings(MatchingSettings):
    train_ways: Ways = 60


class StatisticianSettings(NormSettings):
    set_size: Count = 5
    latent: Count = 16


class MemoryModuleSettings(FewShotSettings):
    slots: Count = 8192
    dropout: Share = 0.7

    @model_validator(mode="after")
    def _check_slots(self) -> Self:
        if self.slots < self.tasks:
            raise ValueError(f"each of the tasks writes to the memory, so slots must be at least {self.tasks}")
        return self


class AdaptingSettings(NormSettings):
    inner_steps: InnerSteps = 1
    inner_lr: Rate = 0.4


class ReptileSettings(AdaptingSettings):
    train_shots: Count = 10
    inner_batch: Count = 10
    test_batch: Count = 5
    test_steps: InnerSteps = 50


class MetaGradientSettings(AdaptingSettings, EpisodicSettings):
    transductive: bool = True
    second_order: bool = True
    clip: Weight = 0
    """Limit on each entry of the meta-gradient; 0 for none."""


class MamlSettings(MetaGradientSettings):
    test_steps: InnerSteps = 3


class MamlPlusSettings(MetaGradientSettings):
    multi_step_share: Share = 0.1
    """Over this part of training, the losses after the earlier inner steps fade out."""


class EnMamlSettings(MamlSettings):
    memory: Annotated[int, Field(ge=1, le=100)] = 1
    """How many earlier meta-batches are kept."""
    stored: Literal["episodes", "gradients"] = "episodes"
    current_weight: Rate = 0.9
    past_weight: Weight = 0.1
    weighting: Literal["fixed", "trained", "positive"] = "fixed"
    projection: bool = True


def _method(entry: str, model: type[Settings], **published: object) -> Method:
    return Method(f"sim4c.few_shot.methods.{entry}", model, published)


METHODS = {
    "siamese": _method("siamese:SiameseNetwork", NormSettings, distortion=0.1),
    "matching": _method("matching:MatchingNetwork", MatchingSettings, tasks=8, train_queries=5),
    "statistician": _method("statistician:NeuralStatistician", StatisticianSettings, steps=150_000),
    "memory-module": _method("memory_module:MemoryModule", MemoryModuleSettings, tasks=16, lr=1e-4, steps=3_000_000),
    "meta-network": _method("meta_network:MetaNetwork", EpisodicSettings, tasks=1, train_queries=5, steps=150_000),
    "protonet": _method(
        "protonet:PrototypicalNetwork", ProtonetSettings, tasks=1, train_queries=5, steps=20_000, schedule="halving"
    ),
    "reptile": _method(
        "reptile:Reptile",
        ReptileSettings,
        tasks=5,
        lr=1,
        schedule="linear",
        inner_lr=1e-3,
        inner_steps=5,
        steps=100_000,
    ),
    "fomaml": _method("maml:Maml", MamlSettings, second_order=False),
    "maml": _method("maml:Maml", MamlSettings),
    "maml++": _method(
        "maml_plus:MamlPlus", MamlPlusSettings, tasks=8, inner_lr=0.1, inner_steps=5, steps=50_000, schedule="cosine"
    ),
    "en-maml": _method("en_maml:EnMaml", EnMamlSettings),
}
CHARACTERS: Values = {"rotations": True}
DATASETS: dict[str, Values] = {
    "omniglot": CHARACTERS | {"split": "vinyals"},
    "glyphs": CHARACTERS,
    "mini-imagenet": {"image_size": 84, "train_queries": 15, "distortion": 0},
}
IMAGES_PER_CLASS = {"omniglot": 20, "glyphs": 20}
MAML_FAMILY = ("maml", "fomaml", "en-maml")


def _on_photos(method: str, shots: int) -> Values:
    if method in MAML_FAMILY:
        return {"width": 32, "tasks": 4, "inner_lr": 0.01, "inner_steps": 5, "test_steps": 10, "clip": 10}
    others: dict[str, Values] = {
        "maml++": {"width": 48, "tasks": 2, "schedule": "constant", "multi_step_share": 0.15, "clip": 10},
        "reptile": {"width": 32, "inner_steps": 8, "train_shots": 15, "test_batch": 5 if shots == 1 else 15},
        "protonet": {"train_ways": 30 if shots == 1 else 20},
    }
    return others.get(method, {})


def _with_many_ways(method: str) -> Values:
    if method in MAML_FAMILY:
        return {"tasks": 16, "inner_lr": 0.1, "inner_steps": 5, "test_steps": 5}
    if method == "reptile":
        return {"inner_lr": 5e-4, "inner_batch": 20, "inner_steps": 10, "test_batch": 10, "steps": 200_000}
    return {}


def _cell(method: str, given: Values) -> Cell:
    return validate(Cell, {name: given[name] for name in ("ways", "shots") if name in given}, f"few_shot.{method}")


def published(dataset: str, method: str, given: Values) -> Values:
    cell = _cell(method, given)
    if dataset == "mini-imagenet":
        return DATASETS[dataset] | _on_photos(method, cell.shots)
    return DATASETS.get(dataset, {}) | (_with_many_ways(method) if cell.ways > 10 else {})


def on_own_data(sources: Sources, dataset: str, method: str, given: Values) -> Values:
    """Omniglot's settings without its rotations, cut to what the folder has."""
    classes = sources.own[dataset].classes("class")
    cell, images = _cell(method, given), fewest_images(classes)
    queries, train_ways = max(1, images - cell.shots), max(2, min(60, class_count(classes, "train")))
    values = {"image_size": 32, "queries": min(15, queries), "train_ways": train_ways, "train_shots": min(10, images)}
    values |= {"set_size": min(5, images), "train_queries": min(cell.shots if "maml" in method else 5, queries)}
    return values | (_with_many_ways(method) if cell.ways > 10 else {})


def _jobs(request: Request, sources: Sources) -> list[Job]:
    settings, dataset = request.settings, request.dataset
    values, where = settings.model_dump(), f"few_shot.{request.method} on {dataset}"
    if settings.split == "vinyals" and dataset != "omniglot":
        raise UserError(f"{where}: split=vinyals is Omniglot's; the nearest is 'own'")
    needed = settings.shots + max(settings.queries, values.get("train_queries", 0))
    if dataset in sources.own:
        classes = sources.own[dataset].classes("class")
        images, data = (
            fewest_images(classes),
            sources.own[dataset].prepare("class", settings.image_size, settings.resize),
        )
        for part in ("train", "validation", "test"):
            if (count := class_count(classes, part) * (4 if settings.rotations else 1)) < settings.ways:
                raise UserError(f"{where}: {settings.ways} ways need as many classes, but its {part} part has {count}")
    else:
        images = IMAGES_PER_CLASS.get(dataset, needed)
        data = sources.prepare(dataset, settings.image_size, settings.resize)
    if needed > images:
        raise UserError(f"{where}: shots and queries add up to {needed}, but a class has only {images} images")
    suffix = f"{settings.ways}-way {settings.shots}-shot"
    return [request.job("few_shot", "sim4c.few_shot.train:run", values, suffix, data=data)]


STUDY = Study(
    tuple(DATASETS),
    METHODS,
    _jobs,
    on_own_data,
    published,
    untunable=frozenset({"ways", "shots", "queries", "split", "rotations", "test_episodes"}),
    cell_settings=("ways", "shots"),
)
