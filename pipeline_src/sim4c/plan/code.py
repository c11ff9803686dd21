"""A digest of the code that a job runs, found without importing it."""

import ast
import hashlib
import importlib.util
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from sim4c.plan.errors import UserError

SOURCE_ROOT = Path(__file__).parents[2]
INERT_FIELDS = {"annotation", "returns", "type_comment", "type_ignores", "kind"}


def code_digest(*entries: str, root: Path | None = None) -> str:
    """Covers these `module:name` entries and all that they import of the package, or from the user's `root`."""
    modules, waiting = {}, [entry.partition(":")[0] for entry in entries]
    # Beside an installed package lie all the other libraries.
    is_shared = root and root.name in ("site-packages", "dist-packages")
    packages = {module.partition(".")[0] for module in waiting}
    while waiting:
        module = waiting.pop()
        package, parent = module.partition(".")[0], module.rpartition(".")[0]
        home = SOURCE_ROOT if package == "sim4c" else None if is_shared and package not in packages else root
        if module not in modules and home and (file := module_file(home, module)):
            modules[module], imports = _read_module(file, module if file.stem == "__init__" else parent)
            waiting += [*imports, *[parent] * bool(parent)]
    return hashlib.sha256(repr(sorted(modules.items())).encode()).hexdigest()


@cache
def module_file(root: Path, module: str) -> Path | None:
    place = root.joinpath(*module.split("."))
    return next((file for file in (place / "__init__.py", place.with_name(f"{place.name}.py")) if file.is_file()), None)


def parse(file: Path) -> ast.Module:
    try:
        return ast.parse(file.read_bytes())
    except SyntaxError as error:
        raise UserError(f"{file}, line {error.lineno}: {error.msg}") from None


@cache
def _read_module(file: Path, package: str) -> tuple[str, list[str]]:
    tree = parse(file)
    return syntax_digest(tree), list(_imports(tree, package))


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


def _imports(node: ast.AST, package: str) -> Iterator[str]:
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        # A relative import outside a package fails when the job runs, with Python's own message.
        with suppress(ImportError):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (module, *(f"{module}.{alias.name}" for alias in node.names))
    elif not _is_inert(node):
        for child in ast.iter_child_nodes(node):
            yield from _imports(child, package)
