"""The real workflow on a tiny configuration: Snakemake, the report and MLflow."""

import os
import shutil
import signal
import socket
import time
from pathlib import Path

import pytest
from filelock import FileLock
from mlflow import MlflowClient

from project import ONE_RUN, Project, computed

TINY = {"width": 4, "steps": 6, "outputs": 10, "classes": 8, "streams": 1, "heads": ["adam", "lda"], "snapshots": 2}
CONFIG = {
    "experiments": ["tiny", "unstable", "timed"],
    "meta_continual": {
        "experiments": {
            "tiny": {
                "datasets": ["glyphs"],
                "methods": ["sim4c", "anml"],
                "settings": TINY,
                "per_method": {"anml": {"lr": 1e30}},
            },
            "timed": {
                "datasets": ["glyphs"],
                "methods": ["sim4c"],
                "settings": {"measure": "cost", "width": 4, "steps": 2},
            },
        }
    },
    "replay": {
        "experiments": {
            "tiny": ONE_RUN | {"methods": ["er", "er+sim4c"]},
            "unstable": ONE_RUN | {"methods": ["sgd"], "tune": {"lr": [1e30, 0.1]}},
        }
    },
}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    project = Project.create(tmp_path_factory.mktemp("run") / "with space", **CONFIG)
    project.output = project.snakemake()
    return project


@pytest.fixture
def project(finished, tmp_path):
    return Project(
        shutil.copytree(finished.folder, tmp_path / "copy", ignore=shutil.ignore_patterns("mlflow.db", "mlruns"))
    )


def tracked(project):
    client = MlflowClient(f"sqlite:///{project.folder}/mlflow.db")
    return client, {
        each.name: client.search_runs([each.experiment_id])
        for each in client.search_experiments()
        if each.name != "Default"
    }


def test_it_ends_with_a_report_in_which_a_diverged_job_blocks_nothing(finished):
    assert f"Report: {finished.folder}/reports/demo/index.html" in finished.output
    rows = {(row["dataset"], row["method"], row["setting"], row["metric"]): row for row in finished.table()}
    cell = "study,dataset,method,setting"
    assert ",".join(finished.table()[0]) == f"{cell},metric,mean,std,runs,published,verdict"
    assert ",".join(finished.table("runs.csv")[0]) == f"{cell},seed,metric,value,seconds,key"
    assert float(rows["glyphs", "sim4c", "head=lda classes=8", "accuracy"]["mean"]) > 25
    assert rows["glyphs", "anml", "head=adam classes=8", "accuracy"]["verdict"] == "diverged"
    assert rows["omniglot", "sim4c", "head=adam classes=600", "accuracy"]["verdict"] == "not run"
    assert float(rows["s-digits", "sgd", "scenario=task-il", "accuracy"]["mean"]) > 50, (
        "the sweep chose the stable rate"
    )
    page = (finished.folder / "reports/demo/index.html").read_text()
    assert "stand-in data" in page
    assert page.index("Verdict") < page.index("<img")
    assert page.count(' src="') == page.count(' src="data:image/png;base64,') > 4


def test_mlflow_has_an_experiment_for_each_study_and_a_run_for_each_job(finished):
    client, studies = tracked(finished)
    assert {study: len(runs) for study, runs in studies.items()} == {"meta_continual": 5 + 1, "replay": 5 + 1}
    runs = {run.info.run_name: run for run in studies["meta_continual"]}
    train = runs["glyphs sim4c seed 0 train"]
    assert (train.data.params["width"], train.info.status) == ("4", "FINISHED")
    assert train.data.tags["mlflow.source.git.commit"]
    assert sorted(point.step for point in client.get_metric_history(train.info.run_id, "loss")) == [1, 2, 3, 4, 5, 6]
    assert "accuracy/lda/sorted" in runs["glyphs sim4c seed 0 test"].data.metrics
    assert runs["glyphs anml seed 0 train"].info.status == "FAILED"
    assert any(file.path.endswith(".png") for file in client.list_artifacts(runs["report demo"].info.run_id))


def test_a_deleted_database_is_rebuilt_and_simultaneous_mirrors_add_nothing(project):
    manifests = [str(file) for file in project.folder.glob("work/reports/*/*/manifest.json")]
    uri = f"sqlite:///{project.folder}/mlflow.db"
    mirrors = [
        project.start("python", "-m", "sim4c.report.tracking", *manifests, MLFLOW_TRACKING_URI=uri) for _ in range(3)
    ]
    assert ["warning" in mirror.communicate()[0] for mirror in mirrors] == [False] * 3
    assert [len(runs) for runs in tracked(project)[1].values()] == [6, 6]


def test_a_tracking_server_that_is_down_costs_a_warning(project):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        output = project.snakemake(MLFLOW_TRACKING_URI=f"http://127.0.0.1:{closed.getsockname()[1]}")
    assert "warning: MLflow was not updated" in output
    assert "Report: " in output
    assert not (project.folder / "mlflow.db").exists()


def test_without_prepared_data_a_new_seed_trains_alone_and_replaces_only_its_study(project):
    shutil.rmtree(project.folder / "work/prepared")
    before = [row for row in project.table() if row["study"] == "meta_continual"]
    assert computed(project.snakemake("seeds=[0,1]", "methods=[er]", "tracking=false")) == [
        "s-digits er seed 1 buffer 200"
    ]
    assert [row for row in project.table() if row["study"] == "meta_continual"] == before
    assert {(row["method"], row["runs"]) for row in project.table() if row["dataset"] == "s-digits"} == {("er", "2")}
    assert not (project.folder / "reports/demo/figures/replay-gains.png").exists()


def test_a_bad_setting_stops_everything_with_one_line(project):
    output = project.run("sim4c", "run", "--config", "replay={settings: {epoch: 2}}", ok=False)
    assert output.strip() == "sim4c: replay: unknown setting 'epoch'; the nearest is 'epochs'"


def test_curves_show_during_training_and_a_killed_run_resumes():
    endless = ONE_RUN | {"settings": {"epochs": 5000}}
    project = Project.create(
        Path("p").resolve(), experiments=["long"], checkpoint_seconds=0.5, replay={"experiments": {"long": endless}}
    )

    def live_loss():
        if (project.folder / "mlflow.db").exists():
            with FileLock(project.folder / "work/mlflow.lock"):
                runs = tracked(project)[1].get("replay", [])
            return [run.info.status for run in runs if "loss" in run.data.metrics]
        return []

    with project.start("snakemake", "--cores", "1") as workflow:
        try:
            deadline = time.monotonic() + 200
            while not (statuses := live_loss()) and time.monotonic() < deadline:
                time.sleep(0.5)
        finally:
            os.killpg(workflow.pid, signal.SIGKILL)
    assert statuses == ["RUNNING"]
    project.run("snakemake", "--unlock")
    with project.start("snakemake", "--cores", "1", "--config", "tracking=false") as workflow:
        try:
            assert any("resuming at step" in line for line in workflow.stdout)
        finally:
            os.killpg(workflow.pid, signal.SIGKILL)
