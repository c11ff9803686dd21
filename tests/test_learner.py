"""`sim4c learn` and `sim4c predict`."""

import csv
import io
import shutil
from pathlib import Path

import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from helpers import image_folder
from project import Project
from sim4c.learner import commands
from sim4c.learner.model import Model, Recipe
from sim4c.nets.embedding_trunk import EmbeddingTrunk
from sim4c.plan.errors import UserError
from sim4c.plan.image_folders import labelled_pictures

NAMES = ["=cmd()", 'b, "c"', "猫", "-5", "zebra"]


@pytest.fixture
def images():
    Model(Recipe("demo glyphs", 1, 16, "lanczos", 2, 2, 0.5), EmbeddingTrunk(1, 16, 2).state_dict()).save(Path("empty"))
    return image_folder("all", NAMES)


def learned(name, *folders):
    shutil.copy("empty", name)
    for folder in folders:
        commands.learn(Path(folder), Path(name), None, None, None)
    return Path(name).read_bytes()


def test_the_model_does_not_depend_on_order_grouping_or_repeats(images):
    for number, picture in enumerate(labelled_pictures(images)):
        target = Path(
            "first" if picture.label == "zebra" or (number % 3 and picture.label != "猫") else "second", picture.label
        )
        target.mkdir(parents=True, exist_ok=True)
        shutil.copy(picture.path, target)
    assert (
        learned("a", "all")
        == learned("b", "first", "second")
        == learned("c", "second", "first", "all")
        != learned("d", "first")
    )


def test_it_predicts_as_discriminant_analysis_on_all_images_at_once(images):
    learned("model", images)
    model, pictures = Model.load(Path("model")), labelled_pictures(images)
    model.head.shrinkage = 1e-9
    pixels = [model.pixels(picture.path) for picture in pictures]
    oracle = LinearDiscriminantAnalysis().fit(model.features(pixels), [picture.label for picture in pictures])
    blends = [one // 2 + other // 2 for one, other in zip(pixels, pixels[7:], strict=False)]
    assert [label for label, _ in model.predict(blends)] == oracle.predict(model.features(blends)).tolist()


def test_predict_keeps_names_as_text_and_labels_what_it_can_read(images, capsys):
    learned("model", images)
    Path("bad.png").write_text("no image")
    with pytest.raises(UserError, match="2 of 32 images could not be read"):
        commands.predict([Path("bad.png"), images, Path("absent.png")], Path("model"))
    output = capsys.readouterr()
    rows = list(csv.DictReader(io.StringIO(output.out)))
    assert {(Path(row["path"]).parent.name, row["label"]) for row in rows} == {
        (name, name.replace("=", "'=")) for name in NAMES
    }
    assert all(0.2 < float(row["confidence"]) <= 1 for row in rows)
    assert "bad.png is not a readable image" in output.err
    assert "absent.png cannot be read" in output.err


def test_a_split_folders_test_images_are_not_learned(images):
    shutil.copytree(images, "split/train"), image_folder("split/test", NAMES, each=2)
    assert learned("split.model", "split") == learned("plain.model", images)


def test_a_failed_learn_leaves_the_file_as_it_was(images):
    before = learned("model", image_folder("few", ["a"]))
    with pytest.raises(UserError, match="built on the demo preset's trunk"):
        commands.learn(images, Path("model"), "quick", None, None)
    Path("thesis.txt").write_text("Chapter 1")
    with pytest.raises(UserError, match="another kind of file"):
        commands.learn(images, Path("thesis.txt"), None, None, None)
    (images / "猫/cut.png").write_bytes((images / "猫/image0.png").read_bytes()[:200])
    with pytest.raises(UserError, match=r"cut\.png is not a readable image"):
        commands.learn(images, Path("model"), None, None, None)
    assert (Path("model").read_bytes(), Path("thesis.txt").read_text()) == (before, "Chapter 1")


def test_the_commands_train_the_trunk_once_and_need_only_the_model_afterwards(tmp_path):
    project = Project.create(tmp_path / "p", meta_continual={"settings": {"steps": 5, "width": 4}})
    image_folder(project.folder / "pets", ["cat", "dog"], each=1)
    assert "training the demo preset's trunk" in project.run("sim4c", "learn", "pets", "--model", "../models/pets")
    assert "training" not in project.run("sim4c", "learn", "pets", "--model", "other")
    output = Project(tmp_path).run("sim4c", "predict", "p/pets/dog/image0.png", "--model", "models/pets")
    assert output == "path,label,confidence\np/pets/dog/image0.png,dog,1.000\n"
