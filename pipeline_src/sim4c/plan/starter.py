"""`sim4c init`: the files with which a folder becomes a project."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import yaml

from sim4c.plan.config import PROJECT
from sim4c.plan.errors import UserError
from sim4c.plan.files import write_bytes

COPIED = ("config.yaml", "workflow/profiles/slurm/config.yaml")
GITIGNORE = Path(".gitignore")
IGNORED = ("/.snakemake/", "/work/", "/results/", "/checkpoints", "/mlflow.db*", "/mlruns/", "__pycache__/")


def _dvc_stage() -> bytes:
    """An environment that is not activated is named by its path."""
    found = shutil.which("sim4c")
    on_path = found and Path(found).parent == Path(sys.executable).parent
    command = "sim4c" if on_path else f"{shlex.quote(sys.executable)} -m sim4c"
    content = yaml.safe_load((PROJECT / "dvc.yaml").read_bytes())
    content["stages"]["workflow"]["cmd"] = f"{command} run all version_results"
    return yaml.safe_dump(content, sort_keys=False, width=1000).encode()


def _dvc(*arguments: str) -> None:
    environment = os.environ | {"DVC_NO_ANALYTICS": "1"}
    done = subprocess.run([sys.executable, "-m", "dvc", *arguments], env=environment, capture_output=True, text=True)
    if done.returncode:
        raise UserError(f"dvc {arguments[0]} failed: {' '.join(done.stderr.split())}")


def write_starter() -> Iterator[str]:
    """Says what it does. A file that exists is left as it is, apart from lines added to .gitignore."""
    files = {name: (PROJECT / name).read_bytes() for name in COPIED}
    for name, content in (files | {"dvc.yaml": _dvc_stage()}).items():
        if Path(name).exists():
            yield f"kept {name}"
        else:
            write_bytes(Path(name), content)
            yield f"wrote {name}"
    ignored = GITIGNORE.read_bytes().splitlines() if GITIGNORE.exists() else []
    if missing := [line.encode() for line in IGNORED if line.encode() not in ignored]:
        write_bytes(GITIGNORE, b"\n".join([*ignored, *missing, b""]))
        yield f"wrote {len(missing)} lines to {GITIGNORE}"
    if not Path(".dvc").exists():
        repositories = [folder for folder in (Path.cwd(), *Path.cwd().parents) if (folder / ".git").exists()]
        _dvc("init", *(["--no-scm"] if not repositories else [] if repositories[0] == Path.cwd() else ["--subdir"]))
        for option in ("core.analytics", "core.check_update"):
            _dvc("config", option, "false")
        yield "wrote .dvc/" + ", without Git: `dvc exp` needs `git init` and `dvc config -u core.no_scm`" * (
            not repositories
        )
