"""Expanding a study's experiments into runs: one for each method, data set, setting and seed."""

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from sim4c.plan.config import Config, Experiment, Values
from sim4c.plan.errors import UserError
from sim4c.plan.jobs import Candidate, Job
from sim4c.plan.own_methods import with_own_methods
from sim4c.plan.sources import Sources
from sim4c.plan.study import Request, Settings, Study
from sim4c.plan.validation import require_known, validate

MAX_RUNS = 20_000


@dataclass(frozen=True)
class Run:
    study: str
    experiment: str
    dataset: str
    method: str
    setting: str
    """What tells this run from the method's others, as `key=value` pairs."""
    seed: int
    departures: Values
    """The settings that are not the published ones."""
    jobs: list[Job]
    own: bool
    """Whether the method is the user's."""


@dataclass(frozen=True)
class _Cell:
    """The runs that differ only in their seed."""

    title: str
    dataset: str
    method: str
    given: Values
    tune: Values
    settings: Settings
    values: Values
    """The settings, with its grid in place of each tuned one."""
    family: tuple[str, ...]
    """Cells of one family are labelled by how they differ from its published one, or else from its first."""
    shown: Values
    departures: Values


def format_setting(values: Values) -> str:
    def text(value: Any) -> str:
        if isinstance(value, list) and value[:1] == ["tuned"]:
            return f"tuned({text(value[1:])})"
        if isinstance(value, list):
            return "/".join(map(text, value))
        return f"{value:.12g}" if isinstance(value, float) else str(value).lower()

    return " ".join(f"{name}={text(value)}" for name, value in values.items())


def _narrowed(names: Iterable[str], chosen: list[str] | None) -> list[str]:
    return [name for name in names if not chosen or name in chosen]


def _grid(lists: dict[str, list[Any]]) -> list[Values]:
    return [dict(zip(lists, values, strict=True)) for values in itertools.product(*lists.values())]


class StudyPlanner:
    def __init__(self, name: str, study: Study, config: Config, sources: Sources) -> None:
        self.name, self.config, self.sources = name, config, sources
        self.study, self.own = with_own_methods(name, study, getattr(config, name), config.experiments)
        self._check_names()

    def runs(self) -> Iterator[Run]:
        # Variants that differ only in settings that a method lacks are one cell for it.
        cells = {(cell.title, cell.dataset, cell.method, repr(cell.values)): cell for cell in self._cells()}.values()
        references: dict[tuple[str, ...], Values] = {}
        for cell in sorted(cells, key=lambda cell: bool(cell.departures)):
            references.setdefault(cell.family, cell.values)
        for cell in cells:
            experiment, where = self.own.experiments[cell.title], (cell.dataset, cell.method)
            label = format_setting(cell.shown | self._differences(cell.values, references[cell.family]))
            candidates = self._sweep(experiment, *where, cell.given, cell.tune) if cell.tune else []
            for seed in dict.fromkeys(self.config.seeds or experiment.seeds):
                jobs = self._jobs(*where, seed, cell.settings, candidates)
                yield Run(
                    self.name,
                    cell.title,
                    *where,
                    label,
                    seed,
                    cell.departures,
                    jobs,
                    cell.method in self.own.own_methods,
                )

    def _cells(self) -> Iterator[_Cell]:
        config = self.config
        for title in _narrowed(self.own.experiments, config.experiments):
            experiment = self.own.experiments[title]
            chosen = _narrowed(experiment.datasets, config.datasets), _narrowed(experiment.methods, config.methods)
            for dataset, method in itertools.product(*chosen):
                own = partial(self._applicable, method)
                base = own(experiment.settings) | experiment.per_method.get(method, {})
                forced = own(self.own.settings) | self.own.per_method.get(method, {})
                tune = {name: values for name, values in own(experiment.tune).items() if name not in forced}
                for varied, variant in itertools.product(_grid(own(experiment.vary)), experiment.variants):
                    yield self._cell(title, dataset, method, base | varied | own(variant) | forced, [*varied], tune)

    def _cell(self, title: str, dataset: str, method: str, given: Values, varied: list[str], tune: Values) -> _Cell:
        settings = self._settings(dataset, method, given)
        values = settings.model_dump() | {name: ["tuned", *grid] for name, grid in tune.items()}
        place = {name: values[name] for name in self.study.cell_settings if values.get(name)}
        departures = self._differences(values, self._settings(dataset, method, place).model_dump())
        place |= {"validation": True} if settings.validation else {}
        family = dataset, method, format_setting(place), str(values.get("measure"))
        shown = place | {name: values[name] for name in varied}
        return _Cell(title, dataset, method, given, tune, settings, values, family, shown, departures)

    def _sweep(self, experiment: Experiment, dataset: str, method: str, given: Values, tune: Values) -> list[Candidate]:
        cheaper = given | self._applicable(method, experiment.tune_settings) | {"validation": True}
        candidates = []
        for values in _grid(tune):
            settings = self._settings(dataset, method, cheaper | values)
            jobs = [self._jobs(dataset, method, seed, settings, [])[-1] for seed in experiment.tune_seeds]
            candidates.append(Candidate(settings.model_dump(include=set(values)), jobs))
        return candidates

    def _jobs(self, dataset: str, method: str, seed: int, settings: Settings, candidates: list[Candidate]) -> list[Job]:
        request = Request(dataset, method, self.study.methods[method], seed, settings, self.config, candidates)
        return self.study.jobs(request, self.sources)

    def _settings(self, dataset: str, method: str, given: Values) -> Settings:
        spec = self.study.methods[method]
        defaults = (
            partial(self.study.on_own_data, self.sources) if dataset in self.config.own_data else self.study.published
        )
        published = spec.published | self._applicable(method, defaults(dataset, spec.like or method, given))
        return validate(spec.model, published | given, f"{self.name}.{method}")

    def _applicable(self, method: str, values: Values) -> Values:
        fields = self.study.methods[method].model.model_fields
        return {name: value for name, value in values.items() if name in fields}

    def _differences(self, values: Values, others: Values) -> Values:
        return {n: value for n, value in values.items() if value != others[n] and n not in self.study.reporting}

    def _check_names(self) -> None:
        """Every name must be known, and every setting must reach some method."""
        methods = self.study.methods
        self._check_settings(self.name, list(methods), [self.own.settings], self.own.per_method)
        for title, each in self.own.experiments.items():
            where = f"{self.name}.experiments.{title}"
            require_known("data set", each.datasets, [*self.study.datasets, *self.config.own_data], where)
            require_known("method", each.methods, methods, where)
            shared = [each.settings, each.vary, each.tune, each.tune_settings, *each.variants]
            self._check_settings(where, each.methods, shared, each.per_method)
            if fixed := each.tune.keys() & {*self.study.untunable, *self.study.reporting, *each.vary, "validation"}:
                raise UserError(f"{where}: {min(fixed)} cannot be tuned; list its values under `vary` alone")
            if fixed := each.tune.keys() & set(
                itertools.chain(each.settings, *each.variants, *each.per_method.values())
            ):
                raise UserError(f"{where}: {min(fixed)} is both set and tuned; keep one of the two")
            lists: list[list[Any]] = [each.datasets, each.methods, each.variants, *each.vary.values()]
            sweep = math.prod(map(len, [each.tune_seeds, *each.tune.values()]))
            if math.prod(map(len, lists)) * (len(self.config.seeds or each.seeds) + sweep) > MAX_RUNS:
                raise UserError(f"{where}: more than the limit of {MAX_RUNS} runs in one experiment")

    def _check_settings(self, where: str, methods: list[str], shared: list[Values], own: dict[str, Values]) -> None:
        fields = {method: self.study.methods[method].model.model_fields for method in methods}
        require_known("setting", itertools.chain(*shared), itertools.chain(*fields.values()), where)
        require_known("method", own, methods, f"{where}.per_method")
        for method, values in own.items():
            require_known("setting", values, fields[method], f"{where}.per_method.{method}")
