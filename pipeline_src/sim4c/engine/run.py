"""Run one job: `python -m sim4c.engine.run JOB.json`. Needs no Snakemake, DVC, MLflow or pydantic."""

import pkgutil
import platform
import shutil
import signal
import sys
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from filelock import FileLock

from sim4c.engine.context import Context, Outcome
from sim4c.engine.hardware import Hardware, choose_hardware, tune_process
from sim4c.engine.loop import Diverged
from sim4c.engine.monitor import FileMonitor, Stopped
from sim4c.engine.start import best_values, seed_job
from sim4c.plan.errors import UserError
from sim4c.plan.files import read_json
from sim4c.plan.store import RESULT, publish, read_result


def run_job(spec_file: Path) -> None:
    spec = read_json(spec_file)
    work, folder = spec_file.parent, Path(spec["folder"])
    # A job outlives a killed Snakemake. The restarted one waits for it here, and then finds its result.
    with FileLock(work / "lock"):
        if (folder / RESULT).exists():
            return
        hardware = choose_hardware(spec["device"], spec["precision"])
        monitor = FileMonitor(spec["name"], work, hardware.device, spec["checkpoint_seconds"])
        for stop in (signal.SIGTERM, signal.SIGINT):
            signal.signal(stop, lambda *_: setattr(monitor, "stop_requested", True))
        outbox = work / "outbox"
        outbox.mkdir(exist_ok=True)
        result = _compute(spec, outbox, hardware, monitor)
        result |= {"seconds": round(monitor.seconds, 3), "provenance": describe(hardware) | spec["provenance"]}
        publish(folder, [*outbox.glob("[!.]*"), *work.glob("curve.jsonl")], result)
        shutil.rmtree(outbox)
        monitor.checkpoint_file.unlink(missing_ok=True)
        monitor.say(f"{result['status']} after {monitor.seconds:.0f} s")


def _compute(spec: dict[str, Any], outbox: Path, hardware: Hardware, monitor: FileMonitor) -> dict[str, Any]:
    inputs = {role: Path(folder) for role, folder in spec["inputs"].items()}
    upstream = {role: read_result(folder) for role, folder in inputs.items()}
    chosen = best_values([(each["values"], _scores(each["folders"])) for each in spec["candidates"]])
    settings = spec["settings"] | chosen
    status, outcome = "done", Outcome()
    try:
        if any(result["status"] == "diverged" for result in upstream.values()):
            raise Diverged("the job that it builds on diverged")
        seed_job(spec["seed"])
        method = spec["method"] and pkgutil.resolve_name(spec["method"])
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
    except (UserError, Stopped, OSError) as error:
        sys.exit(f"sim4c: {error}")
