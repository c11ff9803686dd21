"""Small data sets and in-process jobs."""

import copy
import pkgutil
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch
from PIL import Image

from sim4c.data.imageset import PREPARED_FILE, TEST, TRAIN, ImageSet
from sim4c.engine import graphs
from sim4c.engine.context import Context
from sim4c.engine.hardware import Hardware
from sim4c.engine.monitor import FileMonitor
from sim4c.few_shot.train import Training
from sim4c.meta_continual import meta_test, pretrain
from sim4c.plan import few_shot, meta_continual, replay
from sim4c.replay.train import Stream

CPU = torch.device("cpu")


@cache
def blobs(classes, each, size, channels=1):
    """Each class is a fixed coarse pattern under noise."""
    random = np.random.default_rng(0)
    patterns = np.kron(random.random((classes, 1, channels, 4, 4)) < 0.5, np.ones((size // 4, size // 4)))
    images = 200 * patterns + random.integers(55, size=(classes, each, channels, size, size))
    return images.astype(np.uint8).reshape(-1, channels, size, size), np.arange(classes).repeat(each)


def characters(size=28, classes=24, tested=8):
    images, labels = blobs(classes, 20, size)
    parts = np.where(labels < classes - tested, TRAIN, TEST).astype(np.uint8)
    return ImageSet(images, labels, parts, [f"alphabet{label // 4:03}/{label}" for label in range(classes)])


def pictures(channels=1):
    images, labels = blobs(10, 30, 8, channels)
    parts = np.where(np.arange(len(labels)) % 3, TRAIN, TEST).astype(np.uint8)
    return ImageSet(images, labels, parts, list("0123456789"))


def replay_settings(method, dataset="s-digits", **changes):
    spec = replay.METHODS[method]
    given = {"buffer": 20, "width": 12, "batch": 8, "replay_batch": 6, "anchor_steps": 3} | changes
    values = spec.published | replay.published(dataset, method, given) | given
    assert changes.keys() <= spec.model.model_fields.keys()
    return spec.model(**{name: value for name, value in values.items() if name in spec.model.model_fields})


def stream(method, dataset="s-digits", seed=0, **changes):
    torch.manual_seed(seed)
    settings = replay_settings(method, dataset, **changes)
    kind = pkgutil.resolve_name(replay.METHODS[method].entry)
    return Stream(pictures(len(settings.mean)), kind, settings, seed, Hardware())


def advance(process, steps=None, start=0):
    for index in range(start, process.starts[-1] if steps is None else steps):
        process.step(index)
    return process


def flat(tensors):
    return torch.cat([tensor.detach().flatten() for tensor in tensors])


def twin(method):
    """A copy of a replay method that shares nothing that it learns."""
    other = copy.copy(method)
    other.net = copy.deepcopy(method.net)
    other.weights = list(other.net.parameters())
    return other


class Interrupted(Exception):
    pass


class BreakingMonitor(FileMonitor):
    """Checkpoints after every `every` steps, and then dies."""

    def __init__(self, folder, every):
        super().__init__("test", folder, CPU, 0)
        self.left = every

    def wants_checkpoint(self):
        self.left -= 1
        return self.left == 0

    def checkpoint(self, state):
        super().checkpoint(state)
        raise Interrupted


def run_stage(run, folder, settings, entry, data, break_every=-1, seed=0, **inputs):
    """Run a stage as the job runner would, restarting it after each break. Returns its outcome and its starts."""
    data.save(folder / "data" / PREPARED_FILE)
    (folder / "out").mkdir()
    for starts in range(1, 1000):
        torch.manual_seed(seed)
        monitor = BreakingMonitor(folder, break_every)
        values, folders = SimpleNamespace(**settings), {"data": folder / "data", **inputs}
        try:
            return run(
                Context(values, seed, pkgutil.resolve_name(entry), folders, folder / "out", Hardware(), monitor)
            ), starts
        except Interrupted:
            continue
    raise AssertionError("the stage makes no progress between restarts")


SMALL_META = {"width": 4, "outputs": 10, "steps": 4, "classes": 6, "streams": 2, "curve_points": 2, "shots": 3}


def meta_job(method, **changes):
    spec = meta_continual.METHODS[method]
    values = spec.published | SMALL_META | {"remember": 4, "batch": 8, "adam_rates": [1e-3, 1e-2]} | changes
    settings = spec.model(**{name: value for name, value in values.items() if name in spec.model.model_fields})
    return {"steps": 0, "snapshots": 1} | settings.model_dump(), spec.entry


def both_stages(folder, method, data=None, break_every=-1, **changes):
    settings, entry = meta_job(method, **changes)
    data = data or characters(settings["image_size"])
    run_stage(pretrain.run, folder / "train", settings, entry, data, break_every)
    return run_stage(meta_test.run, folder / "test", settings, entry, data, break_every, trunk=folder / "train/out")[0]


SMALL_FEW_SHOT = {"ways": 3, "queries": 2, "width": 4, "steps": 3, "tasks": 2, "train_ways": 4, "train_queries": 0}
SMALL_FEW_SHOT |= {"evaluations": 2, "curve_episodes": 3, "test_episodes": 4, "test_steps": 2, "slots": 32}


def few_shot_settings(method, **changes):
    spec = few_shot.METHODS[method]
    values = {name: value for name, value in SMALL_FEW_SHOT.items() if name in spec.model.model_fields}
    return spec.model(**spec.published | values | changes)


def few_shot_training(method, seed=0, hardware=Hardware(), **changes):  # noqa: B008 (immutable)
    torch.manual_seed(seed)
    kind = pkgutil.resolve_name(few_shot.METHODS[method].entry)
    return Training(characters(16), kind, few_shot_settings(method, **changes), seed, hardware)


def image_folder(folder, classes, each=6):
    """PNG files of the `blobs`, in a sub-folder for each name."""
    images, labels = blobs(len(classes), each, 32)
    for number, (image, label) in enumerate(zip(images, labels, strict=True)):
        (Path(folder) / classes[label]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image[0]).save(Path(folder) / classes[label] / f"image{number % each}.png")
    return Path(folder)


def marked_methods():
    """Each built-in method that runs as a graph, with settings that reach its branches."""
    photographs = {"network": "resnet18", "width": 2, "augment": True, "mean": [0.5]}
    changes = {
        "meta_continual": [{"schedule": "cosine", "distortion": 0.1, "clip": 1}],
        "replay": [{}, photographs],
        "few_shot": [{"schedule": "cosine"}],
    }
    studies = {"meta_continual": meta_continual, "replay": replay, "few_shot": few_shot}
    return [
        (study, name, each)
        for study, plan in studies.items()
        for name, spec in plan.METHODS.items()
        if pkgutil.resolve_name(spec.entry) in graphs.REPLAYABLE
        for each in changes[study]
    ] + [("replay", "er+sim4c", {"future": "next"}), ("meta_continual", "octant", {"objective": "sim4c"})]


def stepper(study, name, hardware, **changes):
    """A small run's process, its network and its number of steps."""
    torch.manual_seed(0)
    if study == "few_shot":
        method = few_shot_training(name, hardware=hardware, steps=7, **changes).method
        return method, method.model, 7
    if study == "replay":
        kind = pkgutil.resolve_name(replay.METHODS[name].entry)
        run = Stream(pictures(), kind, replay_settings(name, tasks=2, batch=12, epochs=2, **changes), 0, hardware)
        return run, run.method.net, run.starts[-1]
    settings, entry = meta_job(name, steps=7, **changes)
    classes = torch.from_numpy(characters(settings["image_size"]).images).unflatten(0, (-1, 20))
    method = pkgutil.resolve_name(entry)(SimpleNamespace(**settings), classes.to(hardware.device), hardware)
    return method, method.trunk, 7


def trained_weights(study, name, hardware, **changes):
    process, net, steps = stepper(study, name, hardware, **changes)
    advance(process, steps)
    return flat(net.parameters())
