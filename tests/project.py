"""A scratch project in which the real tools run."""

import csv
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import yaml

from sim4c.plan.config import PROJECT

ENVIRONMENT = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
ONE_RUN = {"datasets": ["s-digits"], "methods": ["er"], "settings": {"max_batches": 5}}


class Project:
    def __init__(self, folder):
        self.folder = folder

    @classmethod
    def create(cls, folder, **config):
        shutil.copytree(PROJECT / "workflow", folder / "workflow")
        (folder / ".dvc").mkdir()
        for name in ("Snakefile", "dvc.yaml", "data.dvc", ".gitignore", ".dvcignore", ".dvc/config", ".dvc/.gitignore"):
            shutil.copy(PROJECT / name, folder / name)
        defaults = yaml.safe_load((PROJECT / "config.yaml").read_text())
        (folder / "config.yaml").write_text(yaml.safe_dump(defaults | config, sort_keys=False))
        return cls(folder)

    def start(self, *command, **environment):
        identity = {f"GIT_{who}_{what}": "test" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
        environment = os.environ | ENVIRONMENT | identity | environment
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(command, cwd=self.folder, env=environment, start_new_session=True, **pipes)

    def run(self, *command, ok=True, **environment):
        with self.start(*command, **environment) as process:
            try:
                output = process.communicate(timeout=400)[0]
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, 9)
                raise
        assert (process.returncode == 0) == ok, output
        return output

    def snakemake(self, *config, **options):
        return self.run("snakemake", "--cores", "2", *(["--config", *config] if config else []), **options)

    def table(self, name="results.csv"):
        with (self.folder / "reports/demo" / name).open() as file:
            return list(csv.DictReader(file))


def computed(output):
    """The names of the jobs that a run of the workflow computed."""
    return sorted(re.findall(r"^(.+): (?:done|diverged) after \d+ s", output, re.MULTILINE))


def stored(project):
    """Every file of every result, without the time that it took and when it ended."""
    files = {}
    for file in project.folder.glob("results/*/*/*"):
        content = file.read_bytes()
        files[file.relative_to(project.folder)] = re.sub(rb'"(seconds|finished|commit)": .*', b"", content)
    assert files
    return files
