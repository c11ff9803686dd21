"""Verdicts, and the report on made-up results for the real presets' plans."""

import csv
import math
from pathlib import Path

import pandas as pd
import pytest
from scipy.stats import ttest_rel

from sim4c.plan.config import load_config
from sim4c.plan.files import read_json
from sim4c.plan.store import publish as publish_result
from sim4c.plan.workflow import Plan
from sim4c.report.build import build
from sim4c.report.part import latex_table
from sim4c.report.publish import publish
from sim4c.report.verdicts import figure_verdict, paired_difference

PROVENANCE = {"commit": "c", "device": "d", "threads": 1, "precision": "fp32", "torch": "t", "finished": "2027-01-01"}


@pytest.mark.parametrize(
    ("mean", "std", "runs", "published_std", "verdict"),
    [
        (51.4, math.nan, 1, math.nan, "reproduced"),
        (51.6, 0.1, 5, 0.1, "above"),
        (40.1, 8, 4, 3, "reproduced"),
        (39.9, 8, 4, 3, "below"),
    ],
)
def test_a_figure_is_judged_by_both_spreads(mean, std, runs, published_std, verdict):
    assert figure_verdict(mean, std, runs, 50, published_std) == verdict


def test_near_100_percent_the_tolerance_follows_the_error():
    assert [figure_verdict(mean, 0, 3, 99.6, 0) for mean in (99.5, 98.9)] == ["reproduced", "below"]


def test_differences_are_paired_by_seed():
    ours = pd.DataFrame({"seed": [2, 0, 1, 7], "value": [31.5, 11, 21.2, 99]})
    theirs = pd.DataFrame({"seed": [0, 1, 2], "value": [10, 20, 30]})
    gain, expected = paired_difference(ours, theirs), ttest_rel([11, 21.2, 31.5], [10, 20, 30]).confidence_interval()
    assert (gain.mean - gain.half_width, gain.mean + gain.half_width) == pytest.approx(tuple(expected))
    assert (gain.verdict, paired_difference(theirs, ours).verdict) == ("holds", "does not hold")
    assert paired_difference(ours[:1], theirs).verdict == "unclear"


def test_latex_keeps_names_as_text():
    assert r"a\_b \& 5\% & \textbackslash{}x $\pm$ \\" in latex_table(["x", "y"], [["a_b & 5%", "\\x ±"]])


def report(accuracy, **overrides):
    """`accuracy` maps a run to its made-up figure, or to None for a divergence."""
    plan = Plan(load_config(overrides))
    for run in (run for runs in plan.runs.values() for run in runs):
        for job in run.jobs:
            value, settings = accuracy(run), job.settings
            where = {"head": "adam", "order": "sorted", "pool": "test", "step": settings.get("steps"), "classes": 600}
            rows = [{"metric": "accuracy", "value": value, "scenario": "domain-il", **where}] * (value is not None)
            rows += [row | {"metric": "seen_accuracy"} for row in rows]
            if job.stage == "replay" and rows:
                rows = [
                    {"metric": m, "value": v, "scenario": "domain-il"}
                    for m, v in (("accuracy", value), ("matrix", [[value]]))
                ]
            if job.stage == "few_shot" and rows:
                curve = [{"step": n, "validation": value - 9 + n + n % 2 * (run.method == "maml")} for n in range(8)]
                rows = [
                    {"metric": "accuracy", "value": value, "interval": 0.2, "curve": curve, "episodes": [value, 90]}
                ]
            facts = {"key": job.key, "stage": job.stage, "settings": settings, "chosen": {}, "seconds": 1, "rows": rows}
            facts |= {"status": "done" if rows else "diverged", "provenance": PROVENANCE}
            publish_result(job.folder, [], facts | {"data": {"name": "x", "digest": "0", "caveat": ""}})
    plan.write_specs()
    [folder] = plan.report_folders.values()
    build(folder)
    publish(Path("out"), [folder])
    with Path("out/results.csv").open() as file:
        verdicts = {
            (row["method"], row["setting"]): row["verdict"]
            for row in csv.DictReader(file)
            if row["verdict"] != "not run" and row["metric"] == "accuracy"
        }
    return verdicts, {claim["claim"]: claim["verdict"] for claim in read_json(folder / "part.json")["claims"]}


def test_published_runs_get_real_verdicts():
    figures = {"sim4c": 71.3, "anml": 75, "oml-improved": 40, "oml": None}
    verdicts, claims = report(
        lambda run: figures[run.method] and figures[run.method] + run.seed / 100 * len(run.method),
        preset="paper",
        experiments="comparison",
    )
    cells = [verdicts[method, "head=adam classes=600"] for method in figures]
    assert cells == ["reproduced", "above", "below", "diverged"]
    comparisons = [claims[f"SiM4C is more accurate than {name}"] for name in ("ANML", "Improved OML", "OML")]
    assert comparisons == ["does not hold", "holds", "diverged"]


def test_one_diverged_baseline_seed_marks_its_cell_and_is_not_held_against_the_plug_in():
    narrowing = {"preset": "cpu", "experiments": "table_1_pairs", "datasets": "p-mnist", "methods": "er,er+sim4c"}
    verdicts, claims = report(lambda run: None if (run.method, run.seed) == ("er", 0) else 72.4, **narrowing)
    assert (verdicts["er", "buffer=200"], verdicts["er+sim4c", "buffer=200"]) == ("diverged", "reproduced")
    assert claims["SiM4C improves its base method"] == "unclear for the cells run"


def test_a_run_with_the_published_settings_is_the_one_that_is_judged():
    own = {"experiments": {"full": {"datasets": ["omniglot"], "methods": ["sim4c"]}}}
    choice = {"preset": "quick", "studies": "meta_continual", "experiments": "comparison,full", "meta_continual": own}
    _, claims = report(lambda run: 71 if run.experiment == "full" else 50, **choice)
    assert claims["SiM4C's accuracy after 600 classes"] == "reproduced"


def test_less_training_is_not_comparable_however_close():
    shorter = {"settings": {"steps": 99_999}}
    verdicts, _ = report(
        lambda run: 71, preset="paper", experiments="comparison", methods="sim4c", meta_continual=shorter
    )
    assert verdicts == {("sim4c", "head=adam classes=600"): "not comparable"}


@pytest.mark.parametrize(("gain", "verdict"), [(1, "holds"), (-1, "does not hold")])
def test_the_plug_ins_claim_follows_the_paired_gains(gain, verdict):
    narrowing = {"preset": "cpu", "experiments": "table_1_pairs", "datasets": "p-mnist", "methods": "er,er+sim4c"}
    about = {"experiments": {"table_1_pairs": {"about": "<b>x</b> | y", "variants": [{}, {"lr": 0.01}]}}}
    verdicts, claims = report(
        lambda run: 71 + run.seed + (gain + run.seed / 10) * ("+" in run.method), **narrowing, replay=about
    )
    assert claims["SiM4C improves its base method"] == f"{verdict} for the cells run"
    assert [verdicts["er", setting] for setting in ("buffer=200", "buffer=500", "buffer=200 lr=0.01")] == [
        "reproduced",
        "below",
        "",
    ]
    assert "&lt;b&gt;x&lt;/b&gt;" in Path("out/index.html").read_text("utf-8")
    assert r"\<b\>x\</b\> \| y" in Path("out/README.md").read_text("utf-8")


def test_en_maml_is_set_against_maml_at_equal_steps_and_at_equal_compute():
    def accuracy(run):
        gain = 1 if run.method == "en-maml" else 2 if run.experiment == "equal_compute" else 0
        return 97.5 + run.seed / 10 + gain * (1 + run.seed / 100)

    narrowing = {"experiments": "tables,equal_compute", "datasets": "omniglot", "methods": "maml,en-maml"}
    verdicts, claims = report(accuracy, preset="paper", **narrowing)
    assert verdicts["en-maml", "ways=5 shots=1 norm=transductive"] == "reproduced"
    kinds = ("beats MAML at equal steps", "beats MAML at equal compute", "fluctuates less than MAML")
    judged = [claims[f"EN-MAML {kind}, Omniglot 5-way 1-shot"] for kind in kinds]
    assert judged == ["holds", "does not hold at this budget", "holds"]


@pytest.mark.parametrize(
    "narrowing",
    [
        {"experiments": "comparison"},
        {"experiments": "table_1", "datasets": "p-mnist"},
        {"experiments": "tables,ablation", "studies": "few_shot", "methods": "maml,en-maml,reptile"},
    ],
)
def test_a_study_in_which_everything_diverged_still_has_a_report(narrowing):
    assert set(report(lambda run: None, preset="paper", seeds=0, **narrowing)[0].values()) == {"diverged"}
