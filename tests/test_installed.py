"""The package as users install it, and the commands that look after a project's folder."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
import yaml

from project import ONE_RUN, Project, computed
from sim4c.plan.attempts import PROGRESS, attempt
from sim4c.plan.config import PROJECT, load_config
from sim4c.plan.files import write_json
from sim4c.plan.prune import remove, unneeded_folders
from sim4c.plan.status import status_lines
from sim4c.plan.store import publish
from sim4c.plan.workflow import Plan

PACKAGED = ("pyproject.toml", "README.md", "LICENSE", "Snakefile", "config.yaml", "dvc.yaml", ".gitignore")


def install(folder, source):
    """Into an environment of its own, which borrows this one's libraries."""
    venv.create(folder, symlinks=True)
    [packages] = folder.glob("lib/*/site-packages")
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    options = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed", "--no-cache-dir"]
    subprocess.run([folder / "bin/python", "-m", "pip", "install", *options, source], check=True)
    return packages / "sim4c"


def test_a_wheel_and_a_git_url_work_in_an_empty_folder_without_activation(tmp_path):
    source = Project(tmp_path / "source")
    for name in ("pipeline_src", "workflow"):
        shutil.copytree(PROJECT / name, source.folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in PACKAGED:
        shutil.copy(PROJECT / name, source.folder)
    source.run("sh", "-c", "git init -q && git add -A && git commit -qm start")
    source.run(sys.executable, "-m", "hatchling", "build", "--target", "wheel")
    from_git = install(tmp_path / "git", f"git+{source.folder.as_uri()}")
    from_wheel = install(tmp_path / "my tools", *source.folder.glob("dist/*.whl"))
    files = [
        {f.relative_to(each): f.read_bytes() for f in each.rglob("*") if f.is_file() and f.suffix != ".pyc"}
        for each in (from_git, from_wheel)
    ]
    assert files[0] == files[1]

    project, tools = Project(tmp_path / "my project"), tmp_path / "my tools/bin"
    project.folder.mkdir()
    bare = {"PATH": os.defpath}
    assert "wrote dvc.yaml" in project.run(tools / "sim4c", "init", **bare)
    assert "analytics = false" in (project.folder / ".dvc/config").read_text()
    config = yaml.safe_load((project.folder / "config.yaml").read_text())
    config |= {"experiments": ["tiny"], "tracking": False, "replay": {"experiments": {"tiny": ONE_RUN}}}
    (project.folder / "config.yaml").write_text(yaml.safe_dump(config))
    assert "wrote" not in project.run(tools / "sim4c", "init", **bare)
    assert len(computed(project.run(tools / "python", "-m", "dvc", "repro", **bare))) == 1
    assert len(computed(project.run(tools / "sim4c", "run", "--config", "replay={settings: {lr: 0.05}}", **bare))) == 1
    assert "Nothing is left" in project.run(tools / "sim4c", "status", **bare)

    listed = project.run(tools / "sim4c", "prune", ok=False, **bare)
    assert (listed.count("MB  results/replay/"), len(list(project.folder.glob("results/*/*")))) == (1, 2)
    project.run(tools / "sim4c", "prune", "--yes", **bare)
    assert [each.name for each in project.folder.glob("results/*/*")] == [
        each.name for each in project.folder.glob("checkpoints/*/*")
    ]


def test_status_counts_the_jobs_and_estimates_from_their_pace():
    plan = Plan(load_config({"experiments": "comparison", "methods": "maml", "seeds": [0, 1, 2, 3]}))
    done, running, failed, _ = (run.jobs[0] for run in plan.runs["few_shot"])
    assert "unknown" in list(status_lines(plan))[-1]
    publish(done.folder, [], {"seconds": 100})
    write_json(running.work / PROGRESS, {"share": 0.7, "seconds": 70, "left": 30})
    with pytest.raises(ValueError, match="no luck"), attempt(failed.work):
        raise ValueError("no luck")
    with attempt(running.work):
        lines = list(status_lines(plan))
    assert lines[1].split() == ["few_shot", "1", "1", "1", "1"]
    assert lines[2].endswith("seed 1 5-way 1-shot, 70%, 0:00:30 left")
    assert "seed 2 5-way 1-shot: no luck" in lines[3]
    assert lines[4] == "Time left: about 0:03:50 with 1 at once."


def test_prune_keeps_an_own_method_in_the_experiment_that_it_joined():
    shutil.copy(PROJECT / "examples/noisy_replay.py", ".")
    own = "{own_methods: {noisy: {entry: 'noisy_replay.py:NoisyReplay', like: er}}}"
    Path("config.yaml").write_text(f"experiments: [split]\nreplay: {own}")
    for run in Plan(load_config({})).runs["replay"]:
        publish(run.jobs[0].folder, [], {})
    assert unneeded_folders([]) == []


def test_prune_keeps_other_presets_absent_data_and_the_users_files():
    Path("config.yaml").write_text("methods: [er]\nseeds: [77]\nreplay: {experiments: {split: {seeds: [0]}}}")
    demo = [Plan(load_config(each)).runs["replay"][0].jobs[0].folder for each in ({}, {"methods": "der", "seeds": 0})]
    kept = [*demo, Path(f"results/replay/s-cifar10-er-{'a' * 16}"), Path("results/replay/my notes")]
    old = [Path(f"{top}/replay/p-digits-er-{'a' * 16}") for top in ("checkpoints", "results")]
    for folder in kept + old:
        publish(folder, [], {})
    assert unneeded_folders([]) == old
    remove(old[0])
    assert not old[0].exists()
