"""Keys change with exactly what decides a result, and the presets plan what they promise."""

import ast
import shutil
from collections import Counter

import pytest

from sim4c.plan import code, jobs
from sim4c.plan.config import PACKAGE, load_config
from sim4c.plan.workflow import Plan
from sim4c.report.summary import published


def plan(**overrides):
    return Plan(load_config(overrides))


def new_jobs(before, after):
    return {(job.stage, job.name.split()[1]) for id, job in after.jobs.items() if id not in before.jobs}


@pytest.fixture
def edit(tmp_path, monkeypatch):
    """Append a line to a module, in a copy of the source."""
    shutil.copytree(PACKAGE, tmp_path / "sim4c", ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(code, "SOURCE_ROOT", tmp_path)

    def forget():
        code._read_module.cache_clear()
        code.module_file.cache_clear()
        jobs._code_digest.cache_clear()

    def append(file, line):
        with (tmp_path / "sim4c" / file).open("a") as source:
            source.write(f"\n{line}\n")
        forget()

    yield append
    forget()


@pytest.mark.parametrize(
    ("file", "line", "expected"),
    [
        ("meta_continual/online.py", "# A comment.\n'And a docstring.'", set()),
        ("report/style.py", "x = 1", set()),
        ("nets/embedding_trunk.py", "x = 1", {("meta_train", "octant"), ("meta_test", "octant")}),
        ("replay/methods/agem.py", "x = 1", {("replay", "agem")}),
        ("engine/projection.py", "x = 1", {("replay", "gem"), ("few_shot", "en-maml")}),
    ],
)
def test_an_edit_reruns_exactly_the_jobs_that_import_it(edit, file, line, expected):
    before = plan()
    edit(file, line)
    assert new_jobs(before, plan()) == expected


def test_an_edit_to_seeding_reruns_every_job_but_prepares_no_data(edit):
    before = plan()
    edit("engine/start.py", "x = 1")
    assert {before.jobs[id].stage for id in plan().jobs.keys() & before.jobs.keys()} == {"prepare"}


def test_an_edit_to_meta_testing_trains_nothing(edit):
    before = plan()
    edit("meta_continual/heads.py", "x = 1")
    assert {stage for stage, _ in new_jobs(before, plan())} == {"meta_test"}


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ({"device": "cpu", "threads": 2, "checkpoint_seconds": 1, "data_dir": ".", "methods": ["oml"]}, set()),
        ({"device": "cpu", "methods": ["anml"]}, {("meta_cost", "anml")}),
        ({"meta_continual": {"per_method": {"oml": {"streams": 9}}}}, {("meta_test", "oml")}),
        ({"meta_continual": {"per_method": {"oml": {"lr": 1}}}}, {("meta_train", "oml"), ("meta_test", "oml")}),
        ({"replay": {"settings": {"margin": 0.1}}, "studies": "replay"}, {("replay", "gem")}),
        ({"precision": "fp32", "methods": "er"}, {("replay", "er")}),
    ],
)
def test_a_setting_reruns_exactly_the_jobs_that_use_it(overrides, expected):
    assert new_jobs(plan(), plan(**overrides)) == expected


def test_the_syntax_digest_is_the_same_in_every_python_version():
    source = "def f(a: int, /, *b, c=None) -> str:\n  'Doc.'\n  return f'{a!r:>3}é' if b else [x for x in (1.5, b'')]"
    assert code.syntax_digest(ast.parse(source))[:16] == "f8fe30663ec2b89d"


def test_a_sweep_is_scored_on_validation_data_and_shared_between_seeds():
    runs = plan(preset="cpu", experiments="comparison", methods="anml").runs["meta_continual"]
    sweeps = [[job for each in run.jobs[0].candidates for job in each.jobs] for run in runs]
    assert [job.settings["validation"] for job in sweeps[0]] == [True] * 3
    assert len({job.key for sweep in sweeps for job in sweep}) == 3
    assert not any(job.settings["validation"] for run in runs for job in run.jobs)


@pytest.mark.parametrize("preset", ["demo", "quick", "cpu", "paper"])
def test_one_label_never_covers_unlike_settings(preset):
    keys = {}
    for run in (run for runs in plan(preset=preset).runs.values() for run in runs):
        label = run.dataset, run.method, run.setting, run.jobs[-1].stage
        assert keys.setdefault(label, run.departures) == run.departures


def test_no_meta_continual_job_builds_on_a_few_shot_one():
    jobs = plan(preset="paper").study_jobs["meta_continual"]
    assert {job.stage for job in jobs} == {"prepare", "meta_train", "meta_test", "meta_cost"}


def test_the_paper_preset_plans_every_published_cell_with_its_settings():
    runs = [run for runs in plan(preset="paper").runs.values() for run in runs if not run.departures]
    planned = Counter((run.dataset, run.method, run.setting) for run in runs if run.experiment != "ablation")
    for row in published().query("study != 'context'").itertuples():
        cell = " ".join(pair for pair in row.setting.split() if pair.startswith(("buffer", "online", "ways", "shots")))
        assert planned[row.dataset, row.method, cell] == {"replay": 10, "meta_continual": 5, "few_shot": 3}[row.study]
    settings = {(run.dataset, run.method, run.setting): run.jobs[-1].settings for run in runs}
    assert {"steps": 100_000, "width": 256, "streams": 5}.items() <= settings["omniglot", "sim4c", ""].items()
    tuned = {"lr": 0.2, "alpha": 0.5, "beta": 1, "replay_batch": 128}
    assert tuned.items() <= settings["r-mnist", "derpp+sim4c", "buffer=500"].items()
