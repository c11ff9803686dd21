"""Splits, episodes, the choice of checkpoint, and resuming."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from helpers import CPU, characters, few_shot_settings, few_shot_training, flat, run_stage
from sim4c.data.imageset import TEST, TRAIN, VALIDATION, ImageSet
from sim4c.few_shot import train
from sim4c.few_shot.episodes import Pool
from sim4c.few_shot.evaluation import half_interval
from sim4c.few_shot.pools import load_pool, vinyals_parts
from sim4c.plan.errors import UserError
from sim4c.plan.few_shot import METHODS


def test_the_vinyals_split_goes_by_name():
    expected = {
        (TRAIN, "Armenian/character01"): VALIDATION,
        (TRAIN, "Tifinagh/character55"): TRAIN,
        (TEST, "Glagolitic/character45"): TRAIN,
        (TEST, "Gurmukhi/character41"): TRAIN,
        (TEST, "Gurmukhi/character42"): TEST,
        (TEST, "ULOG/character01"): TEST,
    }
    for order in (list(expected), list(expected)[::-1]):
        parts, names = zip(*order, strict=True)
        data = ImageSet(np.zeros((6, 1, 1, 1), np.uint8), np.arange(6), np.array(parts, np.uint8), list(names))
        assert vinyals_parts(data).tolist() == [expected[each] for each in order]


def test_the_three_parts_share_no_image_in_any_rotation():
    data = characters(16)
    pools = [load_pool(data, "own", part, 4, CPU) for part in (TRAIN, VALIDATION, TEST)]
    assert [len(pool.sizes) for pool in pools] == [48, 16, 32]
    assert len(torch.cat([pool.images for pool in pools]).unique(dim=0)) == 4 * len(data.images)


def test_episodes_reach_every_image_and_repeat_none_even_at_60_ways_and_unequal_classes():
    labels = torch.arange(70).repeat_interleave(torch.arange(70) % 5 + 4)[torch.randperm(420)]
    pool = Pool("training", labels.view(-1, 1, 1, 1).to(torch.uint8), labels)
    rows = pool.rows(30, 60, 4, torch.Generator().manual_seed(0))
    assert len(rows.unique()) == 420
    assert all(len(task.unique()) == 240 for task in rows)
    episodes = pool.episodes(rows, 1)
    assert torch.equal(episodes.support.flatten(1).gather(1, episodes.query_labels), episodes.queries.flatten(1))
    assert len(episodes.support[0].unique()) == 60
    assert len(episodes.support[:, 0].unique()) > 15, "labels are given out at random"
    with pytest.raises(UserError, match="add up to 5, but a training class has only 4 images"):
        pool.check(5, 5)
    with pytest.raises(UserError, match="71 ways need as many classes"):
        pool.check(71, 1)


def test_every_method_and_seed_gets_the_same_test_episodes():
    def seen(name, seed, **changes):
        training, episodes = few_shot_training(name, seed=seed, **changes), []
        training.best = training.method.model.state_dict()
        training.method.scores = lambda some: episodes.append(some.queries) or torch.zeros(*some.queries.shape[:2], 3)
        training.test()
        return torch.cat(episodes)

    assert torch.equal(seen("maml", 0), seen("protonet", 1, width=900))


def test_the_checkpoint_is_chosen_on_validation_classes(monkeypatch):
    training, states = few_shot_training("protonet", steps=3, evaluations=3), []
    figures = {"validation": iter([50, 70, 60]), "test": iter([10, 20, 99, 33])}
    monkeypatch.setattr(train, "episode_accuracies", lambda _, pool, *__: torch.ones(2) * next(figures[pool.name]))
    for index in range(3):
        training.step(index)
        states.append(flat(training.method.model.state_dict().values()))
    assert training.test()[0].items() >= {"best_step": 2, "value": 33}.items()
    assert torch.equal(flat(training.method.model.state_dict().values()), states[1])


def test_a_validation_run_does_not_depend_on_the_test_images(tmp_path):
    data, settings = characters(16), few_shot_settings("maml", validation=True).model_dump()
    blanked = replace(data, images=data.images * (data.parts != TEST)[:, None, None, None])
    first, second = (
        run_stage(train.run, tmp_path / name, settings, METHODS["maml"].entry, each)[0]
        for name, each in (("whole", data), ("blanked", blanked))
    )
    assert first == second


def test_the_interval_on_a_worked_example():
    assert half_interval(torch.tensor([90.0, 100, 110, 100])) == pytest.approx(1.96 * (200 / 3) ** 0.5 / 2)


@pytest.mark.parametrize(
    ("name", "changes"),
    [(name, {}) for name in METHODS] + [("en-maml", {"weighting": "positive", "stored": "gradients"})],
)
def test_stop_and_resume_equals_the_unbroken_run(name, changes, tmp_path):
    settings = few_shot_settings(name, steps=5, distortion=0.1, **changes).model_dump()
    runs = [run_stage(train.run, tmp_path / str(n), settings, METHODS[name].entry, characters(16), n) for n in (-1, 2)]
    assert (runs[0][0], runs[1][1]) == (runs[1][0], 3)
    for file in ("out/model.safetensors", "curve.jsonl"):
        assert (tmp_path / "-1" / file).read_bytes() == (tmp_path / "2" / file).read_bytes()
