"""A user's own methods: where their code is, what settings they take, and which experiments they join."""

import ast
import importlib.util
import sys
from dataclasses import replace
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, create_model

from sim4c.plan.code import module_file, parse
from sim4c.plan.config import OwnMethod, StudyConfig
from sim4c.plan.errors import UserError
from sim4c.plan.study import Method, Study
from sim4c.plan.validation import require_known

# YAML reads `1e-3` as text, and Snakemake hands every nested value over as text.
Scalar = Annotated[int | float | str, Field(union_mode="left_to_right")]
Number = Annotated[int | float, Field(union_mode="left_to_right")]


def _kind(default: Any) -> Any:
    if isinstance(default, list):
        return list[Scalar]
    if str(default).lower() in ("true", "false"):
        return bool
    try:
        float(default)
    except (TypeError, ValueError):
        return str
    return Number


def _locate(place: str, where: str) -> tuple[Path, str]:
    """The folder to import from, and the module's name there. Nothing of the user's is imported."""
    if place.endswith(".py"):
        if not (file := Path(place).expanduser().absolute()).is_file():
            raise UserError(f"{where}: {place} is not a file")
        root, names = file.parent, [file.stem]
        while (root / "__init__.py").exists():
            root, names = root.parent, [root.name, *names]
        if names[0] in (*sys.stdlib_module_names, "sim4c", "torch", "numpy") or "." in file.stem:
            raise UserError(f"{where}: Python cannot import a file called {file.name} here: rename it")
        return root, ".".join(names)
    top = place.partition(".")[0]
    spec = top and (PathFinder.find_spec(top, [str(Path.cwd())]) or importlib.util.find_spec(top))
    homes = [*(spec.submodule_search_locations or [spec.origin or ""])] if spec else []
    for root in (Path(home).parent for home in homes):
        if module_file(root, place):
            return root, place
    raise UserError(f"{where}: no module {place} is installed or in this folder; a file's name ends in .py")


def _method(own: OwnMethod, study: Study, where: str) -> Method:
    require_known("method", [own.like], study.methods, f"{where}.like")
    place, _, name = own.entry.rpartition(":")
    if not (place and name.isidentifier()):
        raise UserError(f"{where}.entry: should be like my_method.py:MyMethod or my_package.module:MyMethod")
    root, module = _locate(place, f"{where}.entry")
    file = module_file(root, module)
    assert file
    defined = (getattr(node, field, None) for node in ast.walk(parse(file)) for field in ("name", "asname", "id"))
    if name not in defined:
        raise UserError(f"{where}.entry: {file} has no class {name}")
    like = study.methods[own.like]
    for setting in own.settings:
        if setting in like.model.model_fields:
            raise UserError(f"{where}.settings: {own.like} has {setting} already: set it under per_method")
        if not setting.isidentifier() or setting.startswith("_") or hasattr(like.model, setting):
            raise UserError(f"{where}.settings: {setting!r} cannot be a setting's name")
    fields: dict[str, Any] = {setting: (_kind(default), default) for setting, default in own.settings.items()}
    model = create_model(name, __base__=like.model, **fields)
    return Method(f"{module}:{name}", model, like.published, own.like, root)


def with_own_methods(
    name: str, study: Study, config: StudyConfig, chosen: list[str] | None
) -> tuple[Study, StudyConfig]:
    """A method that no experiment lists joins the first `chosen` one that has the method which it is like."""
    methods, experiments = dict(study.methods), dict(config.experiments)
    for method, own in config.own_methods.items():
        where = f"{name}.own_methods.{method}"
        if method in study.methods:
            raise UserError(f"{where}: a built-in method has that name")
        methods[method] = _method(own, study, where)
        if any(method in experiment.methods for experiment in experiments.values()):
            continue
        if not (hosts := [title for title, experiment in experiments.items() if own.like in experiment.methods]):
            raise UserError(f"{where}: no experiment has it or {own.like}: list it under an experiment's methods")
        title = min(hosts, key=lambda title: title not in (chosen or hosts))
        host = experiments[title]
        per_method = {method: host.per_method.get(own.like, {})} | host.per_method
        experiments[title] = host.model_copy(update={"methods": [*host.methods, method], "per_method": per_method})
    return replace(study, methods=methods), config.model_copy(update={"experiments": experiments})
