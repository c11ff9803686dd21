"""`sim4c status`: what is done, running, failed and left."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import timedelta
from statistics import median

from sim4c.plan.attempts import PROGRESS, failure, is_running
from sim4c.plan.files import read_json
from sim4c.plan.jobs import Job
from sim4c.plan.store import read_result
from sim4c.plan.workflow import Plan

STATES = ("done", "running", "failed", "left")
MOST_NAMED = 20


def _state(job: Job) -> str:
    if job.result.exists():
        return "done"
    return "running" if is_running(job.work) else "failed" if failure(job.work) else "left"


def _progress(job: Job) -> dict[str, float] | None:
    return read_json(job.work / PROGRESS) if (job.work / PROGRESS).exists() else None


def _kinds(job: Job) -> list[tuple[object, ...]]:
    """Ever looser descriptions. Jobs that share one take about as long for each step."""
    dataset, shape = job.inputs["data"].id, [job.settings.get(name) for name in ("width", "shots", "ways", "buffer")]
    return [
        (job.stage, dataset, job.method, *shape),
        (job.stage, dataset, job.method),
        (job.stage, dataset),
        (job.stage,),
    ]


def _length(job: Job) -> int:
    return 1 if job.stage == "meta_test" else job.settings.get("steps") or job.settings.get("epochs") or 1


def seconds_left(jobs: list[Job]) -> dict[Job, float | None]:
    """For each unfinished job, from its own pace, or else from that of the most similar jobs that have run."""
    paces, left = defaultdict(list), dict[Job, float | None]()
    for job in jobs:
        if job.result.exists():
            whole = read_result(job.folder)["seconds"]
        elif progress := _progress(job):
            whole, left[job] = progress["seconds"] + progress["left"], progress["left"]
        else:
            left[job] = None
            continue
        for kind in _kinds(job):
            paces[kind].append(whole / _length(job))
    typical = {kind: median(each) for kind, each in paces.items()}
    for job in (job for job, seconds in left.items() if seconds is None):
        left[job] = next((typical[kind] * _length(job) for kind in _kinds(job) if kind in typical), None)
    return left


def _clock(seconds: float) -> timedelta:
    return timedelta(seconds=round(seconds))


def status_lines(plan: Plan) -> Iterator[str]:
    states = {job: _state(job) for job in plan.jobs.values()}
    yield f"{plan.config.preset + ' preset':<16}" + "".join(f"{state:>9}" for state in STATES)
    for study, jobs in plan.study_jobs.items():
        counts = Counter(states[plan.jobs[job.id]] for job in jobs if not job.source)
        yield f"{study:<16}" + "".join(f"{counts[state]:>9}" for state in STATES)
    left = seconds_left([job for job in states if not job.source])
    running, failed = ([job for job in states if states[job] == state] for state in ("running", "failed"))
    for job in running[:MOST_NAMED]:
        progress = _progress(job)
        yield f"running: {job.name}" + (
            f", {progress['share']:.0%}, {_clock(progress['left'])} left" if progress else ""
        )
    for job in failed[:MOST_NAMED]:
        yield f"failed: {job.name}: {failure(job.work)} (see {job.work / 'log.txt'})"
    known = [seconds for seconds in left.values() if seconds is not None]
    if not left:
        yield "Nothing is left to compute."
    elif not known:
        yield "Time left: unknown until a job has run for a while."
    else:
        at_once = len(running) or max(1, (os.cpu_count() or 1) // plan.config.threads)
        unknown = f", and {len(left) - len(known)} more jobs of a kind that has not run yet" * (len(known) < len(left))
        yield f"Time left: about {_clock(max(sum(known) / at_once, *known))} with {at_once} at once{unknown}."
