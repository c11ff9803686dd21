"""Heads, streams and the two meta-continual stages."""

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import NearestCentroid
from torch import nn

from helpers import CPU, both_stages, characters, flat
from sim4c.data.augment import distort
from sim4c.data.imageset import PREPARED_FILE, TEST, ImageSet
from sim4c.meta_continual.classes import load_pools
from sim4c.meta_continual.heads import ClassMeans, GradientHead, StreamingLda, WholeNetwork
from sim4c.meta_continual.plain import PlainHead
from sim4c.meta_continual.stream import draw_classes, extract_features, learn_stream
from sim4c.nets.embedding_trunk import EmbeddingTrunk
from sim4c.nets.instance_trunk import InstanceTrunk
from sim4c.plan.meta_continual import METHODS


def clusters(classes=6, each=12, features=5):
    labels = torch.arange(classes).repeat_interleave(each)
    noise = torch.randn(len(labels), features, dtype=torch.float64) @ torch.randn(features, features).double()
    return torch.randn(classes, features).double()[labels] + noise, labels


@pytest.mark.parametrize("optimiser", ["adam", "sgd"])
@pytest.mark.parametrize("sizes", [[5, 9], [5, 7, 9]])
def test_gradient_head_equals_autograd_and_torch_optim(optimiser, sizes):
    features, labels = clusters()
    fast = GradientHead(sizes, optimiser, 0.01, features, torch.Generator())
    layers = [nn.Linear(weight.shape[1] - 1, len(weight)).double() for weight in fast.weights]
    for layer, weight in zip(layers, fast.weights, strict=True):
        layer.load_state_dict({"weight": weight[:, :-1], "bias": weight[:, -1]})
    head = nn.Sequential(*[part for layer in layers for part in (nn.ReLU(), layer)][1:])
    kind = torch.optim.Adam if optimiser == "adam" else torch.optim.SGD
    stock = PlainHead(nn.Identity(), head, kind(head.parameters(), 0.01))
    fast.learn(features, labels), stock.learn(features, labels)
    for layer, weight in zip(layers, fast.weights, strict=True):
        torch.testing.assert_close(weight, torch.cat([layer.weight, layer.bias[:, None]], 1))
    assert torch.equal(fast.predict(features), stock.predict(features))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (lambda: ClassMeans(5, 8, CPU), NearestCentroid()),
        (lambda: StreamingLda(5, 8, CPU, 0.3), LinearDiscriminantAnalysis("lsqr", shrinkage=0.3)),
    ],
    ids=["ncm", "lda"],
)
def test_running_heads_equal_scikit_learn_in_any_order_one_image_at_a_time(ours, theirs):
    features, labels = clusters()
    queries = 2 * torch.randn(400, 5).double()
    at_once, singly = ours(), ours()
    at_once.learn(features, labels)
    for row in torch.randperm(len(labels)).split(1):
        singly.learn(features[row], labels[row])
        singly.predict(queries[:1])
    expected = theirs.fit(features.numpy(), labels.numpy()).predict(queries.numpy()).tolist()
    assert at_once.predict(queries).tolist() == singly.predict(queries).tolist() == expected


def test_lda_copes_with_one_image_a_class():
    features, head = torch.randn(4, 9), StreamingLda(9, 4, CPU, 0.5)
    head.learn(features, torch.arange(4))
    assert head.predict(features).tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize(
    "build",
    [lambda x: GradientHead([5, 6], "adam", 0.01, x, torch.Generator()), lambda x: StreamingLda(5, 6, CPU, 0.5)],
)
def test_memory_is_flat_over_a_long_stream(build):
    features, labels = clusters()
    head = build(features)

    def held():
        tensors = [t for value in vars(head).values() for t in (value if isinstance(value, list) else [value])]
        assert not any(t.requires_grad for t in tensors if torch.is_tensor(t))
        return sum(t.numel() for t in tensors if torch.is_tensor(t))

    head.learn(features[:1], labels[:1])
    first = held()
    head.learn(features.repeat(10, 1), labels.repeat(10))
    assert held() == first


def test_stream_learns_the_first_shots_once_in_order_and_scores_both_parts():
    class Memoriser:
        def __init__(self):
            self.seen = {}

        def learn(self, inputs, labels):
            assert not self.seen.keys() & set(inputs.tolist())
            self.seen |= dict(zip(inputs.tolist(), labels.tolist(), strict=True))

        def predict(self, inputs):
            return torch.tensor([self.seen.get(value, 7) for value in inputs.tolist()])

    head = Memoriser()
    curve = list(learn_stream(head, torch.arange(12).view(4, 3), torch.tensor([7, 2, 5, 1]), shots=2, points=2))
    assert list(head.seen) == [0, 1, 3, 4, 6, 7, 9, 10]
    assert curve == [(2, 50, 100), (4, 25, 100)]


def test_both_orders_hold_the_same_classes():
    ordered, shuffled = (draw_classes(50, 20, order, torch.Generator()) for order in ("sorted", "shuffled"))
    assert ordered.tolist() == sorted(set(shuffled.tolist())) != shuffled.tolist()


@pytest.mark.parametrize("build", [lambda: InstanceTrunk(4), lambda: EmbeddingTrunk(1, 28, 4)])
def test_features_ignore_other_images_and_change_nothing_in_the_trunk(build):
    trunk, images = build().double(), torch.randint(256, (3, 2, 1, 28, 28), dtype=torch.uint8)
    before = flat(trunk.state_dict().values())
    torch.testing.assert_close(
        extract_features(trunk, images, 8)[1, 1], extract_features(trunk, images[1:2, 1:], 8)[0, 0]
    )
    assert torch.equal(flat(trunk.state_dict().values()), before)


def test_fine_tuning_moves_every_tensor_of_its_own_copy():
    trunk = InstanceTrunk(4)
    original, head = flat(trunk.parameters()), WholeNetwork(trunk, nn.Linear(36, 3), "adam", 0.01)
    before = [weight.clone() for weight in head.network.parameters()]
    head.learn(torch.randint(256, (2, 1, 28, 28), dtype=torch.uint8), torch.tensor([0, 1]))
    assert not any(map(torch.equal, before, head.network.parameters()))
    assert torch.equal(flat(trunk.parameters()), original)


def test_distortion_is_drawn_for_each_image_and_keeps_the_page_white():
    image = torch.full((1, 1, 28, 28), 255, dtype=torch.uint8)
    image[..., 10:18, 12:14] = 0
    distorted = distort(image.expand(50, -1, -1, -1), 0.15)
    assert len(distorted.unique(dim=0)) == 50
    assert (distorted[..., 0, :] == 255).all()
    torch.testing.assert_close(distort(image, 1e-9), image.float(), atol=0.01, rtol=0)


@pytest.mark.parametrize(
    ("method", "changes"), [*((method, {}) for method in METHODS), ("octant", {"objective": "sim4c"})]
)
def test_stop_and_resume_equals_the_unbroken_run(method, changes, tmp_path):
    unbroken = both_stages(tmp_path / "a", method, snapshots=2, **changes)
    assert both_stages(tmp_path / "b", method, break_every=1, snapshots=2, **changes) == unbroken
    trunks = [{file.name: file.read_bytes() for file in (tmp_path / run / "train/out").iterdir()} for run in "ab"]
    assert trunks[0] == trunks[1] != {}


def test_more_classes_than_outputs_work_and_the_trained_head_is_not_kept(tmp_path):
    outcome = both_stages(tmp_path, "sim4c", outputs=2, classes=8, shots=15, heads=["ncm", "adam"])
    assert outcome.score > 90
    assert {name.partition(".")[0] for name in load_file(tmp_path / "train/out/trunk-4.safetensors")} == {
        "first",
        "second",
        "third",
    }


@pytest.mark.parametrize("validation", [False, True])
def test_nothing_is_trained_or_chosen_on_meta_test_classes(validation, tmp_path):
    data = characters()
    noise = np.random.default_rng(1).integers(256, size=data.images.shape, dtype=np.uint8)
    spoilt = ImageSet(
        np.where(data.parts[:, None, None, None] == TEST, noise, data.images), data.labels, data.parts, data.classes
    )
    options = {"validation": validation, "adam_rates": [1e-5, 1e-2, 10]}
    real, other = (
        both_stages(tmp_path / name, "sim4c", each, **options) for name, each in (("a", data), ("b", spoilt))
    )
    assert len({(tmp_path / name / "train/out/trunk-4.safetensors").read_bytes() for name in "ab"}) == 1
    assert real.rows[0]["rate"] == other.rows[0]["rate"]
    assert (real == other) == validation


def test_validation_holds_out_whole_background_alphabets(tmp_path):
    characters().save(tmp_path / PREPARED_FILE)
    usual, tuning = (load_pools(tmp_path, flag, CPU) for flag in (False, True))
    assert torch.equal(tuning.test, usual.train[4:8])
    assert torch.equal(tuning.train, torch.cat([usual.train[:4], usual.train[8:]]))
