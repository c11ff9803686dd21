"""Files of weights, each with its kind and format version."""

from collections.abc import Mapping
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from sim4c.plan.errors import UserError
from sim4c.plan.files import write_bytes

FORMATS = {"sim4c_trunk": 1, "sim4c_few_shot": 1, "sim4c_model": 1}


def save_weights(file: Path, kind: str, weights: Mapping[str, Tensor]) -> None:
    # One metadata entry, because safetensors writes several in a random order.
    write_bytes(file, save({name: each.contiguous() for name, each in weights.items()}, {kind: str(FORMATS[kind])}))


def load_weights(file: Path, kind: str, fix: str) -> dict[str, Tensor]:
    try:
        with safe_open(file, "pt") as content:
            if int((content.metadata() or {})[kind]) > FORMATS[kind]:
                raise UserError(f"{file} was written by a newer sim4c: upgrade to read it")
            return {name: content.get_tensor(name) for name in content.offset_keys()}
    except (SafetensorError, OSError, KeyError) as error:
        raise UserError(f"{file} is missing, damaged or another kind of file: {fix}") from error
