"""Run one job: `python -m sim4c.engine.run JOB.json`. Needs no Snakemake, DVC, MLflow or pydantic."""

import importlib
import pkgutil
import platform
import shutil
import signal
import sys
from contextlib import nullcontext
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch

from sim4c.engine.context import Context, Outcome
from sim4c.engine.gpus import own_gpu
from sim4c.engine.hardware import Hardware, choose_hardware, tune_process
from sim4c.engine.loop import Diverged
from sim4c.engine.monitor import FileMonitor
from sim4c.engine.start import best_values, seed_job
from sim4c.plan.attempts import PROGRESS, attempt
from sim4c.plan.code import code_digest
from sim4c.plan.errors import UserError
from sim4c.plan.files import read_json, write_json
from sim4c.plan.store import RESULT, publish, read_result

RECEIPT = "receipt.json"


def run_job(spec_file: Path) -> None:
    spec = read_json(spec_file)
    work, folder = spec_file.parent, Path(spec["folder"])
    with attempt(work):
        if (folder / RESULT).exists() or _restore_result(work, folder):
            return
        hardware = choose_hardware(spec["device"], spec["precision"], spec["cuda_graphs"])
        place = own_gpu(spec["jobs_per_gpu"], alone=spec["stage"] == "meta_cost")
        with place if hardware.device.type == "cuda" else nullcontext():
            _run(spec, work, folder, hardware)


def _restore_result(work: Path, folder: Path) -> bool:
    """Snakemake deletes a job's result file before it starts the job, even if an orphan has just finished it."""
    if not (work / RECEIPT).exists():
        return False
    files, result = read_json(work / RECEIPT)
    if whole := bool(files) and all((folder / name).exists() for name in files):
        publish(folder, [], result)
    return whole


def _run(spec: dict[str, Any], work: Path, folder: Path, hardware: Hardware) -> None:
    monitor = FileMonitor(spec["name"], work, hardware.device, spec["checkpoint_seconds"])
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, lambda *_: setattr(monitor, "stop_requested", True))
    outbox = work / "outbox"
    outbox.mkdir(exist_ok=True)
    result = _compute(spec, outbox, hardware, monitor)
    result |= {"seconds": round(monitor.seconds, 3), "provenance": describe(hardware) | spec["provenance"]}
    files = [*outbox.glob("[!.]*"), *work.glob("curve.jsonl")]
    write_json(work / RECEIPT, [[file.name for file in files], result])
    publish(folder, files, result)
    # Before the outbox goes: resuming from it would not write the outbox's files again.
    for leftover in (monitor.checkpoint_file, work / PROGRESS, *work.glob(".*.partial"), *folder.glob(".*.partial")):
        leftover.unlink(missing_ok=True)
    shutil.rmtree(outbox)
    monitor.say(f"{result['status']} after {monitor.seconds:.0f} s")


def _method_class(spec: dict[str, Any]) -> Any:
    if spec["root"]:
        sys.path.insert(0, spec["root"])
    module, _, name = spec["method"].partition(":")
    method = getattr(importlib.import_module(module), name)
    if code_digest(*spec["entries"], root=spec["root"] and Path(spec["root"])) != spec["code"]:
        raise UserError(f"the code of {spec['name']} has changed since it was planned: run the workflow again")
    return method


def _compute(spec: dict[str, Any], outbox: Path, hardware: Hardware, monitor: FileMonitor) -> dict[str, Any]:
    chosen = best_values([(each["values"], _scores(each["folders"])) for each in spec["candidates"]])
    # A sweep may choose the images' size too.
    data = next((each["data"] for each in spec["candidates"] if each["values"] == chosen), spec["inputs"]["data"])
    inputs = {role: Path(folder) for role, folder in (spec["inputs"] | {"data": data}).items()}
    upstream = {role: read_result(folder) for role, folder in inputs.items()}
    settings = spec["settings"] | chosen
    status, outcome = "done", Outcome()
    try:
        if any(result["status"] == "diverged" for result in upstream.values()):
            raise Diverged("the job that it builds on diverged")
        method = _method_class(spec)
        seed_job(spec["seed"])
        context = Context(SimpleNamespace(**settings), spec["seed"], method, inputs, outbox, hardware, monitor)
        outcome = pkgutil.resolve_name(spec["entry"])(context)
    except Diverged as error:
        monitor.say(str(error))
        status = "diverged"
    return {
        **{name: spec[name] for name in ("key", "name", "stage", "seed")},
        "status": status,
        "settings": settings,
        "chosen": chosen,
        "data": next(result["data"] for result in upstream.values()),
        "score": outcome.score,
        "rows": outcome.rows,
    }


def _scores(folders: list[str]) -> list[float | None]:
    return [read_result(Path(folder))["score"] for folder in folders]


def describe(hardware: Hardware) -> dict[str, Any]:
    on_gpu = hardware.device.type == "cuda"
    processor = f"{platform.machine()} CPU ({torch.backends.cpu.get_cpu_capability()})"
    return {
        "device": torch.cuda.get_device_name(hardware.device) if on_gpu else processor,
        "precision": "bf16" if hardware.bfloat16 else "fp32",
        "threads": torch.get_num_threads(),
        "torch": torch.__version__,
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
    }


if __name__ == "__main__":
    tune_process()
    try:
        run_job(Path(sys.argv[1]))
    except (UserError, OSError) as error:
        sys.exit(f"sim4c: {error}")
