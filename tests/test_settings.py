"""Bad settings get one line that names them; good ones mean the same however they are written."""

from pathlib import Path

import pytest

from sim4c.plan.config import PROJECT, Config, load_config, read_settings
from sim4c.plan.errors import UserError
from sim4c.plan.workflow import STUDIES, Plan


def plan(**overrides):
    return Plan(load_config(overrides))


def meta(**settings):
    return {"meta_continual": {"settings": settings}}


def experiment(**fields):
    return {"replay": {"experiments": {"mine": {"datasets": ["s-digits"], "methods": ["er"], **fields}}}}


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"preset": "quik"}, "unknown preset 'quik'; the nearest is 'quick'"),
        ({"datadir": "x"}, "unknown setting 'datadir'; the nearest is 'data_dir'"),
        ({"precision": "fp16"}, "precision: .* not 'fp16'; the nearest is 'bf16'"),
        ({"methods": ["SIM4C"]}, "unknown method 'SIM4C'; the nearest is 'sim4c'"),
        ({"studies": "replays"}, "the nearest is 'replay'"),
        ({"seeds": ["one"]}, "seeds.0: should be a valid integer"),
        ({"threads": True}, "threads cannot be true"),
        ({"data_dir": "nowhere"}, "data_dir: nowhere is not a folder"),
        ({"preset": "quick", "data_dir": "."}, "omniglot is missing: put images_background.zip"),
        ({"studies": "replay", "methods": "anml"}, "has no run"),
        (meta(step=3), "meta_continual: unknown setting 'step'; the nearest is 'steps'"),
        (meta(steps=-1), r"sim4c\.steps: should be greater than or equal to 1, not -1"),
        (meta(lr="fast"), r"sim4c\.lr: should be a valid number"),
        (meta(lr="nan"), "finite"),
        (meta(width=10**6), "less than or equal to 2048"),
        (meta(shots=20), "less than 20"),
        (meta(classes=700), "glyphs has too few for 700; the nearest is 120"),
        (meta(inner_steps=25), "inner_steps must be 1 to 20 .* the nearest is 20"),
        (meta(heads="lad"), "the nearest is 'lda'"),
        ({"replay": {"per_method": {"er": {"alpha": 1}}}}, "per_method.er: unknown setting 'alpha'"),
        (experiment(settings={"alpha": 1}), "experiments.mine: unknown setting 'alpha'"),
        (experiment(settings={"tasks": 11}), "needs a class of its own; the nearest is 10"),
        (experiment(settings={"online": True, "epochs": 2}), "needs epochs=1"),
        (experiment(methods=["gem"], settings={"buffer": 3}), "buffer is too small to share out; the nearest is 5"),
        (experiment(methods=["icarl"], datasets=["p-digits"]), "iCaRL needs new classes"),
        (experiment(tune={"lr": [1, 2]}, variants=[{"lr": 3}]), "lr is both set and tuned"),
        (experiment(tune={"buffer": [1, 2]}), "buffer cannot be tuned"),
        (experiment(vary={"lr": [1] * 200, "batch": [1] * 200}), "more than the limit of 20000 runs"),
    ],
)
def test_a_bad_setting_gets_one_line(overrides, message):
    with pytest.raises(UserError, match=message) as error:
        plan(**overrides)
    assert "\n" not in str(error.value)


def test_spellings_of_one_value_give_one_key():
    by_flag = plan(seeds="0,1", **meta(lr="1e-3", second_order="false", steps="7", width="null")).jobs.keys()
    Path("config.yaml").write_text(
        "seeds: [0, 1]\nmeta_continual:\n  settings: {lr: 0.001, second_order: no, steps: 7}"
    )
    assert plan().jobs.keys() == by_flag
    assert plan(**meta(second_order="true")).jobs.keys() != by_flag


def test_the_command_line_wins_over_the_file_which_wins_over_the_preset():
    Path("config.yaml").write_text("methods: [sim4c]\nmeta_continual:\n  settings: {steps: 7, width: 3, lr: null}")
    settings = plan(**meta(steps=9)).runs["meta_continual"][0].jobs[0].settings
    assert (settings["steps"], settings["width"], settings["lr"]) == (9, 3, 0.003)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows(encoding):
    Path("config.yaml").write_text("# réglages\npreset: quick\nseeds: [3]\n", encoding, newline="\r\n")
    assert read_settings(Path("config.yaml")) == {"preset": "quick", "seeds": [3]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"seeds: [1]\nseeds: [2]", "line 2: 'seeds' is set twice"),
        (b"replay:\n\tsettings: {}", "line 2"),
        (b"# r\xe9glages", "save it as UTF-8"),
        (b"preset=quick", "`name: value`"),
        (b"#" * 2**21, "limit of 1 MiB"),
    ],
    ids=range(5),
)
def test_an_unreadable_settings_file_is_named(content, message):
    Path("config.yaml").write_bytes(content)
    with pytest.raises(UserError, match=f"config.yaml.*{message}"):
        plan()


def test_the_shipped_config_file_states_the_defaults():
    assert Config(**read_settings(PROJECT / "config.yaml")) == Config()


def test_the_manual_lists_every_setting():
    manual = "".join(page.read_text() for page in (PROJECT / "docs").glob("*.md"))
    models = [Config, *(method.model for study in STUDIES.values() for method in study.methods.values())]
    assert [name for model in models for name in model.model_fields if f"`{name}`" not in manual] == []
