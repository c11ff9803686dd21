"""Each method's update against its equations, written out the plain way."""

import copy

import pytest
import torch
import torch.nn.functional as F

from helpers import advance, flat, pictures, replay_settings, run_stage, stream, twin
from sim4c.plan.replay import METHODS
from sim4c.replay import train
from sim4c.replay.benchmark import Batch
from sim4c.replay.item_gradients import item_gram
from sim4c.replay.method import Step, join
from sim4c.replay.methods.icarl import herd
from sim4c.replay.plain import PlainDarkReplay

RESNET = {"network": "resnet18", "width": 2, "augment": True, "mean": [0.5] * 3, "std": [0.3] * 3}


def in_third_task(name, **changes):
    """A method with a past, and its next step. Replay draws take the whole memory, so they hold no chance."""
    whole = {"replay_batch": 20} if "replay_batch" in METHODS[name].model.model_fields else {}
    process = stream(name, **whole | changes)
    method = advance(process, process.starts[2]).method
    task = method.benchmark.tasks[2]
    batch, following = (method.training_batch(task, torch.arange(start, 40, 5)) for start in (0, 1))
    return method, Step(task, batch, lambda: following)


def entropy(method, net, batch):
    return F.cross_entropy(net(method.present(batch).images), batch.labels)


def gradient(loss, net):
    return flat(torch.autograd.grad(loss, list(net.parameters())))


def update(method, step):
    before = flat(method.weights)
    method.observe(step)
    return (before - flat(method.weights)) / method.settings.lr


def moved(net, change):
    other = copy.deepcopy(net)
    torch.nn.utils.vector_to_parameters(flat(net.parameters()) + change, other.parameters())
    return other


@pytest.mark.parametrize("name", METHODS)
@pytest.mark.parametrize("network", [{}, RESNET | {"tasks": 2, "max_batches": 2}], ids=["mlp", "resnet"])
def test_stop_and_resume_equals_the_unbroken_run(name, network, tmp_path):
    settings = replay_settings(name, **network).model_dump()
    job = settings, METHODS[name].entry, pictures(len(settings["mean"]))
    unbroken, _ = run_stage(train.run, tmp_path / "a", *job)
    resumed, starts = run_stage(train.run, tmp_path / "b", *job, break_every=1 if network else 4)
    assert starts > 2
    assert resumed == unbroken
    assert (tmp_path / "a/curve.jsonl").read_bytes() == (tmp_path / "b/curve.jsonl").read_bytes()


@pytest.mark.parametrize("name", [name for name in METHODS if name != "sgd"])
def test_each_method_remembers_more_than_sgd(name):
    def accuracy(method):
        short = {"horizon": 5} if method == "derpp+average" else {}
        return advance(stream(method, epochs=3, width=32, lr=0.1, **short)).rows()[0]["value"]

    assert accuracy(name) > accuracy("sgd") + 5


@pytest.mark.usefixtures("float64")
class TestUpdates:
    def test_er_takes_one_mean_over_both_batches(self):
        method, step = in_third_task("er")
        expected = gradient(entropy(method, method.net, join(step.batch, method.memory.everything())), method.net)
        torch.testing.assert_close(update(method, step), expected)

    @pytest.mark.parametrize(("name", "weights"), [("der", {"alpha": 0.3}), ("derpp", {"alpha": 0.3, "beta": 0.7})])
    def test_dark_replay(self, name, weights):
        method, step = in_third_task(name, **weights)
        net, past = method.net, method.memory.everything()
        dark = (net(method.present(past).images) - past.logits).square().mean()
        loss = entropy(method, net, step.batch) + 0.3 * dark + weights.get("beta", 0) * entropy(method, net, past)
        expected = gradient(loss, net)
        torch.testing.assert_close(update(method, step), expected)

    def test_dark_replay_stores_clean_images_with_the_logits_from_before_the_update(self):
        process = stream("der")
        before = twin(process.method)
        stored = advance(process, 1).method.memory.everything()
        torch.testing.assert_close(stored.logits, before.net(stored.images / 255))

    @pytest.mark.parametrize("future", ["augmented", "next", "split"])
    @pytest.mark.parametrize(("losses", "share"), [("mean", 0.5), ("sum", 1)])
    def test_sim4c_descends_algorithm_2(self, future, losses, share):
        method, step = in_third_task("er+sim4c", future=future, losses=losses, inner_scale=0.5)
        past, halves = method.memory.everything(), map(Batch, step.batch.images.chunk(2), step.batch.labels.chunk(2))
        inner, later = {"augmented": [step.batch] * 2, "next": [step.batch, step.following()], "split": halves}[future]

        def objective(net):
            ahead = moved(net, -0.5 * method.settings.lr * gradient(entropy(method, net, inner), net))
            return share * (entropy(method, net, join(step.batch, past)) + entropy(method, ahead, join(later, past)))

        direction = torch.randn_like(flat(method.weights))
        slope = (
            objective(moved(method.net, 1e-7 * direction)) - objective(moved(method.net, -1e-7 * direction))
        ) / 2e-7
        torch.testing.assert_close(update(method, step) @ direction, slope, rtol=1e-5, atol=1e-7)

    @pytest.mark.parametrize("name", ["derpp", "derpp+sim4c"])
    @pytest.mark.parametrize("network", [{}, RESNET], ids=["mlp", "resnet"])
    def test_the_fast_path_equals_the_plain_form(self, name, network):
        fast = advance(stream(name, **network), 4)
        plain = stream(name, **network)
        plain.method = PlainDarkReplay(plain.method)
        torch.testing.assert_close(fast.method.net.state_dict(), advance(plain, 4).method.net.state_dict())

    def test_agem_removes_only_the_conflicting_part(self):
        method, step = in_third_task("agem")
        new, old = (
            gradient(entropy(method, method.net, b), method.net) for b in (step.batch, method.memory.everything())
        )
        assert new @ old < 0
        torch.testing.assert_close(update(method, step), new - (new @ old) / (old @ old) * old)

    def test_gem_from_inner_products_equals_gem_from_gradients_and_spares_each_task(self):
        method, step = in_third_task("gem", margin=0)
        start, other = twin(method), twin(method)
        past = method.memory.everything()
        other.step_by_tasks(method.present(join(step.batch, past)), [8, 4, 4])
        taken = update(method, step)
        torch.testing.assert_close(flat(method.weights), flat(other.weights))
        tasks = map(Batch, past.images.chunk(2), past.labels.chunk(2))
        old = torch.stack([gradient(entropy(start, start.net, task), start.net) for task in tasks])
        assert (old @ gradient(entropy(start, start.net, step.batch), start.net)).min() < -0.01
        assert (old @ taken).min() > -1e-3

    def test_fdr_takes_two_steps_and_shares_its_memory_evenly(self):
        method, step = in_third_task("fdr")
        past, rate = method.memory.everything(), method.settings.lr
        assert (past.labels // 2).bincount().tolist() == [10, 10]
        first = gradient(entropy(method, method.net, step.batch), method.net)
        net = moved(method.net, -rate * first)
        distance = (net(past.images / 255).softmax(1) - past.logits.softmax(1)).square().sum(1).sqrt().mean()
        torch.testing.assert_close(update(method, step), first + gradient(distance, net))

    def test_hal_adds_the_pull_of_its_anchors(self):
        method, step = in_third_task("hal", anchor_weight=3)
        net, anchors = method.net, method.anchors
        assert len(anchors) == 4
        assert (method.memory.everything().labels // 2).bincount().tolist() == [4, 4]
        replay = gradient(entropy(method, net, join(step.batch, method.memory.everything())), net)
        after = moved(net, -method.settings.lr * replay)(anchors).detach()
        expected = replay + gradient(3 * (net(anchors) - after).square().mean(), net)
        torch.testing.assert_close(update(method, step), expected)

    def test_er_ace_spares_old_classes_from_new_images(self):
        method, step = in_third_task("er-ace")
        logits = method.net(step.batch.images / 255)
        loss = F.cross_entropy(logits[:, 4:], step.batch.labels - 4) + entropy(
            method, method.net, method.memory.everything()
        )
        expected = gradient(loss, method.net)
        torch.testing.assert_close(update(method, step), expected)

    def test_mer_with_one_inner_step_is_a_shorter_er_step(self):
        method, step = in_third_task("mer", inner_steps=1, beta=0.5, gamma=0.4)
        expected = gradient(entropy(method, method.net, join(step.batch, method.memory.everything())), method.net)
        torch.testing.assert_close(update(method, step), 0.2 * expected)

    def test_la_maml_grows_the_step_sizes_along_which_gradients_agree(self):
        method, step = in_third_task("la-maml", inner_steps=1, clip=1e6, step_size_lr=0.01)
        sizes, weights = flat(method.step_sizes), flat(method.weights)
        inner = gradient(entropy(method, method.net, step.batch), method.net)
        ahead = moved(method.net, -sizes.relu() * inner)
        outer = gradient(entropy(method, ahead, join(step.batch, method.memory.everything())), ahead)
        method.observe(step)
        torch.testing.assert_close(flat(method.step_sizes), sizes + 0.01 * inner * outer * (sizes > 0))
        torch.testing.assert_close(flat(method.weights), weights - flat(method.step_sizes).relu() * outer)

    def test_icarl_distils_old_classes_and_keeps_to_its_buffer(self):
        method, step = in_third_task("icarl", penalty=0.01)
        assert [len(rows) for rows in method.exemplars] == [5] * 4
        assert method.training_size(step.task) == 40 + 20
        outputs = method.net(step.batch.images / 255)[:, :6].sigmoid()
        targets = torch.cat([outputs[:, :4].detach(), F.one_hot(step.batch.labels - 4, 2)], 1)
        expected = gradient(F.binary_cross_entropy(outputs, targets), method.net) + 0.02 * flat(method.weights)
        torch.testing.assert_close(update(method, step), expected)

    def test_gss_scores_are_cosines_of_real_gradients(self):
        method, step = in_third_task("gss", compared=20)

        def directions(*batches):
            return F.normalize(torch.stack([gradient(entropy(method, method.net, b), method.net) for b in batches]))

        def items(batch):
            return map(Batch, batch.images.split(1), batch.labels.split(1))

        expected = 1 + (
            directions(step.batch, *items(step.batch)) @ directions(*items(method.memory.everything())).T
        ).amax(1)
        whole, each = method.similarities(step.batch)
        torch.testing.assert_close(torch.tensor([whole, *each]), expected)

    @pytest.mark.parametrize("network", [{}, RESNET], ids=["mlp", "resnet"])
    def test_item_gram_equals_a_backward_pass_for_each_image(self, network):
        method, step = in_third_task("er", **network)
        batch, net = method.present(step.batch), method.net.eval()
        losses = (F.cross_entropy(net(x[None]), y[None]) for x, y in zip(batch.images, batch.labels, strict=True))
        gradients = torch.stack([gradient(loss, net) for loss in losses])
        torch.testing.assert_close(item_gram(net, batch)[1], gradients @ gradients.T)


def test_averaging_leaves_training_alone_and_predicts_with_the_mean_weights():
    process, path = stream("derpp"), []
    for index in range(4):
        process.step(index)
        path.append(flat(process.method.weights))
    averaged = advance(stream("derpp+average", horizon=3), 4).method
    assert torch.equal(flat(averaged.weights), path[-1])
    expected = moved(averaged.net, (sum(path[:3]) / 3 - path[3]) * 2 / 3)
    images = torch.rand(5, 1, 8, 8)
    torch.testing.assert_close(averaged.scores(images), expected(images))


def test_gss_replaces_the_most_redundant_image_by_a_novel_one():
    method = stream("gss").method
    method.slot_scores[7] = 2
    assert method.replacements(torch.tensor([0.0, 2.0])) == {7: 0}


def test_herding_is_the_greedy_choice():
    features, chosen = torch.randn(30, 4, dtype=torch.float64), []
    for _ in range(8):
        left = [row for row in range(30) if row not in chosen]
        chosen.append(min(left, key=lambda row: (features[[*chosen, row]].mean(0) - features.mean(0)).norm()))
    assert herd(features, 8).tolist() == chosen


@pytest.mark.parametrize(("name", "passes"), [("er", 1), ("er+sim4c", 1), ("der", 2), ("derpp", 3), ("derpp+sim4c", 3)])
def test_batch_norm_counts_the_published_passes_and_no_look_ahead_or_evaluation(name, passes):
    process = advance(stream(name, **RESNET), 5)
    assert process.method.net.body[1].num_batches_tracked == 1 + 4 * passes


@pytest.mark.parametrize("stock", [False, True])
def test_shared_passes_keep_batches_apart_in_a_copy_and_in_stock_batch_norm(stock):
    method, step = in_third_task("derpp", **RESNET)
    if stock:
        body = torch.nn.Sequential(torch.nn.BatchNorm2d(3), method.net.body)
        method.net = type(method.net)(body, method.net.head)
    teacher, batches = copy.deepcopy(method.net), [method.present(each) for each in (step.batch, step.following())]
    torch.testing.assert_close(list(method.passes(teacher, *batches)), [teacher(batch.images) for batch in batches])
