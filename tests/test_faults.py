"""Kills, a full disk, a second workflow and shared GPUs lose nothing."""

import os
import random
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, suppress

import psutil
import pytest

from project import Project, computed, stored
from sim4c.engine.gpus import claim_place

SETTINGS = {
    "width": 4,
    "steps": 400,
    "tasks": 2,
    "queries": 2,
    "evaluations": 2,
    "curve_episodes": 2,
    "test_episodes": 4,
}
RUN = {"datasets": ["glyphs"], "methods": ["en-maml"], "settings": SETTINGS}
CONFIG = {"experiments": ["x"], "tracking": False, "checkpoint_seconds": 0.1, "few_shot": {"experiments": {"x": RUN}}}


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    project = Project.create(tmp_path_factory.mktemp("unbroken"), **CONFIG)
    project.snakemake()
    return project


@pytest.fixture
def project(unbroken, tmp_path):
    project = Project.create(tmp_path / "broken", **CONFIG)
    shutil.copytree(unbroken.folder / "work/prepared", project.folder / "work/prepared")
    return project


def wait_for_step(project, step):
    deadline = time.monotonic() + 300
    while time.monotonic() < deadline:
        lines = [
            line for file in project.folder.glob("work/jobs/*/curve.jsonl") for line in file.read_text().splitlines()
        ]
        if 2 * len(lines) >= step and any(project.folder.glob("work/jobs/*/checkpoint.pt")):
            return
        time.sleep(0.01)
    raise AssertionError(f"step {step} was not reached")


def job_of(workflow):
    [job] = [each for each in psutil.Process(workflow.pid).children(True) if "sim4c.engine.run" in each.cmdline()]
    return job


def test_kills_at_random_moments_give_the_same_bytes(project, unbroken):
    moments = random.Random(0)
    for victim, first_step in (("job", 20), ("both", 120), ("snakemake", 220)):
        with project.start("snakemake", "--cores", "1") as workflow:
            wait_for_step(project, first_step + moments.randrange(50))
            job = job_of(workflow)
            if victim == "job":
                job.kill()
                workflow.communicate()
                assert "failed: glyphs en-maml seed 0 5-way 1-shot: killed" in project.run("sim4c", "status")
            elif victim == "both":
                os.killpg(workflow.pid, signal.SIGKILL)
            else:
                workflow.kill()
                # The orphan is held until the next workflow has planned, so that the two meet.
                job.suspend()
        project.run("snakemake", "--unlock")
    assert "running: glyphs en-maml" in project.run("sim4c", "status")
    with project.start("snakemake", "--cores", "1") as workflow:
        try:
            next(line for line in workflow.stdout if "learn_few_shot:" in line)
        finally:
            with suppress(psutil.NoSuchProcess):
                job.resume()
        assert "Report: " in workflow.stdout.read()
    assert stored(project) == stored(unbroken)


def test_a_result_file_that_snakemake_deleted_comes_back_without_training(unbroken, tmp_path):
    project = Project(shutil.copytree(unbroken.folder, tmp_path / "copy"))
    [result] = project.folder.glob("results/*/*/result.json")
    content = result.read_bytes()
    result.unlink()
    assert (computed(project.snakemake()), result.read_bytes()) == ([], content)


def test_a_full_disk_is_named_and_the_last_checkpoint_survives(project, unbroken):
    with project.start("snakemake", "--cores", "1") as workflow:
        wait_for_step(project, 50)
        [checkpoint] = project.folder.glob("work/jobs/*/checkpoint.pt")
        job_of(workflow).rlimit(psutil.RLIMIT_FSIZE, (checkpoint.stat().st_size // 2,) * 2)
        output = workflow.communicate()[0]
    assert "sim4c: [Errno 27] File too large: 'work/jobs/" in output
    assert "Traceback" not in output
    assert "resuming at step" in project.snakemake()
    assert stored(project) == stored(unbroken)


def test_a_second_workflow_in_the_folder_is_refused_and_does_no_harm(project, unbroken):
    with project.start("snakemake", "--cores", "1") as workflow:
        wait_for_step(project, 2)
        job = job_of(workflow)
        job.suspend()
        try:
            assert "Directory cannot be locked" in project.snakemake(ok=False)
            assert "a workflow is running" in project.run("sim4c", "prune", "--yes", ok=False)
        finally:
            job.resume()
        assert "Report: " in workflow.communicate()[0]
    assert stored(project) == stored(unbroken)


def test_jobs_spread_over_the_gpus_then_share_them_and_a_killed_job_frees_its_place():
    script = "from sim4c.engine.gpus import claim_place\nwith claim_place('ab', 2) as i: print(i, flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as first, ExitStack() as others:
        assert first.stdout.readline() == "0\n"
        assert [others.enter_context(claim_place("ab", 2)) for _ in range(3)] == [1, 0, 1]
        first.kill()
        assert others.enter_context(claim_place("ab", 2)) == 0
    with claim_place("ab", 2, alone=True), claim_place("ab", 2) as second, claim_place("ab", 2) as third:
        assert (second, third) == (1, 1)
