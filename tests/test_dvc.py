"""DVC on a fresh clone, with a folder as the remote."""

import json
import os

from project import ONE_RUN, Project, computed

FIRST, SECOND = (f"s-digits er seed {seed} buffer 200" for seed in (0, 1))


def test_repro_push_pull_metrics_and_experiments(tmp_path):
    replay = {"settings": {"lr": None}, "experiments": {"tiny": ONE_RUN}}
    origin = Project.create(tmp_path / "origin", experiments=["tiny"], tracking=False, replay=replay)
    pin = (origin.folder / "data.dvc").read_text()
    origin.run("sh", "-c", "git init -q && git add -A && git commit -qm start")
    assert computed(origin.run("dvc", "repro")) == [FIRST]
    metrics = json.loads(origin.run("dvc", "metrics", "show", "--json"))
    assert metrics[""]["data"]["reports/metrics.json"]["data"]["replay"]["er"] > 0

    # An experiment straight after a bare run loses nothing of that run, and leaves the data pin alone.
    assert computed(origin.snakemake("seeds=[1]")) == [SECOND]
    assert computed(origin.run("dvc", "exp", "run", "-S", "config.yaml:seeds=[0,1]")) == []
    assert (origin.folder / "data.dvc").read_text() == pin

    (origin.folder / "data").mkdir()
    (origin.folder / "data/own.bin").write_text("some data")
    origin.run("dvc", "add", "data")
    origin.run("dvc", "remote", "add", "-d", "folder", str(tmp_path / "remote"))
    origin.run("dvc", "push")
    origin.run("sh", "-c", "git add -A && git commit -qm results && git clone -q . ../clone")
    clone = Project(tmp_path / "clone")
    clone.run("dvc", "pull")
    assert (clone.folder / "data/own.bin").read_text() == "some data"
    files = sorted((file for file in clone.folder.rglob("*") if file.is_file()), key=os.path.getmtime, reverse=True)
    for moment, file in enumerate(files, 10**9):
        os.utime(file, (moment, moment))
    assert computed(clone.snakemake()) == []
    assert clone.table("runs.csv") == origin.table("runs.csv")
    assert computed(clone.run("dvc", "exp", "run", "-S", "config.yaml:replay.settings.lr=0.05")) == [FIRST, SECOND]
