"""Copy jobs' files into MLflow: an experiment for each study, and a run for each job. Doing it twice adds nothing."""

import json
import re
from collections import defaultdict
from pathlib import Path
from statistics import fmean
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, RunTag, ViewType

from sim4c.plan.files import read_json
from sim4c.plan.store import RESULT, read_result

# Without this the UI opens on its pages for language models, which are empty here.
MODEL_TRAINING = {"mlflow.experimentKind": "custom_model_development"}

Point = tuple[str, float, int]
"""A metric's name, value and step."""


def mirror(uri: str, folders: list[Path], running: bool) -> None:
    client = MlflowClient(uri)
    for folder in folders:
        manifest = read_json(folder / "manifest.json")
        experiment = Experiment(client, manifest["study"])
        for job in manifest["jobs"]:
            _mirror_job(experiment, job, running)
        if (folder / "part.json").exists():
            _mirror_report(experiment, folder, manifest["preset"])


class Experiment:
    def __init__(self, client: MlflowClient, name: str) -> None:
        self.client, found = client, client.get_experiment_by_name(name)
        self.id = found.experiment_id if found else client.create_experiment(name, tags=MODEL_TRAINING)
        if found and found.lifecycle_stage == "deleted":
            client.restore_experiment(self.id)
        self.runs: dict[str, Any] = {}
        token = None
        while True:
            page = client.search_runs([self.id], run_view_type=ViewType.ALL, page_token=token)
            self.runs |= {run.data.tags.get("key"): run for run in page}
            if not (token := page.token):
                break

    def is_settled(self, key: str) -> bool:
        """A run that the user deleted stays deleted."""
        run = self.runs.get(key)
        return run is not None and (run.info.status in ("FINISHED", "FAILED") or run.info.lifecycle_stage == "deleted")

    def run(self, key: str, name: str, tags: dict[str, str]) -> Any:
        return self.runs.get(key) or self.client.create_run(self.id, tags=tags | {"key": key}, run_name=name)

    def log(self, run: Any, settings: dict[str, Any], points: list[Point], tags: dict[str, Any]) -> None:
        # One timestamp for all points, because MLflow then drops any that it is sent twice.
        metrics = [Metric(re.sub(r"[^\w./ -]", "_", n), value, run.info.start_time, step) for n, value, step in points]
        params = [Param(name, str(value)) for name, value in settings.items() if name not in run.data.params]
        self.client.log_batch(run.info.run_id, metrics, params, [RunTag(name, str(tag)) for name, tag in tags.items()])


def _mirror_job(experiment: Experiment, job: dict[str, str], running: bool) -> None:
    folder, work = Path(job["folder"]), Path(job["work"])
    finished = (folder / RESULT).exists()
    if experiment.is_settled(folder.name[-16:]) or not (finished or (work / "curve.jsonl").exists()):
        return
    facts = read_result(folder) if finished else read_json(work / "job.json")
    tags = {"stage": facts["stage"], "mlflow.source.git.commit": facts["provenance"]["commit"]}
    name = " ".join(
        [facts["name"], *(pair for pair in job["setting"].split() if pair.replace("=", " ") not in facts["name"])]
    )
    run = experiment.run(facts["key"], name, tags)
    # What a sweep chose is known only from the result.
    swept = {name for candidate in facts.get("candidates", []) for name in candidate["values"]}
    settings = {name: value for name, value in facts["settings"].items() if name not in swept} | {"seed": facts["seed"]}
    logged = int(run.data.tags.get("logged_step", 0))
    points = [point for point in _curve((folder if finished else work) / "curve.jsonl") if point[2] > logged]
    tags = {"logged_step": max((step for _, _, step in points), default=logged)}
    if finished:
        points += [*_measurements(facts), ("seconds", facts["seconds"], 0)]
        tags |= facts["provenance"] | {"status": facts["status"], "folder": folder.as_posix()}
    experiment.log(run, settings, points, tags)
    unfinished = "RUNNING" if running and (points or run.info.status == "RUNNING") else "KILLED"
    status = {"done": "FINISHED", "diverged": "FAILED"}.get(facts.get("status", ""), unfinished)
    if status == "RUNNING":
        experiment.client.update_run(run.info.run_id, status)
    else:
        end = run.info.start_time + round(1000 * facts["seconds"]) if finished else None
        experiment.client.set_terminated(run.info.run_id, status, end)


def _curve(file: Path) -> list[Point]:
    """The last line may be half written."""
    lines = file.read_text().split("\n")[:-1] if file.exists() else []
    return [(name, row[name], row["step"]) for row in map(json.loads, lines) for name in row if name != "step"]


def _measurements(result: dict[str, Any]) -> list[Point]:
    """Meta-test curves run over classes, replay curves over tasks, and few-shot curves over steps."""
    values: dict[tuple[str, int], list[float]] = defaultdict(list)
    for row in result["rows"]:
        name = "/".join(row[part] for part in ("metric", "head", "order", "scenario") if part in row)
        for point in row.get("curve", []):
            values |= {(f"{pool}_accuracy", point["step"]): [point[pool]] for pool in point if pool != "step"}
        if row["metric"] == "matrix":
            for task, accuracies in enumerate(row["value"], 1):
                if None not in accuracies[:task]:
                    values[f"accuracy_so_far/{row['scenario']}", task] = accuracies[:task]
        elif "step" in row and (row["pool"], row["step"]) != ("test", result["settings"]["steps"]):
            values[f"by_pretraining_step/{row['pool']}/{name}", row["step"]].append(row["value"])
        elif row["value"] is not None:
            values[name, row.get("classes", 0)].append(row["value"])
    return [(name, fmean(each), step) for (name, step), each in values.items()]


def _mirror_report(experiment: Experiment, folder: Path, preset: str) -> None:
    if experiment.is_settled(folder.name):
        return
    part = read_json(folder / "part.json")
    tags = {"stage": "report", "mlflow.source.git.commit": part["provenance"]["Commit"]}
    run = experiment.run(folder.name, f"report {preset}", tags)
    experiment.log(run, {"preset": preset}, [(name, value, 0) for name, value in part["headline"].items()], {})
    for file in [*folder.glob("figures/*.png"), folder / "results.csv"]:
        experiment.client.log_artifact(run.info.run_id, str(file))
    experiment.client.set_terminated(run.info.run_id)
