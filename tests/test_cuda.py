"""Every method on a GPU. Skipped where there is none."""

import pkgutil
from unittest.mock import Mock

import pytest
import torch

from helpers import (
    advance,
    characters,
    few_shot_training,
    flat,
    marked_methods,
    pictures,
    replay_settings,
    stepper,
    trained_weights,
)
from sim4c.engine import graphs
from sim4c.engine.hardware import Hardware
from sim4c.meta_continual.heads import GradientHead, StreamingLda
from sim4c.meta_continual.stream import extract_features, learn_stream
from sim4c.plan import few_shot, meta_continual, replay
from sim4c.replay.train import Stream

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
GPU = Hardware(torch.device("cuda"), bfloat16=True)


@pytest.mark.parametrize("name", ["sim4c", "anml", "oml", "oml-improved", "octant"])
def test_pretraining_and_heads(name):
    spec = meta_continual.METHODS[name]
    settings = spec.model(**spec.published | {"width": 16, "steps": 5})
    classes = torch.from_numpy(characters(settings.image_size).images).unflatten(0, (-1, 20)).cuda()
    method = pkgutil.resolve_name(spec.entry)(settings, classes, GPU)
    assert all(method.step(index)["loss"].isfinite() for index in range(5))
    features, labels = extract_features(method.trunk, classes), torch.arange(24).cuda()
    size = features.shape[2]
    assert next(learn_stream(StreamingLda(size, 24, GPU.device, 0.5), features, labels, 15, 1))[1] > 50
    on_gpu, on_cpu = (
        GradientHead([size, 24], "adam", 1e-3, like, torch.Generator()) for like in (features, features.cpu())
    )
    on_gpu.learn(features[:3, 0], labels[:3]), on_cpu.learn(features[:3, 0].cpu(), labels[:3].cpu())
    torch.testing.assert_close(on_gpu.weights[0].cpu(), on_cpu.weights[0], atol=1e-3, rtol=0)


@pytest.mark.parametrize("name", replay.METHODS)
@pytest.mark.parametrize(
    "network", [{}, {"network": "resnet18", "augment": True, "mean": [0.5]}], ids=["mlp", "resnet"]
)
def test_replay(name, network):
    kind, settings = pkgutil.resolve_name(replay.METHODS[name].entry), replay_settings(name, epochs=3, **network)
    assert advance(Stream(pictures(), kind, settings, 0, GPU)).rows()[0]["value"] > 10


@pytest.mark.parametrize("name", few_shot.METHODS)
def test_few_shot(name):
    assert advance(few_shot_training(name, hardware=GPU, width=16), 3).test()[0]["value"] > 0


@pytest.mark.parametrize(("study", "name", "changes"), marked_methods())
@pytest.mark.parametrize("bfloat16", [False, True])
def test_graphs_give_the_same_weights(study, name, changes, bfloat16, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "benchmark", True)
    monkeypatch.setattr(torch.backends.cudnn, "deterministic", True)
    monkeypatch.setattr(graphs, "record", record := Mock(wraps=graphs.record))
    start = flat(stepper(study, name, GPU, **changes)[1].parameters())
    eager, replayed = (
        trained_weights(study, name, Hardware(GPU.device, bfloat16, on), **changes) for on in (False, True)
    )
    assert record.called
    assert (eager - replayed).norm() < 0.01 * (eager - start).norm()


@pytest.mark.parametrize(("study", "name", "changes"), marked_methods())
def test_a_step_never_waits_for_the_gpu(study, name, changes):
    process, _, steps = stepper(study, name, GPU, **changes)
    # A replay run evaluates at its end.
    advance(process, steps - 3)
    torch.cuda.set_sync_debug_mode("error")
    try:
        losses = [process.step(index)["loss"] for index in (steps - 3, steps - 2)]
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert torch.stack(losses).isfinite().all()
