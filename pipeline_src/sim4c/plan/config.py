"""The configuration: a preset, under the folder's config.yaml, under the command line."""

from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import BeforeValidator, Field

from sim4c.plan.errors import UserError
from sim4c.plan.validation import Model, Several, require_known, validate

PACKAGE = Path(__file__).parents[1]
PROJECT = PACKAGE / "_project" if (PACKAGE / "_project").exists() else PACKAGE.parents[1]
"""Where the Snakefile and the presets are: inside an installed wheel, or above a checkout's source."""
CONFIG_FILE = Path("config.yaml")
MAX_FILE_BYTES = 2**20

Seed = Annotated[int, Field(ge=0, lt=2**31)]
Name = Annotated[str, Field(pattern=r"^[^\x00-\x1f]+$", max_length=60)]
Values = dict[str, Any]


class Experiment(Model):
    """Every listed method on every listed data set, once for each seed, `vary` combination and variant."""

    about: str = ""
    """A sentence for the report."""
    datasets: Several[str]
    methods: Several[str]
    seeds: Several[Seed] = [0]
    settings: Values = {}
    per_method: dict[str, Values] = {}
    vary: dict[str, Several[Any]] = {}
    variants: Several[Values] = [{}]
    tune: dict[str, Several[Any]] = {}
    tune_seeds: Several[Seed] = [1000]
    tune_settings: Values = {}


class OwnMethod(Model):
    entry: str
    """`file.py:Class` or `package.module:Class`."""
    like: str
    """The built-in method whose settings it takes."""
    settings: Values = {}
    """Further settings, with their defaults."""


class OwnData(Model):
    folder: str
    seed: Seed = 0
    """Of the split, where the folder has none."""
    colour: bool = True


def _folder_alone(value: Any) -> Any:
    return value if isinstance(value, dict | OwnData) else {"folder": value}


class StudyConfig(Model):
    own_methods: dict[Name, OwnMethod] = {}
    settings: Values = {}
    per_method: dict[str, Values] = {}
    experiments: dict[str, Experiment] = {}


class Config(Model):
    preset: str = "demo"
    studies: Several[str] | None = None
    experiments: Several[str] | None = None
    datasets: Several[str] | None = None
    methods: Several[str] | None = None
    seeds: Several[Seed] | None = None
    data_dir: str | None = None
    data_mirror: Annotated[str, Field(pattern="^https?://")] | None = None
    own_data: dict[Name, Annotated[OwnData, BeforeValidator(_folder_alone)]] = {}
    device: Literal["auto", "cpu", "cuda"] = "auto"
    precision: Literal["auto", "bf16", "fp32"] = "auto"
    threads: Annotated[int, Field(ge=1, le=1024)] = 1
    jobs_per_gpu: Annotated[int, Field(ge=1, le=1024)] = 4
    cuda_graphs: bool = True
    checkpoint_seconds: Annotated[float, Field(ge=0)] = 60
    tracking: bool = True
    meta_continual: StudyConfig = StudyConfig()
    replay: StudyConfig = StudyConfig()
    few_shot: StudyConfig = StudyConfig()


def presets() -> dict[str, Path]:
    return {file.stem: file for file in sorted((PROJECT / "workflow" / "presets").glob("*.yaml"))}


def parse_overrides(pairs: list[str]) -> Values:
    """`name=value` arguments, read as Snakemake reads those of `--config`."""
    overrides = {}
    for name, equals, value in (pair.partition("=") for pair in pairs):
        try:
            overrides[name] = yaml.load(value, yaml.BaseLoader)
        except yaml.YAMLError:
            overrides[name] = value
        if not equals:
            raise UserError(f"{name!r} should be name=value, such as preset=quick")
    return overrides


def load_config(overrides: Values) -> Config:
    own = merge(read_settings(CONFIG_FILE) if CONFIG_FILE.exists() else {}, overrides)
    preset = str(own.get("preset", "demo"))
    require_known("preset", [preset], presets())
    return validate(Config, merge(read_settings(presets()[preset]), own))


def merge(base: Values, overlay: Values) -> Values:
    """Mappings merge and lists replace. A null leaves what lies beneath it."""
    merged = dict(base)
    for key, value in overlay.items():
        if isinstance(value, dict):
            beneath = merged.get(key)
            merged[key] = merge(beneath if isinstance(beneath, dict) else {}, value)
        # Snakemake hands `--config` values over as text.
        elif value not in (None, "null", "None"):
            merged[key] = value
    return merged


class _UniqueKeyLoader(yaml.SafeLoader):
    """PyYAML keeps the last of two equal keys, which would drop a setting unnoticed."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        names = [key.value for key, _ in node.value]
        for index, (key, _) in enumerate(node.value):
            if key.value in names[:index]:
                raise yaml.MarkedYAMLError(problem=f"{key.value!r} is set twice", problem_mark=key.start_mark)
        return node


def read_settings(file: Path) -> Values:
    if file.stat().st_size > MAX_FILE_BYTES:
        raise UserError(f"{file} is larger than the limit of 1 MiB for a settings file")
    try:
        values = yaml.load(file.read_bytes(), _UniqueKeyLoader) or {}
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UserError(f"{file}, line {line}: {error.problem}") from None
    except yaml.YAMLError as error:
        raise UserError(f"{file} is not UTF-8 text ({str(error).splitlines()[0]}): save it as UTF-8") from None
    if not isinstance(values, dict):
        raise UserError(f"{file} should hold `name: value` lines")
    return merge({}, values)
