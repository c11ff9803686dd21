"""Finding a preset's best trunk, and training it if that has not been done."""

import json
import subprocess
import sys

from sim4c.engine.weights import load_weights
from sim4c.learner.model import Model, Recipe
from sim4c.meta_continual.pretrain import trunk_file
from sim4c.plan.config import Values, load_config
from sim4c.plan.errors import UserError
from sim4c.plan.store import RESULTS, VERSIONED, copy_finished, read_result
from sim4c.plan.workflow import Plan

BEST_METHOD = "octant"


def empty_model(overrides: Values, dataset: str | None) -> Model:
    """On the preset's Octant run with the fewest changed settings."""
    narrowing = {"studies": ["meta_continual"], "methods": [BEST_METHOD], "experiments": None}
    config = load_config(overrides).model_copy(update=narrowing | {"datasets": dataset and [dataset]})
    runs = [run for run in Plan(config).runs["meta_continual"] if run.jobs[0].stage == "meta_train"]
    run = min(runs, key=lambda run: (run.dataset in config.own_data, len(run.departures)))
    job = run.jobs[0]
    if run.dataset == "glyphs":
        print("sim4c: the demo's trunk is a toy; a new model made with --preset quick is far better", file=sys.stderr)
    copy_finished(VERSIONED, RESULTS)
    if not job.result.exists():
        print(f"sim4c: training the {config.preset} preset's trunk first; later runs here reuse it", file=sys.stderr)
        settings = (
            overrides | narrowing | {"experiments": [run.experiment], "datasets": [run.dataset], "tracking": False}
        )
        pairs = [f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in settings.items()]
        command = [sys.executable, "-m", "sim4c", "run", str(job.result), "--quiet", "all", "--config", *pairs]
        if subprocess.run(command, stdout=sys.stderr).returncode:
            raise UserError("the trunk could not be trained: `sim4c status` says why")
    if (result := read_result(job.folder))["status"] != "done":
        raise UserError(f"the trunk in {job.folder} diverged: lower its lr")
    settings = run.jobs[-1].settings | result["settings"]
    weights = load_weights(trunk_file(job.folder, settings["steps"]), "sim4c_trunk", f"delete {job.folder}")
    chosen = {name: settings[name] for name in ("image_size", "resize", "width", "views", "shrinkage")}
    return Model(Recipe(f"{config.preset} {run.dataset}", weights["layers.0.weight"].shape[1], **chosen), weights)
