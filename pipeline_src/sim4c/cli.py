"""The `sim4c` command. Heavy libraries are imported only by the commands that need them."""

import os
import pkgutil
import sys
from enum import StrEnum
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
    except UserError as error:
        sys.exit(f"sim4c: {error}")
