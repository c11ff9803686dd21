"""A user's own methods and images in the workflow, from the files in examples/."""

import shutil
import sys
from pathlib import Path

import pytest
import yaml
from mlflow import MlflowClient

from helpers import image_folder
from project import Project, computed
from sim4c.engine.run import _method_class
from sim4c.plan import code, jobs
from sim4c.plan.config import PROJECT, load_config, merge
from sim4c.plan.errors import UserError
from sim4c.plan.files import read_json
from sim4c.plan.workflow import Plan

MINE = "from sim4c.replay.methods.er import ExperienceReplay\n{}\nclass Mine(ExperienceReplay):\n    pass\n"


def plan(entry="mine.py:Mine", name="mine", **own):
    for cached in (code._read_module, code.module_file, jobs._code_digest):
        cached.cache_clear()
    methods = {name: {"entry": entry, "like": "er", **own}}
    return Plan(load_config({"studies": "replay", "replay": {"own_methods": methods}}))


@pytest.mark.parametrize(
    ("entry", "file", "helper", "statement"),
    [
        ("mine.py:Mine", "mine.py", "tool.py", "import tool"),
        ("lab/mine.py:Mine", "lab/mine.py", "lab/__init__.py", ""),
        ("lab.mine:Mine", "site-packages/lab/mine.py", "site-packages/lab/tool.py", "from . import tool"),
    ],
)
def test_an_edit_reruns_only_the_methods_own_jobs(entry, file, helper, statement, monkeypatch):
    Path(file).parent.mkdir(parents=True, exist_ok=True)
    monkeypatch.setattr(sys, "path", [str(Path("site-packages").resolve()), *sys.path])
    Path(file).write_text(MINE.format(statement))
    Path(helper).touch()
    for edited, line, expected in ((file, "# Comment.", []), (file, "x = 1", ["mine"]), (helper, "x = 1", ["mine"])):
        before = plan(entry).jobs
        with Path(edited).open("a") as source:
            source.write(line + "\n")
        assert [job.name.split()[1] for id, job in plan(entry).jobs.items() if id not in before] == expected


def test_a_job_refuses_code_that_changed_after_it_was_planned(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("edited.py").write_text(MINE.format(""))
    [job] = [job for job in plan("edited.py:Mine").jobs.values() if job.root]
    Path("edited.py").write_text(MINE.format("x = 1"))
    code._read_module.cache_clear()
    with pytest.raises(UserError, match="has changed since it was planned"):
        _method_class(job.spec())


def test_it_joins_the_experiment_of_the_method_that_it_is_like():
    Path("mine.py").write_text(MINE.format(""))
    runs = plan(settings={"rate": "1e-3", "on": "false", "kind": "soft", "sizes": ["1", 2.5]}).runs["replay"]
    ours, base = (next(run for run in runs if run.method == name) for name in ("mine", "er"))
    assert (ours.experiment, ours.dataset, ours.seed, ours.own) == (base.experiment, base.dataset, base.seed, True)
    assert ours.jobs[0].settings == base.jobs[0].settings | {
        "rate": 0.001,
        "on": False,
        "kind": "soft",
        "sizes": [1, 2.5],
    }


@pytest.mark.parametrize(
    ("own", "message"),
    [
        ({"entry": "mine.py"}, "should be like my_method.py:MyMethod"),
        ({"entry": "other.py:Mine"}, "other.py is not a file"),
        ({"entry": "no.such:Mine"}, "no module no.such"),
        ({"entry": "mine.py:Min"}, "has no class Min"),
        ({"entry": "broken.py:Mine"}, "broken.py, line 2"),
        ({"entry": "random.py:Mine"}, "rename it"),
        ({"like": "err"}, "the nearest is 'er'"),
        ({"name": "der"}, "a built-in method has that name"),
        ({"settings": {"lr": 1}}, "set it under per_method"),
    ],
)
def test_a_bad_declaration_gets_one_line(own, message):
    for name, text in (("mine", MINE.format("")), ("random", MINE.format("")), ("broken", "\nclass Mine(:")):
        Path(f"{name}.py").write_text(text)
    with pytest.raises(UserError, match=message):
        plan(**own)


def test_the_examples_run_on_own_images_and_stand_beside_the_baselines(tmp_path):
    name, data = "=A1 <b>$x_{$</b> 5%", "my <i>birds</i>"
    on_own = {"datasets": [data]}
    changes = {
        "seeds": [0, 1],
        "methods": ["plain", "sim4c", "noisy", "er", name, "protonet"],
        "own_data": {data: "my photos"},
        "meta_continual": {
            "settings": {
                "steps": 2,
                "width": 4,
                "classes": 3,
                "shots": 3,
                "heads": ["lda"],
                "orders": ["sorted"],
                "snapshots": 1,
            },
            "experiments": {"comparison": on_own},
        },
        "replay": {
            "settings": {"network": "mlp", "tasks": 3, "epochs": 1},
            "experiments": {"noise": on_own},
        },
        "few_shot": {
            "settings": {
                "steps": 2,
                "width": 4,
                "ways": 2,
                "queries": 2,
                "train_ways": 3,
                "test_episodes": 4,
                "evaluations": 1,
            },
            "experiments": {"comparison": on_own},
        },
    }
    config = merge(yaml.safe_load((PROJECT / "examples/config.yaml").read_text()), changes)
    config["few_shot"]["own_methods"] = {name: config["few_shot"]["own_methods"]["cosine"]}
    config["replay"]["experiments"]["noise"]["tune"] = {"noise": [0.1, 1e30]}
    project = Project.create(tmp_path / "lab", **config)
    for file in (PROJECT / "examples").glob("*.py"):
        shutil.copy(file, project.folder)
    image_folder(project.folder / "my photos", [f"class {n}" for n in range(14)])
    (project.folder / "my photos/class 3/image0.png").unlink()
    assert len(computed(project.snakemake())) == 8 + 6 + 4

    for study, pair in (
        ("meta_continual", ["plain", "SiM4C"]),
        ("replay", ["noisy", "ER"]),
        ("few_shot", [name, "Prototypical Networks"]),
    ):
        table = read_json(project.folder / f"reports/demo/parts/{study}.json")["blocks"][0]
        row = dict(zip(table["header"], table["rows"][0], strict=True))
        assert row["Method"].startswith(pair[0])
        assert row["Baseline"] == pair[1]
        assert " [" in row["Gain and 95% interval"]
    chosen = [read_json(file)["chosen"] for file in project.folder.glob("results/replay/*noisy-seed-0-*/result.json")]
    assert chosen == [{"noise": 0.1}]
    page, latex = (
        (project.folder / "reports/demo" / file).read_text()
        for file in ("index.html", "tables/few_shot-own-methods.tex")
    )
    assert "<b>$x" not in page
    assert "<i>birds" not in page
    assert r"=A1 $<$b$>$\$x\_\{\$$<$/b$>$ 5\%" in latex
    assert f"'{name}" in {row["method"] for row in project.table()} & {
        row["method"] for row in project.table("runs.csv")
    }
    client = MlflowClient(f"sqlite:///{project.folder}/mlflow.db")
    runs = client.search_runs([client.get_experiment_by_name("few_shot").experiment_id], "params.sharpness = '10'")
    assert ["validation_accuracy" in run.data.metrics for run in runs] == [True, True]


def test_a_sweep_can_choose_the_image_size(tmp_path):
    sweep = {
        "datasets": ["s-digits"],
        "methods": ["er"],
        "settings": {"max_batches": 9},
        "tune": {"image_size": [1, 6]},
    }
    project = Project.create(tmp_path / "p", experiments=["x"], tracking=False, replay={"experiments": {"x": sweep}})
    project.snakemake()
    [result] = map(read_json, project.folder.glob("results/replay/*-seed-0-*/result.json"))
    [spec] = map(read_json, project.folder.glob("work/jobs/*-seed-0-*/job.json"))
    assert result["chosen"] == {"image_size": 6}
    shutil.rmtree(project.folder / spec["folder"])
    shutil.rmtree(project.folder / spec["candidates"][1]["data"])
    [file] = project.folder.glob("work/jobs/*-seed-0-*/job.json")
    assert "digits-6-lanczos" in project.run("python", "-m", "sim4c.engine.run", file, ok=False)
