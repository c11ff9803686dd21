import subprocess
import sys

import pytest
from typer.testing import CliRunner

from sim4c import cli
from sim4c.engine import hardware
from sim4c.plan.errors import UserError


def test_bench_prints_csv(monkeypatch):
    monkeypatch.setattr(hardware, "tune_process", lambda: None)
    monkeypatch.setattr("sim4c.bench.meta_continual.step_seconds", lambda fast, plain: (fast()["loss"].item(), 2.0))
    header, row = CliRunner().invoke(cli.app, ["bench", "sim4c-step"], catch_exceptions=False).stdout.splitlines()
    name, seconds, reference, ratio = row.split(",")
    assert (header, name) == ("name,seconds,reference_seconds,ratio", "sim4c-step")
    assert float(ratio) == pytest.approx(float(reference) / float(seconds), abs=0.01)


def test_an_unknown_benchmark_is_named():
    with pytest.raises(UserError, match="the nearest is 'meta-test'"):
        CliRunner().invoke(cli.app, ["bench", "metatest"], catch_exceptions=False)


@pytest.mark.parametrize(
    ("modules", "heavy"),
    [
        ("sim4c.cli, sim4c.plan.workflow, sim4c.report.live", ["torch", "mlflow", "pandas"]),
        (
            "sim4c.engine.run, sim4c.replay.train, sim4c.meta_continual.meta_test",
            ["pydantic", "snakemake", "dvc", "mlflow"],
        ),
    ],
)
def test_planning_and_jobs_each_do_without_the_others_libraries(modules, heavy):
    script = f"import sys, {modules}; print([name for name in {heavy} if name in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
