"""The SLURM profile on a real cluster of one node on loopback. Not in the default suite: `make test-slurm`."""

import getpass
import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from project import ENVIRONMENT, Project, stored

pytestmark = pytest.mark.slurm
SETTINGS = {"width": 4, "steps": 1500, "tasks": 2, "queries": 2, "evaluations": 2, "curve_episodes": 2}
RUN = {"datasets": ["glyphs"], "methods": ["maml"], "settings": SETTINGS}
CONFIG = {"experiments": ["x"], "tracking": False, "checkpoint_seconds": 1, "few_shot": {"experiments": {"x": RUN}}}
CLUSTER = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SlurmdParameters=config_overrides
SelectType=select/cons_tres
GresTypes=gpu
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=16000 Gres=gpu:1
PartitionName=all Nodes={host} Default=YES State=UP
"""


def wait_until(condition):
    deadline = time.monotonic() + 200
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.2)
    return value


def slurm(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()


@pytest.fixture
def cluster_path(monkeypatch):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
            ports = [each.getsockname()[1] for each in (first, second)]
        host = socket.gethostname().partition(".")[0]
        (folder / "slurm.conf").write_text(
            CLUSTER.format(host=host, ports=ports, user=getpass.getuser(), folder=folder)
        )
        # A stand-in, so that the profile's request for a GPU is granted.
        (folder / "gres.conf").write_text("Name=gpu File=/dev/null\n")
        (folder / "munge.key").write_bytes(os.urandom(64))
        monkeypatch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
        files = [
            f"--{name}={folder}/munge.{name.partition('-')[0]}"
            for name in ("socket", "key-file", "pid-file", "seed-file")
        ]
        for command in (["munged", "--foreground", "--force", *files], ["slurmctld", "-D"], ["slurmd", "-D"]):
            daemon = stack.enter_context(subprocess.Popen(command))
            stack.callback(daemon.terminate)
            wait_until((folder / "munge.socket").exists)
        stack.callback(slurm, "scancel", "--me")
        wait_until(lambda: slurm("sinfo", "--noheader", "--format=%t") == "idle")
        # The executor clears SLURM_CONF inside a job.
        (folder / "srun").write_text(f'#!/bin/sh\nSLURM_CONF={folder}/slurm.conf exec {shutil.which("srun")} "$@"\n')
        (folder / "srun").chmod(0o755)
        yield f"{folder}{os.pathsep}{ENVIRONMENT['PATH']}"


def test_a_job_that_is_pre_empted_and_then_runs_out_of_time_resumes(tmp_path, cluster_path):
    project, unbroken = (Project.create(tmp_path / name, **CONFIG) for name in ("cluster", "unbroken"))
    options = [
        "--slurm-status-command",
        "squeue",
        "--slurm-no-account",
        "--slurm-init-seconds-before-status-checks",
        "2",
    ]
    command = [
        "snakemake",
        "--workflow-profile",
        "workflow/profiles/slurm",
        "--set-threads",
        "learn_few_shot=1",
        *options,
    ]

    def running_job(resumes):
        logs = "".join(file.read_text() for file in project.folder.glob("work/jobs/*/log.txt"))
        has_begun = any(project.folder.glob("work/jobs/*/checkpoint.pt")) and ("resuming at step" in logs) == resumes
        return has_begun and slurm("squeue", "--noheader", "--states=running", "--format=%i")

    with project.start(*command, PATH=cluster_path) as workflow:
        try:
            job = wait_until(lambda: running_job(resumes=False))
            asked = slurm("scontrol", "show", "job", job)
            assert all(each in asked for each in ("TimeLimit=04:00:00", "MinMemoryNode=8000M", "gpu:1", "Requeue=1"))
            # What SLURM does to a pre-empted job, without the two minutes that it then makes the job wait.
            slurm("scontrol", "requeue", job)
            wait_until(lambda: slurm("squeue", "--noheader", "--format=%T") == "PENDING")
            slurm("scontrol", "update", f"JobId={job}", "StartTime=now")
            wait_until(lambda: running_job(resumes=True))
            # Held, because SLURM looks at time limits only twice a minute.
            slurm("scancel", "--signal=STOP", job)
            slurm("scontrol", "update", f"JobId={job}", "EndTime=now+1")
            output = workflow.communicate(timeout=900)[0]
        finally:
            workflow.kill()
    assert "TIMEOUT" in output
    assert workflow.returncode == 0, output
    unbroken.snakemake()
    assert stored(project) == stored(unbroken)
