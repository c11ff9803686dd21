"""The few-shot network and methods against their plain forms, finite differences and worked examples."""

import pytest
import torch
import torch.nn.functional as F
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from helpers import few_shot_training, flat
from sim4c.few_shot import evaluation
from sim4c.few_shot.episodes import Episodes
from sim4c.few_shot.methods.memory_module import KeyMemory
from sim4c.few_shot.methods.meta_network import coded
from sim4c.few_shot.plain import plain_conv4, plain_meta_loss
from sim4c.nets.conv4 import Conv4
from sim4c.plan.few_shot import METHODS, NormSettings

WITH_NORM = [name for name, method in METHODS.items() if issubclass(method.model, NormSettings)]


def method_of(name, **changes):
    return few_shot_training(name, **changes).method


def noise(tasks=2, ways=3, shots=1, queries=2, size=16):
    return Episodes(*(torch.rand(tasks, ways * each, 1, size, size) for each in (shots, queries)), ways)


@pytest.mark.usefixtures("float64")
@pytest.mark.parametrize(("shape", "leak"), [((1, 28, 28), 0.0), ((3, 42, 42), 0.01)])
def test_each_task_gets_what_the_plain_network_gives_it_alone(shape, leak):
    net, images = Conv4(shape, 4, 3, leak=leak), torch.rand(3, 5, *shape)
    weights = {
        name: (each + 3 * torch.randn_like(each)).detach().requires_grad_() for name, each in net.weights(3).items()
    }
    assert (weights["scale1"] < 0).any()
    fast = net(images, weights)
    plain = torch.stack([plain_conv4(images[t], {n: w[t] for n, w in weights.items()}, leak) for t in range(3)])
    torch.testing.assert_close(fast, plain)
    torch.testing.assert_close(*(torch.autograd.grad(each.sin().sum(), [*weights.values()]) for each in (fast, plain)))


@pytest.mark.usefixtures("float64")
def test_running_statistics_settle_on_the_batch_statistics():
    net, images = Conv4((1, 16, 16), 3, running=True), torch.rand(1, 6, 1, 16, 16)
    with torch.no_grad():
        net.scale2[0] = -1
        for _ in range(250):
            trained = net(images)
        torch.testing.assert_close(net.eval()(images[:, :1]), trained[:, :1], atol=1e-5, rtol=0)


@pytest.mark.usefixtures("float64")
@pytest.mark.parametrize("changes", [{}, {"inner_steps": 2}, {"second_order": False}, {"transductive": False}])
def test_mamls_meta_gradient_equals_the_plain_one(changes, monkeypatch):
    monkeypatch.setitem(evaluation.VALUES_AT_ONCE, "cpu", 7000)
    method, episodes = method_of("maml", **changes), noise(tasks=3)
    loss, gradient = method.meta_gradient(episodes, 0)
    plain = plain_meta_loss(dict(method.net.named_parameters()), episodes, method.settings)
    torch.testing.assert_close(loss, plain)
    torch.testing.assert_close(gradient, flat(torch.autograd.grad(plain, [*method.net.parameters()])))


@pytest.mark.usefixtures("float64")
@pytest.mark.parametrize("name", ["maml", "maml++"])
@pytest.mark.parametrize("second_order", [True, False])
def test_only_the_second_order_gradient_matches_finite_differences(name, second_order):
    method, episodes = method_of(name, second_order=second_order, inner_steps=2, inner_lr=0.1), noise()
    start, gradient = parameters_to_vector(method.model.parameters()).detach(), method.meta_gradient(episodes, 0)[1]
    direction, losses = torch.randn_like(start), []
    for sign in (1, -1):
        vector_to_parameters(start + sign * 1e-8 * direction, method.model.parameters())
        losses.append(method.meta_loss(episodes, 0).item())
    slope = (losses[0] - losses[1]) / 2e-8
    assert (slope == pytest.approx((gradient @ direction).item(), rel=1e-5)) == second_order


@pytest.mark.usefixtures("float64")
@pytest.mark.parametrize(
    ("overlap", "projection", "along_past"), [(0.5, True, 55), (-3, True, 0), (-3, False, -260)], ids=str
)
def test_en_maml_weighs_the_two_gradients_and_projects_only_on_a_conflict(overlap, projection, along_past):
    method = method_of("en-maml", projection=projection)
    past = 100 * torch.eye(1, len(flat(method.model.parameters())))[0]
    current = overlap * past + 7 * past.roll(1)
    gradients = iter([past, current, past])
    method.meta_gradient = lambda episodes, index: (torch.ones(()), next(gradients))
    method.backward(0)
    torch.testing.assert_close(flat(each.grad for each in method.model.parameters()), past)
    values = method.backward(1)
    expected = [along_past, 0.9 * 700]
    assert flat(each.grad for each in method.model.parameters())[:2].tolist() == pytest.approx(expected, abs=1e-3)
    assert values["projected"] == (along_past == 0)


def test_en_maml_reviews_its_latest_batches_at_the_current_weights():
    method = method_of("en-maml", memory=2)
    for index in range(4):
        method.step(index)
    expected = [method.meta_gradient(method.training_episodes(index), 4) for index in (2, 3)]
    torch.testing.assert_close(method.review(4), expected)


def test_en_maml_without_review_or_projection_is_maml():
    plain, ours = method_of("maml"), method_of("en-maml", current_weight=1, past_weight=0, projection=False)
    for index in range(3):
        plain.step(index), ours.step(index)
    assert torch.equal(flat(plain.model.parameters()), flat(ours.model.parameters()))


def test_weights_trained_as_printed_turn_negative_and_the_other_two_kinds_cannot():
    def weights(**changes):
        method = method_of("en-maml", lr=0.1, steps=1000, **changes)
        method.meta_gradient = lambda *_: (torch.tensor(2.0), flat(method.model.parameters()))
        for index in range(200):
            method.step(index)
        return method.loss_weights().tolist()

    assert weights() == pytest.approx([0.9, 0.1])
    assert max(weights(weighting="trained")) < 0
    assert weights(weighting="positive") == pytest.approx([0.45, 0.05], rel=1e-2)


@pytest.mark.usefixtures("float64")
def test_reptile_moves_towards_a_copy_trained_by_adam_without_momentum():
    method = method_of("reptile", tasks=1, lr=0.5, train_shots=2, inner_batch=6, inner_steps=3, inner_lr=0.01)
    episodes = method.draw(0, 1, 3, 2, 0)
    copy = {name: weight.detach().clone().requires_grad_() for name, weight in method.net.named_parameters()}
    start, adam = flat(copy.values()), torch.optim.Adam(copy.values(), 0.01, betas=(0.0, 0.999))
    for _ in range(3):
        adam.zero_grad()
        F.cross_entropy(plain_conv4(episodes.support[0], copy), episodes.support_labels[0]).backward()
        adam.step()
    method.step(0)
    torch.testing.assert_close(flat(method.net.parameters()), (start + flat(copy.values())) / 2)


def test_prototypes_and_attention_follow_their_definitions():
    episodes, protonet, matching = noise(shots=2), method_of("protonet"), method_of("matching")
    support, queries = protonet.embed(episodes)
    expected = (-torch.cdist(queries, support.mean(2)).square()).softmax(2)
    torch.testing.assert_close(protonet.scores(episodes).softmax(2), expected, atol=1e-5, rtol=0)
    support, queries = matching.embed(episodes)
    attention = (10 * F.cosine_similarity(queries[:, :, None], support.flatten(1, 2)[:, None], 3)).softmax(2)
    torch.testing.assert_close(matching.scores(episodes).softmax(2), attention.unflatten(2, (3, 2)).sum(3))


def test_the_memory_merges_a_known_label_and_overwrites_its_oldest_slot_otherwise():
    memory = KeyMemory(1, 2, 2, torch.device("cpu"))

    def write(key, label):
        memory.write(torch.tensor([[key]]), torch.tensor([[label]]))
        return dict(zip(memory.labels[0].tolist(), memory.keys[0].tolist(), strict=True))

    write([1.0, 0.0], 7)
    assert write([0.0, 1.0], 7) == {7: pytest.approx([0.5**0.5] * 2), -1: [0, 0]}
    memory.ages += 100
    assert write([-1.0, 0.0], 8).keys() == {7, 8}
    assert write([0.0, -1.0], 9) == {9: [0, -1], 8: [-1, 0]}


def test_gradients_are_coded_by_size_and_sign():
    expected = torch.tensor([[0, 1], [-0.5, -1], [-1, torch.e**-2], [-1, 0]])
    torch.testing.assert_close(coded(torch.tensor([1, -(torch.e**-3.5), torch.e**-9, 0])), expected)


@pytest.mark.parametrize(
    ("name", "changes"),
    [(name, {"transductive": each}) for name in WITH_NORM for each in (False, True)]
    + [("memory-module", {}), ("meta-network", {})],
)
def test_a_prediction_depends_on_other_queries_only_if_transductive_and_never_on_other_tasks(name, changes):
    method, episodes = method_of(name, **changes), noise()
    method.model.eval()
    others = episodes.queries.clone()
    others[:, 1:] *= 5
    with torch.no_grad():
        scores, alone = method.scores(episodes), method.scores(episodes.split(1)[0])
        changed = method.scores(Episodes(episodes.support, others, episodes.ways))
    torch.testing.assert_close(alone[0], scores[0], atol=1e-3, rtol=1e-3)
    assert torch.allclose(changed[:, 0], scores[:, 0], atol=1e-7) != changes.get("transductive", False)


@pytest.mark.parametrize("name", METHODS)
def test_every_parameter_trains_and_evaluation_changes_nothing(name):
    training = few_shot_training(name, steps=6, width=8, ways=5, rotations=True)
    method, start = training.method, {n: each.clone() for n, each in training.method.model.named_parameters()}
    for index in range(6):
        method.step(index)
    # The key net's head is used only for its gradients, which are detached.
    untrained = [n for n, each in method.model.named_parameters() if torch.equal(each, start[n])]
    assert untrained == ["0.6"] * (name == "meta-network")
    state, random = flat(method.model.state_dict().values()), torch.get_rng_state()
    first, second = (evaluation.episode_accuracies(method, training.held_out[0], n, "test") for n in (5, 3))
    assert torch.equal(first[:3], second)
    assert torch.equal(flat(method.model.state_dict().values()), state)
    assert torch.equal(torch.get_rng_state(), random)


def test_meta_network_generates_the_same_gradient_in_pieces(monkeypatch):
    gradients = []
    for limit in (10**9, 500):
        for name in ("VALUES_AT_ONCE", "VALUES_IN_A_PIECE"):
            monkeypatch.setattr(f"sim4c.few_shot.methods.meta_network.{name}", limit)
        method = few_shot_training("meta-network").method
        method.backward(0)
        gradients.append(flat(weight.grad for weight in method.model.parameters() if weight.grad is not None))
    torch.testing.assert_close(*gradients, atol=1e-5, rtol=1e-3)


def test_a_method_may_bring_its_own_optimiser():
    method = few_shot_training("protonet", lr=0.5, schedule="constant").method
    method.optimiser = torch.optim.SGD(method.model.parameters())
    before = flat(method.model.parameters())
    method.step(0)
    gradient = flat(weight.grad for weight in method.model.parameters())
    torch.testing.assert_close(flat(method.model.parameters()), before - 0.5 * gradient)
