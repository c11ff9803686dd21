"""When to mirror jobs to MLflow. `python -m sim4c.report.tracking FOLDER ...` does so until its input closes."""

import os
import signal
import sys
import threading
from pathlib import Path

from filelock import FileLock

from sim4c.plan.files import read_json, write_json
from sim4c.plan.store import WORK

DATABASE = Path("mlflow.db")
MIRRORED = WORK / "mirrored.json"
POLL_SECONDS = 10
QUIET = {"MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "true"}
# At its defaults MLflow spends four minutes on one call to a server that is down.
IMPATIENT = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "15",
    "MLFLOW_LOGGING_LEVEL": "WARNING",
}


def mirror_or_warn(folders: list[Path], running: bool) -> bool:
    """Results never depend on tracking, so whatever goes wrong here costs a warning."""
    os.environ.update(IMPATIENT | dict(os.environ) | QUIET)
    uri = os.environ.get("MLFLOW_TRACKING_URI")
    try:
        # MLflow's first migration is not safe for two writers.
        with FileLock(WORK / "mlflow.lock"):
            if not uri and MIRRORED.exists() and read_json(MIRRORED) == _state(folders):
                return True
            from sim4c.report.mirror import mirror  # MLflow takes seconds to import

            mirror(uri or f"sqlite:///{DATABASE}", folders, running)
            if not (uri or running):
                write_json(MIRRORED, _state(folders))
    except Exception as error:
        reason = str(error).partition("\n")[0][:200]
        print(f"sim4c: warning: MLflow was not updated, and the next run will catch up: {reason}", file=sys.stderr)
        return False
    return True


def _state(folders: list[Path]) -> list[str]:
    files = [DATABASE, *(folder / "part.json" for folder in folders)]
    return [f"{file} {file.exists() and file.stat().st_mtime_ns}" for file in files]


def watch(folders: list[Path]) -> None:
    # Ctrl-C reaches the whole process group. This one stays to mark the stopped runs.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    closed = threading.Thread(target=sys.stdin.read, daemon=True)
    closed.start()
    while closed.is_alive():
        closed.join(POLL_SECONDS)
        if not mirror_or_warn(folders, running=closed.is_alive()):
            closed.join()


if __name__ == "__main__":
    watch([Path(manifest).parent for manifest in sys.argv[1:]])
