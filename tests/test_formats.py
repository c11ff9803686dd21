"""Files that a released version wrote still open. tests/samples/<format version>/ is never regenerated."""

import shutil
from pathlib import Path

import pytest
import torch

from helpers import CPU, few_shot_training, image_folder
from sim4c.engine import monitor, weights
from sim4c.engine.loop import run_steps
from sim4c.engine.monitor import FileMonitor
from sim4c.engine.weights import load_weights
from sim4c.learner import commands
from sim4c.learner.model import Model
from sim4c.nets.instance_trunk import InstanceTrunk
from sim4c.plan.errors import UserError
from sim4c.plan.store import read_result
from sim4c.report.few_shot import measurements

SAMPLES = Path(__file__).with_name("samples") / "1"


def test_a_result():
    [row] = measurements(read_result(SAMPLES) | {"folder": SAMPLES})
    assert (row["value"], row["norm"], len(row["episodes"])) == (pytest.approx(80.84), "transductive", 100)


def test_a_checkpoint(capsys, monkeypatch):
    shutil.copy(SAMPLES / "checkpoint.pt", ".")
    training = few_shot_training("maml", width=2, steps=4)
    run_steps(training, 4, FileMonitor("old", Path(), CPU, 1e9), CPU)
    assert "resuming at step 2" in capsys.readouterr().err
    assert [point["step"] for point in training.curve] == [2, 4]
    monkeypatch.setattr(monitor, "CHECKPOINT_FORMAT", 0)
    with pytest.raises(UserError, match="newer sim4c"):
        FileMonitor("old", Path(), CPU, 1e9).restore()


@pytest.mark.parametrize("kind", ["trunk", "few_shot"])
def test_weights(kind, monkeypatch):
    net = InstanceTrunk(2) if kind == "trunk" else few_shot_training("maml", width=2).method.model
    stored = load_weights(SAMPLES / f"{kind}.safetensors", f"sim4c_{kind}", "")
    net.load_state_dict(stored)
    torch.testing.assert_close(dict(net.state_dict()), stored)
    monkeypatch.setitem(weights.FORMATS, f"sim4c_{kind}", 0)
    with pytest.raises(UserError, match="newer sim4c"):
        load_weights(SAMPLES / f"{kind}.safetensors", f"sim4c_{kind}", "")


def test_a_model_predicts_and_goes_on_learning():
    file, folder = Path(shutil.copy(SAMPLES / "learned.model", ".")), image_folder("pets", ["cat", "dog"])
    model = Model.load(file)
    images = [model.pixels(folder / name / "image0.png") for name in ("dog", "cat")]
    assert [label for label, _ in model.predict(images)] == ["dog", "cat"]
    assert "3 classes from 14 images" in commands.learn(image_folder("more", ["ant"], 2), file, None, None, None)
