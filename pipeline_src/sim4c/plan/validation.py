"""Checking settings, and saying in one line what is wrong with them."""

import difflib
import re
from collections.abc import Iterable
from typing import Annotated, Any, TypeVar, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from sim4c.plan.errors import UserError

Item = TypeVar("Item")


def _as_list(value: Any) -> Any:
    """People type `seeds=0` and `methods=er,der` as often as they type brackets."""
    if isinstance(value, str):
        return [item.strip() for item in value.split(",")]
    return [value] if isinstance(value, int | float) else value


Several = Annotated[list[Item], BeforeValidator(_as_list), Field(min_length=1, max_length=1000)]
Count = Annotated[int, Field(ge=1, le=100_000)]
CountOrZero = Annotated[int, Field(ge=0, le=100_000)]
Steps = Annotated[int, Field(ge=1, le=10**9)]
Rate = Annotated[float, Field(gt=0)]
Weight = Annotated[float, Field(ge=0)]


class Model(BaseModel):
    model_config = ConfigDict(
        frozen=True, allow_inf_nan=False, validate_default=True, coerce_numbers_to_str=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, values: Any) -> Any:
        for name, value in values.items() if isinstance(values, dict) else ():
            if name not in cls.model_fields:
                raise ValueError(unknown("setting", name, cls.model_fields))
            # YAML reads `yes` and `on` as true, which pydantic would go on to read as 1.
            kind = cls.model_fields[name].annotation
            if isinstance(value, bool) and bool not in (kind, *get_args(kind)):
                raise ValueError(f"{name} cannot be {str(value).lower()}: it is not a switch")
        return values


Checked = TypeVar("Checked", bound=Model)


def nearest(word: object, choices: Iterable[str]) -> str:
    return difflib.get_close_matches(str(word).lower(), list(choices), n=1, cutoff=0)[0]


def unknown(kind: str, word: object, choices: Iterable[str]) -> str:
    return f"unknown {kind} {word!r}; the nearest is {nearest(word, choices)!r}"


def require_known(kind: str, words: Iterable[str], choices: Iterable[str], where: str = "") -> None:
    choices = list(choices)
    for word in words:
        if word not in choices:
            raise UserError(f"{where}: " * bool(where) + unknown(kind, word, choices))


def validate(model: type[Checked], values: dict[str, Any], where: str = "") -> Checked:
    try:
        return model.model_validate(values)
    except ValidationError as errors:
        error = errors.errors()[0]
        path = ".".join(str(part) for part in (where, *error["loc"]) if part != "")
        problem = error["msg"].removeprefix("Value error, ").removeprefix("Input ")
        if error["type"] != "value_error":
            problem += f", not {error['input']!r}"
        if error["type"] == "literal_error":
            choices = re.findall("'(.*?)'", error["ctx"]["expected"])
            problem += f"; the nearest is {nearest(error['input'], choices)!r}"
        raise UserError(f"{path}: " * bool(path) + problem) from None
