"""A digest of the code that a job runs, found without importing it."""

import ast
import hashlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

SOURCE_ROOT = Path(__file__).parents[2]
INERT_FIELDS = {"annotation", "returns", "type_comment", "type_ignores", "kind"}


def code_digest(*entries: str) -> str:
    """Covers these `module:name` entries and all of the package that they import."""
    modules, waiting = {}, [entry.partition(":")[0] for entry in entries]
    while waiting:
        if (module := waiting.pop()) not in modules:
            modules[module], imports = _read_module(module)
            waiting += imports
    return hashlib.sha256(repr(sorted(modules.items())).encode()).hexdigest()


def _file(module: str) -> Path:
    return SOURCE_ROOT.joinpath(*module.split(".")).with_suffix(".py")


@cache
def _read_module(module: str) -> tuple[str, list[str]]:
    tree = ast.parse(_file(module).read_bytes())
    imports = [name for name in _imports(tree) if name.startswith("sim4c.") and _file(name).exists()]
    return syntax_digest(tree), imports


def syntax_digest(tree: ast.AST) -> str:
    """Blind to comments, docstrings, annotations and layout, and the same in every Python version."""
    return hashlib.sha256(ascii(_canonical(tree)).encode()).hexdigest()


def _is_inert(node: object) -> bool:
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_docstring or (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING")


def _canonical(node: object) -> object:
    if isinstance(node, list):
        return [_canonical(item) for item in node if not _is_inert(item)]
    if isinstance(node, ast.AST):
        fields = [(name, _canonical(value)) for name, value in ast.iter_fields(node) if name not in INERT_FIELDS]
        return type(node).__name__, [field for field in fields if field[1] not in (None, [])]
    return node


def _imports(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom) and node.module:
        yield from (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))
    elif not _is_inert(node):
        for child in ast.iter_child_nodes(node):
            yield from _imports(child)
