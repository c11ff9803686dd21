"""No setting is accepted and then ignored."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from helpers import advance, both_stages, characters, few_shot_training, flat, stream
from sim4c.plan import few_shot, meta_continual, replay

META_CHANGES = {
    "sim4c": {
        "validation": True,
        "width": 3,
        "hidden_factor": 1,
        "outputs": 30,
        "steps": 3,
        "lr": 0.01,
        "schedule": "cosine",
        "weight_decay": 0.5,
        "clip": 1e-4,
        "distortion": 0.1,
        "snapshots": 2,
        "classes": 5,
        "shots": 2,
        "heads": ["ncm"],
        "orders": ["shuffled"],
        "streams": 1,
        "curve_points": 3,
        "adam_rates": [0.1],
        "views": 2,
        "plastic": "all",
        "gate": True,
        "adapt": "all",
        "inner_steps": 2,
        "inner_lr": 0.5,
        "inner_from_second_half": True,
        "second_order": False,
        "judge_seen": False,
        "unseen": 3,
        "remember": 9,
        "reset_own": False,
        "reset_random": 1,
    },
    "untrained": {"shrinkage": 0.001},
    "oml-improved": {"inner_classes": 1},
    "octant": {
        "image_size": 16,
        "objective": "sim4c",
        "batch": 6,
        "logit_scale": 4,
        "margin": 0.3,
        "symmetries": False,
        "sgd_rates": [0.5],
    },
}
REPLAY_CHANGES = {
    "er": {
        "validation": True,
        "scenario": "rotated",
        "tasks": 2,
        "network": "resnet18",
        "width": 3,
        "lr": 0.2,
        "batch": 5,
        "epochs": 2,
        "max_batches": 2,
        "augment": True,
        "mean": [0.1],
        "std": [2],
        "evaluate": "last",
        "buffer": 7,
        "replay_batch": 2,
    },
    "der": {"alpha": 0.1},
    "derpp+average": {"alpha": 0.1, "beta": 0.1, "horizon": 2},
    "er+sim4c": {"future": "next", "losses": "sum", "second_order": False, "inner_scale": 0.7},
    "gem": {"margin": 2},
    "agem": {"replay_batch": 2},
    "fdr": {"alpha": 0.1, "replay_batch": 2},
    "icarl": {"penalty": 0.1, "buffer": 10},
    "gss": {"compared": 1},
    "hal": {"anchor_weight": 1, "beta": 0.9, "gamma": 1, "anchor_steps": 1, "memory": "reservoir", "hindsight": False},
    "mer": {"draws": 2, "inner_steps": 2, "beta": 0.9, "gamma": 0.5, "replay_batch": 2},
    "la-maml": {"lr": 0.3, "inner_steps": 2, "step_size_lr": 0.1, "second_order": True, "clip": 0.01},
}
FEW_SHOT_CHANGES = {
    "maml": {
        "validation": True,
        "ways": 2,
        "shots": 2,
        "queries": 3,
        "rotations": False,
        "mirrors": True,
        "distortion": 0.1,
        "width": 3,
        "steps": 4,
        "tasks": 3,
        "lr": 0.1,
        "schedule": "linear",
        "evaluations": 1,
        "curve_episodes": 7,
        "test_episodes": 7,
        "train_queries": 2,
        "transductive": False,
        "inner_steps": 2,
        "inner_lr": 0.1,
        "second_order": False,
        "clip": 1e-4,
        "test_steps": 30,
    },
    "en-maml": {"memory": 2, "stored": "gradients", "current_weight": 0.1, "past_weight": 1, "weighting": "trained"},
    "maml++": {"multi_step_share": 0, "inner_steps": 2, "second_order": False, "clip": 1e-4, "transductive": False},
    "reptile": {"lr": 0.1, "schedule": "constant", "train_shots": 2, "inner_batch": 4, "test_batch": 1, "tasks": 1},
    "protonet": {"train_ways": 5, "train_queries": 2, "transductive": True},
    "statistician": {"set_size": 2, "latent": 3, "transductive": True},
    "memory-module": {"slots": 2, "dropout": 0.1},
}
CHANGE_THE_PLAN = {"resize", "measure", "network", "online", "image_size"}
TESTED_WITH_THEIR_METHOD = {"split", "projection"}


@pytest.mark.parametrize(
    ("study", "changes"), [(meta_continual, META_CHANGES), (replay, REPLAY_CHANGES), (few_shot, FEW_SHOT_CHANGES)]
)
def test_the_tables_above_cover_every_setting(study, changes):
    settings = {name for method in study.METHODS.values() for name in method.model.model_fields}
    assert settings - CHANGE_THE_PLAN - TESTED_WITH_THEIR_METHOD <= {name for each in changes.values() for name in each}


@pytest.mark.parametrize("method", META_CHANGES)
def test_each_meta_continual_setting_changes_the_result(method, tmp_path):
    noise = replace(characters(), images=np.random.default_rng(0).integers(256, size=(480, 1, 28, 28), dtype=np.uint8))
    base = {"octant": {"heads": ["sgd"]}, "untrained": {"heads": ["lda"], "data": noise}}.get(method, {})

    def result(name, **change):
        rows = both_stages(tmp_path / name, method, **base | change).rows
        return rows, sorted(file.read_bytes() for file in (tmp_path / name / "train/out").iterdir())

    usual = result("usual")
    assert [name for name, value in META_CHANGES[method].items() if result(name, **{name: value}) == usual] == []


@pytest.mark.parametrize("method", REPLAY_CHANGES)
def test_each_replay_setting_changes_the_result(method):
    def result(**change):
        process = advance(stream(method, **change))
        with torch.no_grad():
            return flat([process.method.scores(torch.ones(2, 1, 8, 8))]).tolist(), process.rows()

    usual = result()
    assert [name for name, value in REPLAY_CHANGES[method].items() if result(**{name: value}) == usual] == []


@pytest.mark.parametrize("method", FEW_SHOT_CHANGES)
def test_each_few_shot_setting_changes_the_result(method):
    def result(**change):
        training = few_shot_training(method, **{"rotations": True, "steps": 7, "test_episodes": 12} | change)
        advance(training, training.settings.steps)
        return flat(training.method.model.state_dict().values()).tolist(), training.test()

    usual = result()
    assert [name for name, value in FEW_SHOT_CHANGES[method].items() if result(**{name: value}) == usual] == []
