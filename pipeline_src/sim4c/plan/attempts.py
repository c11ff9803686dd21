"""What a job's working folder says about it: whether it runs, how far it is, and why it ended."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from sim4c.plan.errors import Stopped
from sim4c.plan.files import read_json, write_json

LOCK, FAILURE, PROGRESS = "lock", "failure.json", "progress.json"


@contextmanager
def attempt(work: Path) -> Iterator[None]:
    """A job outlives a killed Snakemake. The restarted one waits for it here."""
    with FileLock(work / LOCK):
        # Written ahead, because a process that is killed can write nothing.
        write_json(work / FAILURE, "killed")
        try:
            yield
        except Stopped:
            (work / FAILURE).unlink()
            raise
        except Exception as error:
            with suppress(OSError):
                write_json(work / FAILURE, str(error).partition("\n")[0] or type(error).__name__)
            raise
        (work / FAILURE).unlink()


def is_running(work: Path) -> bool:
    if not (work / FAILURE).exists():
        return False
    try:
        with FileLock(work / LOCK, blocking=False):
            return False
    except Timeout:
        return True


def failure(work: Path) -> str:
    """Why a job that is not running failed, if it did."""
    try:
        return read_json(work / FAILURE)
    except FileNotFoundError:
        return ""
