"""The `sim4c` command. Heavy libraries are imported only by the commands that need them."""

import os
import pkgutil
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from sim4c.plan.errors import UserError

BENCHMARKS = {
    "sim4c-step": "sim4c.bench.meta_continual:sim4c_step",
    "meta-test": "sim4c.bench.meta_continual:meta_test",
    "derpp-pmnist": "sim4c.bench.replay:derpp_pmnist",
    "derpp-sim4c-pmnist": "sim4c.bench.replay:derpp_sim4c_pmnist",
    "resnet-step": "sim4c.bench.replay:resnet_step",
    "maml-step": "sim4c.bench.few_shot:maml_step",
}

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)


Settings = Annotated[list[str] | None, typer.Argument(help="As after Snakemake's --config, such as preset=quick.")]
ConfigFlag = Annotated[bool, typer.Option("--config", hidden=True)]


class Precision(StrEnum):
    auto = "auto"
    bf16 = "bf16"
    fp32 = "fp32"


@app.callback()
def describe() -> None:
    """Reproduce, check and extend meta-learning against forgetting."""


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def run(context: typer.Context) -> None:
    """Run the workflow in this folder. Takes Snakemake's options: sim4c run --cores 2 --config preset=quick"""
    from sim4c.plan.config import PROJECT

    # Snakemake keeps the last --cores, so the user's wins.
    snakemake = ["-m", "snakemake", "--cores", "all", "--snakefile", str(PROJECT / "Snakefile")]
    os.execv(sys.executable, [sys.executable, *snakemake, *context.args])


@app.command()
def init() -> None:
    """Write a starter config.yaml and the DVC files into this folder. Nothing is overwritten."""
    from sim4c.plan.starter import write_starter

    for line in write_starter():
        print(line)


@app.command()
def status(settings: Settings = None, _config: ConfigFlag = False) -> None:
    """Show what is done, running, failed and left of the latest run, or of the run with these settings."""
    from sim4c.plan.config import load_config, parse_overrides
    from sim4c.plan.status import status_lines
    from sim4c.plan.workflow import Plan, last_overrides

    print(*status_lines(Plan(load_config(parse_overrides(settings) if settings else last_overrides()))), sep="\n")


@app.command()
def prune(
    settings: Settings = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
    _config: ConfigFlag = False,
) -> None:
    """List the results that no preset needs under config.yaml, and remove them if you agree."""
    from sim4c.plan.prune import remove, size, unneeded_folders

    if not (sizes := {folder: size(folder) for folder in unneeded_folders(settings or [])}):
        print("Every result is needed.")
        return
    print(*(f"{each / 1e6:9.1f} MB  {folder}" for folder, each in sizes.items()), sep="\n")
    if not yes:
        typer.confirm(f"Remove these {len(sizes)} folders ({sum(sizes.values()) / 1e6:.1f} MB)?", abort=True)
    for folder in sizes:
        remove(folder)
    print(f"Removed {len(sizes)} folders.")


@app.command()
def learn(
    folder: Annotated[Path, typer.Argument(help="Has one sub-folder of images for each class.")],
    model: Annotated[Path, typer.Option(help="The model file, which is made if there is none.")],
    preset: Annotated[str | None, typer.Option(help="Whose trunk a new model gets; config.yaml's by default.")] = None,
    dataset: Annotated[str | None, typer.Option(help="Take the trunk that was trained on this own_data set.")] = None,
    data_dir: Annotated[str | None, typer.Option(help="Where Omniglot is, if the trunk has to be trained.")] = None,
) -> None:
    """Add a folder's classes and images to a model, without the earlier images and without forgetting."""
    from sim4c.learner import commands

    print(commands.learn(folder, model, preset, dataset, data_dir))


@app.command()
def predict(
    paths: Annotated[list[Path], typer.Argument(help="Images, or folders of them.")],
    model: Annotated[Path, typer.Option(help="A file that `sim4c learn` wrote.")],
) -> None:
    """Label images, and print CSV: path,label,confidence."""
    from sim4c.learner import commands

    commands.predict(paths, model)


@app.command()
def bench(
    names: Annotated[list[str] | None, typer.Argument(help=f"Any of {', '.join(BENCHMARKS)}; all by default.")] = None,
    precision: Annotated[Precision, typer.Option(help="Of the fast path. The plain form is fp32.")] = Precision.auto,
) -> None:
    """Time the fast path beside the plain PyTorch form, and print CSV."""
    from sim4c.plan.validation import require_known

    require_known("benchmark", names or [], BENCHMARKS)
    from sim4c.engine.hardware import choose_hardware, tune_process

    tune_process()
    hardware = choose_hardware(precision=precision)
    print("name,seconds,reference_seconds,ratio", flush=True)
    for name in names or BENCHMARKS:
        seconds, reference = pkgutil.resolve_name(BENCHMARKS[name])(hardware)
        print(f"{name},{seconds:.4g},{reference:.4g},{reference / seconds:.2f}", flush=True)


def main() -> None:
    try:
        app()
    except (UserError, OSError) as error:
        sys.exit(f"sim4c: {error}")
