"""Keeping MLflow up to date while jobs run."""

from __future__ import annotations

import subprocess
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sim4c.plan.workflow import Plan


class LiveTracking:
    """Runs the mirror beside the workflow. It ends when its standard input closes, so it never outlives us."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        if self.plan.config.tracking and any(not job.source for job in self.plan.unfinished):
            command = [sys.executable, "-m", "sim4c.report.tracking", *self.plan.manifests]
            self.process = subprocess.Popen(command, stdin=subprocess.PIPE)

    def stop(self) -> None:
        if self.process:
            self.process.communicate()
