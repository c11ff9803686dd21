"""The fast pre-training step against the plain form and against finite differences."""

import pytest
import torch

from sim4c.engine.hardware import Hardware
from sim4c.meta_continual import plain
from sim4c.meta_continual.online import OnlineMetaLearner
from sim4c.nets.instance_trunk import InstanceTrunk
from sim4c.plan.meta_continual import METHODS

SMALL = {"width": 5, "outputs": 14, "remember": 4}
PAPER_METHODS = ["sim4c", "anml", "oml", "oml-improved"]


def learner(method, kind=OnlineMetaLearner, bfloat16=False, **changes):
    """In float64, with norm scales of both signs. Equal arguments give equal weights."""
    torch.manual_seed(0)
    settings = METHODS[method].model(**METHODS[method].published | SMALL | changes)
    classes = torch.randint(256, (12, 20, 1, settings.image_size, settings.image_size), dtype=torch.uint8)
    built = kind(settings, classes, Hardware(bfloat16=bfloat16))
    for name, parameter in built.trunk.named_parameters():
        if name.endswith(("scale", "shift")):
            parameter.data.normal_()
    if not bfloat16:
        built.trunk.double(), built.head.double()
    return built


def loss_and_gradient(method, episode):
    loss = method.outer_loss(*episode)
    return loss, torch.cat([part.flatten() for part in torch.autograd.grad(loss, method.parameters())])


@pytest.mark.parametrize("second_order", [False, True])
@pytest.mark.parametrize(
    ("method", "changes"),
    [
        *((method, {}) for method in PAPER_METHODS),
        ("sim4c", {"gate": True, "inner_steps": 3}),
        ("sim4c", {"adapt": "all", "inner_steps": 2, "hidden_factor": 2, "judge_seen": False}),
    ],
)
def test_loss_and_gradient_equal_the_plain_form(method, changes, second_order):
    fast = learner(method, second_order=second_order, **changes)
    stock = learner(method, plain.PlainLearner, second_order=second_order, **changes)
    episode = fast.draw_episode()
    torch.testing.assert_close(
        loss_and_gradient(fast, episode), loss_and_gradient(stock, episode), rtol=1e-7, atol=1e-9
    )


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("count", [1, 3])
def test_trunk_equals_the_plain_form_on_blank_pages_and_zero_scales(channels, count):
    trunk = InstanceTrunk(4).double()
    trunk.second.scale.data = torch.tensor([0.0, -0.0, -2.0, 1.0]).double()
    trunk.second.shift.data.fill_(0.3)
    images = torch.randint(256, (count, channels, 28, 28), dtype=torch.uint8)
    images[0, :, :20] = 255
    images[2:] = 255
    torch.testing.assert_close(trunk(images), plain.instance_trunk(dict(trunk.named_parameters()), "", images))


@pytest.mark.parametrize("changes", [{}, {"adapt": "all", "inner_steps": 2}, {"hidden_factor": 2, "inner_steps": 3}])
def test_only_the_second_order_gradient_matches_finite_differences(changes):
    exact = learner("sim4c", **changes)
    episode = exact.draw_episode()
    gradient = loss_and_gradient(exact, episode)[1]
    first_order = loss_and_gradient(learner("sim4c", second_order=False, **changes), episode)[1]
    start, direction = torch.cat([p.detach().flatten() for p in exact.parameters()]), torch.randn_like(gradient)

    def loss_at(step):
        torch.nn.utils.vector_to_parameters(start + step * direction, exact.parameters())
        return exact.outer_loss(*episode).item()

    slope = (loss_at(1e-8) - loss_at(-1e-8)) / 2e-8
    assert (gradient @ direction).item() == pytest.approx(slope, rel=1e-5)
    assert (first_order @ direction).item() != pytest.approx(slope, rel=1e-2)


def test_bfloat16_gradient_points_the_same_way():
    exact = learner("sim4c", width=16)
    episode = exact.draw_episode()
    rounded = loss_and_gradient(learner("sim4c", bfloat16=True, width=16), episode)[1]
    assert torch.cosine_similarity(loss_and_gradient(exact, episode)[1], rounded.double(), 0) > 0.97


@pytest.mark.parametrize("method", PAPER_METHODS)
def test_which_tensors_move_in_the_inner_and_the_outer_step(method):
    stock = learner(method, plain.PlainLearner)
    before = {name: weight.detach().clone() for name, weight in stock.weights().items()}
    adapted = stock.adapted_weights(*stock.draw_episode())
    plastic = ("head", "trunk.prediction") if method == "anml" else ("head",)
    assert {n for n in before if not torch.equal(adapted[n], before[n])} == {n for n in before if n.startswith(plastic)}

    fast = learner(method)
    fast.outer_loss(*fast.draw_episode())
    assert all(map(torch.equal, fast.parameters(), before.values())), "the inner step is thrown away"
    fast.step(0)
    assert not any(map(torch.equal, fast.parameters(), before.values()))


@pytest.mark.parametrize(("method", "rows"), [("sim4c", {5, 6}), ("anml", {1}), ("oml", {1}), ("oml-improved", {3})])
def test_reset_redraws_whole_rows_for_good_and_leaves_biases(method, rows):
    fast = learner(method)
    output = fast.layers[-1]
    output.bias.data.normal_()
    weight, bias = output.weight.detach().clone(), output.bias.detach().clone()
    fast.loss()
    changed = output.weight != weight
    assert changed.any(1).sum().item() in rows
    assert torch.equal(changed.any(1), changed.all(1))
    assert torch.equal(output.bias, bias)


@pytest.mark.parametrize(("method", "own"), [("sim4c", 20), ("anml", 20), ("oml", 20), ("oml-improved", 30)])
def test_episode_has_distinct_own_images_and_true_labels(method, own):
    fast = learner(method)
    images, labels = fast.draw_episode()
    assert len(images) == own + SMALL["remember"]
    assert len(images[:own].unique(dim=0)) == own
    assert len(labels[:own].unique()) == fast.settings.inner_classes
    for image, label in zip(images, labels, strict=True):
        assert (fast.classes.images[label] == image).flatten(1).all(1).any()


def test_draws_reach_every_image():
    classes = learner("sim4c").classes
    assert len(classes.random_images(4000)[0].unique(dim=0)) == 12 * 20
    inner = torch.cat([classes.class_images(torch.tensor([3]), 1)[0] for _ in range(300)])
    assert len(inner.unique(dim=0)) == 20


@pytest.mark.parametrize(
    ("method", "published", "biases_before_norms"),
    [("sim4c", 3_493_864, 768), ("anml", 6_048_424, 1104), ("oml", 6_338_280, 0), ("oml-improved", 5_257_960, 0)],
)
def test_default_networks_have_the_authors_parameter_counts(method, published, biases_before_norms):
    built = learner(method, width=256, outputs=1000)
    assert sum(parameter.numel() for parameter in built.parameters()) == published - biases_before_norms
