"""A running job's files: its checkpoint, its curve and its progress lines."""

import io
import json
import sys
import time
import zipfile
from datetime import timedelta
from pathlib import Path
from typing import Any

import torch

from sim4c.plan.attempts import PROGRESS
from sim4c.plan.errors import Stopped, UserError
from sim4c.plan.files import atomic, write_bytes, write_json

CHECKPOINT_FORMAT = 1
PROGRESS_SECONDS = 15


class FileMonitor:
    def __init__(self, name: str, folder: Path, device: torch.device, checkpoint_seconds: float) -> None:
        self.name, self.device, self.checkpoint_seconds = name, device, checkpoint_seconds
        self.checkpoint_file, self.curve_file = folder / "checkpoint.pt", folder / "curve.jsonl"
        self.curve: list[dict[str, float]] = []
        self.stop_requested = False
        self.earlier_seconds = 0.0
        self.started = self.saved_at = self.shown_at = time.monotonic()
        self.loop_start = (self.started, 0)

    @property
    def seconds(self) -> float:
        """Working time, summed over all starts of the job."""
        return self.earlier_seconds + time.monotonic() - self.started

    def restore(self) -> dict[str, Any] | None:
        saved = self._read_checkpoint()
        if saved:
            self.curve, self.earlier_seconds = saved["curve"], saved["seconds"]
            self.say(f"resuming at step {saved['done']}")
        write_bytes(self.curve_file, "".join(json.dumps(point) + "\n" for point in self.curve).encode())
        self.loop_start = (time.monotonic(), saved["done"] if saved else 0)
        return saved

    def _read_checkpoint(self) -> dict[str, Any] | None:
        if not self.checkpoint_file.exists():
            return None
        try:
            # torch.load does not check the archive's checksums.
            with zipfile.ZipFile(self.checkpoint_file) as archive:
                damaged = archive.testzip() is not None
        except (zipfile.BadZipFile, ValueError, NotImplementedError, EOFError):
            damaged = True
        if damaged:
            self.say(f"{self.checkpoint_file} is damaged: starting this job again")
            return None
        saved: dict[str, Any] = torch.load(self.checkpoint_file, self.device, weights_only=True)
        if saved["format"] > CHECKPOINT_FORMAT:
            raise UserError(f"{self.checkpoint_file} was written by a newer sim4c: upgrade to resume it")
        return saved

    def wants_checkpoint(self) -> bool:
        return self.stop_requested or time.monotonic() - self.saved_at >= self.checkpoint_seconds

    def checkpoint(self, state: dict[str, Any]) -> None:
        # Through memory, because torch.save turns a full disk into an error that does not say so.
        content = io.BytesIO()
        torch.save({**state, "format": CHECKPOINT_FORMAT, "curve": self.curve, "seconds": self.seconds}, content)
        with atomic(self.checkpoint_file) as partial:
            partial.write_bytes(content.getbuffer())
        self.saved_at = time.monotonic()
        if self.stop_requested:
            raise Stopped(f"stopped at step {state['done']}; the same command resumes it")

    def record(self, done: int, total: int, means: dict[str, float]) -> None:
        self.curve.append({"step": done, **means})
        with self.curve_file.open("a") as file:
            file.write(json.dumps(self.curve[-1]) + "\n")
        now = time.monotonic()
        if now - self.shown_at >= PROGRESS_SECONDS:
            self.shown_at = now
            since, first = self.loop_start
            left = timedelta(seconds=round((now - since) / (done - first) * (total - done)))
            progress = {"share": done / total, "seconds": self.seconds, "left": left.total_seconds()}
            write_json(self.curve_file.with_name(PROGRESS), progress)
            values = "".join(f", {name} {value:.3g}" for name, value in means.items())
            self.say(f"{done}/{total} ({done / total:.0%}){values}, {left} left")

    def say(self, message: str) -> None:
        print(f"{self.name}: {message}", file=sys.stderr, flush=True)
