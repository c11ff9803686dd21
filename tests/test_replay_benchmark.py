"""Tasks, augmentation, the buffer and the metrics."""

import math

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from PIL import Image
from scipy.stats import chisquare

from helpers import CPU, advance, stream
from sim4c.data.crop_flip import crop_and_flip
from sim4c.nets.classifier import mlp, resnet18
from sim4c.replay.benchmark import Batch, rotation_map
from sim4c.replay.memory import Memory
from sim4c.replay.metrics import summarise


def test_one_permutation_for_each_task_for_training_and_test_alike():
    benchmark = stream("sgd", "p-digits").benchmark
    maps = benchmark.pixel_maps
    assert len(maps.unique(dim=0)) == len(maps)
    assert (maps.sort().values == torch.arange(64)).all()
    for task in benchmark.tasks:
        for rows in (task.train, task.test):
            expected = benchmark.images[rows][:, 0, maps[task.number]]
            assert torch.equal(benchmark.fetch(rows, task.number).images.flatten(1), expected)
    assert torch.equal(stream("derpp", "p-digits").benchmark.pixel_maps, maps)
    assert not torch.equal(stream("sgd", "p-digits", seed=1).benchmark.pixel_maps, maps)


@pytest.mark.parametrize("degrees", [0, 17.3, 90, 151.9])
def test_rotation_is_pillows(degrees):
    image = torch.randint(1, 256, (28, 28), dtype=torch.uint8)
    ours = F.pad(image.flatten(), (0, 1))[rotation_map(28, math.radians(degrees))].view(28, 28)
    # Pillow works in fixed point, so a pixel on a boundary may fall to the other side.
    assert (ours.numpy() != np.asarray(Image.fromarray(image.numpy()).rotate(degrees))).sum() <= 2


def test_split_tasks_are_disjoint_and_validation_leaves_the_test_images_alone():
    usual, tuning = (stream("sgd", validation=flag).benchmark for flag in (False, True))
    for task, held in zip(usual.tasks, tuning.tasks, strict=True):
        assert set(usual.labels[task.train].tolist()) == set(usual.labels[task.test].tolist()) == set(task.classes)
        assert sorted(held.train.tolist() + held.test.tolist()) == task.train.tolist()
        assert not set(task.train.tolist()) & set(task.test.tolist())


def test_each_image_gets_its_own_crop_and_flip():
    image = torch.randint(1, 256, (1, 3, 12, 12), dtype=torch.uint8)
    crops = F.pad(image, (4,) * 4).unfold(2, 12, 1).unfold(3, 12, 1).permute(0, 2, 3, 1, 4, 5).flatten(0, 2)
    drawn = crop_and_flip(image.expand(2500, -1, -1, -1))
    assert torch.equal(drawn.unique(dim=0), torch.cat([crops, crops.flip(-1)]).unique(dim=0))


@pytest.mark.parametrize(
    ("build", "parameters"), [(lambda: mlp(784, 100, 10), 89_610), (lambda: resnet18(3, 64, 10), 11_173_962)]
)
def test_networks_have_the_published_size_and_one_feature_path(build, parameters):
    net = build().eval()
    images = torch.randn(2, 3, 8, 8) if net.mixes_images else torch.randn(2, 1, 28, 28)
    assert sum(weight.numel() for weight in net.parameters()) == parameters
    assert torch.equal(net.head(net.features(images)), net(images))


@pytest.mark.parametrize("batch", [1, 7, 30])
def test_reservoir_inclusion_is_uniform(batch):
    counts = torch.zeros(30)
    for _ in range(600):
        memory = Memory(5, (1,), 1, CPU)
        for labels in torch.arange(30).split(batch):
            memory.offer(Batch(labels.byte()[:, None], labels, labels.float()[:, None]))
        assert len(memory.labels.unique()) == len(memory) == 5
        assert memory.images[:, 0].tolist() == memory.labels.tolist() == memory.logits[:, 0].tolist()
        counts[memory.labels] += 1
    assert chisquare(counts.double()).pvalue > 0.01


def test_steps_do_not_depend_on_the_buffer():
    assert stream("er", buffer=5).starts == stream("er", buffer=5000).starts == [0, 5, 10, 15, 20, 25]


def test_methods_see_the_same_images_once_an_epoch_from_the_same_weights():
    seen = {}
    for method in ("er", "er+sim4c"):
        process, batches = stream(method, epochs=2), []
        seen[method] = batches, process.method.net.head.weight.clone()
        observe = process.method.observe
        process.method.observe = lambda step, log=batches, call=observe: (log.append(step.batch.images), call(step))[1]
        advance(process)
    torch.testing.assert_close(seen["er"], seen["er+sim4c"], rtol=0, atol=0)
    assert torch.cat(seen["er"][0]).unique(dim=0, return_counts=True)[1].tolist() == [2] * 200


def test_metrics_of_a_matrix_worked_out_on_paper():
    matrix = [[90, 20, None], [95, 80, 40], [60, 70, 85]]
    expected = {"accuracy": 215 / 3, "backward_transfer": -20, "forward_transfer": 19, "forgetting": 22.5}
    assert summarise(matrix, [None, 10, 12]) == pytest.approx(expected)


@pytest.mark.parametrize("matrix", [[[50]], [[None, None], [40, 60]]])
def test_undefined_metrics_are_empty(matrix):
    summary = summarise(matrix, [None] * len(matrix))
    assert summary == {"accuracy": 50, "backward_transfer": None, "forward_transfer": None, "forgetting": None}


def test_one_run_gives_class_il_and_task_il_which_is_never_lower():
    matrices = {
        row["scenario"]: np.array(row["value"], float)
        for row in advance(stream("sgd")).rows()
        if row["metric"] == "matrix"
    }
    gap = matrices["task-il"] - matrices["class-il"]
    assert np.nanmin(gap) >= 0
    assert gap[-1].mean() > 10
