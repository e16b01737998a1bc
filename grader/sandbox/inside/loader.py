"""Imports a submission's modules for their definitions, whatever else their top level does."""

import __future__

import ast
import importlib
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

from grader.sandbox.inside import repair

_DEFINITIONS = (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_ASSIGNMENTS = (ast.Assign, ast.AnnAssign)


class Missing(Exception):
    """The submission lacks a file or a name."""


class Code:
    """A submission as probes see it: `code("neural_net.TwoLayerNet")` is that class."""

    def __init__(self, folder: str, notify: Callable[[str, str], None]) -> None:
        self.folder = folder + os.sep
        # For a file whose top level did not end: the line from which only definitions are run.
        self.cut_off: Mapping[str, int] = {}
        self.failures: list[tuple[ast.stmt, BaseException]] = []
        self._notify = notify
        self._found: dict[str, Any] = {}
        self._asked_for = ""

    def __call__(self, dotted_name: str) -> Any:
        if dotted_name not in self._found:
            self._found[dotted_name] = self._find(dotted_name.split("."))
        return self._found[dotted_name]

    def tolerate_top_level(self) -> None:
        if self not in sys.meta_path:
            sys.meta_path.insert(sys.meta_path.index(PathFinder), self)

    def failure_to_define(self, name: str) -> BaseException | None:
        """The error of the top-level statement that would have given `name` its value."""
        return next((error for statement, error in self.failures if name in _bound(statement)), None)

    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path)
        if spec and isinstance(spec.loader, SourceFileLoader) and str(spec.origin).startswith(self.folder):
            spec.loader = self  # type: ignore[assignment]
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        path = str(module.__file__)
        file = path.removeprefix(self.folder)
        tree, syntax_errors = repair.parse(path)
        vars(module)[repair.ERRORS] = syntax_errors
        postponed = "annotations" in {name for node in tree.body[:3] for name in _bound(node)}
        flags = __future__.annotations.compiler_flag if postponed else 0
        for statement in tree.body:
            runs_something = not _only_defines(statement)
            # A module that another one imports may be lending it its names.
            unused = module.__name__ == self._asked_for and _is_unused_plotting(statement, tree, path)
            if unused or _is_main_guard(statement):
                continue
            if runs_something and statement.lineno >= self.cut_off.get(file, sys.maxsize):
                self.failures.append((statement, TimeoutError("this top-level line was passed over")))
                continue
            if runs_something:
                self._notify("top level", f"{file}:{statement.lineno}")
            try:
                exec(compile(ast.Module([statement], []), path, "exec", flags, True), vars(module))
            except BaseException as error:
                self.failures.append((statement, error))
                self._notify("skipped", f"{file}, line {statement.lineno} ({type(error).__name__})")
            if runs_something:
                self._notify("top level", "")

    def _find(self, parts: list[str]) -> Any:
        ends = range(len(parts), 0, -1)
        end = next((n for n in ends if os.path.isfile(os.path.join(self.folder, *parts[:n]) + ".py")), 0)
        if not end:
            in_package = os.path.isdir(self.folder + parts[0]) and len(parts) > 1
            raise Missing(f"{'/'.join(parts[: 1 + in_package])}.py was not handed in.")
        self._asked_for = ".".join(parts[:end])
        found = module = importlib.import_module(self._asked_for)
        for index, name in enumerate(parts[end:], end):
            if not hasattr(found, name):
                cause = self.failure_to_define(name) or next(iter(getattr(module, repair.ERRORS, [])), None)
                wanted = ".".join(parts[end : index + 1])
                raise cause or Missing(f"{'/'.join(parts[:end])}.py does not define {wanted}.")
            found = getattr(found, name)
        return found


def _is_unused_plotting(statement: ast.stmt, tree: ast.Module, path: str) -> bool:
    """Nearly every real file imports pyplot and few use it. It takes longer than all the checks."""
    if not (isinstance(statement, ast.Import) and len(statement.names) == 1):
        return False
    alias = statement.names[0]
    if alias.name != "matplotlib.pyplot" or not alias.asname or alias.name in sys.modules:
        return False
    with open(path, "rb") as file:
        mentions = file.read().count(alias.asname.encode())
    return mentions == 1 or not any(
        isinstance(node, ast.Name) and node.id == alias.asname for node in ast.walk(tree)
    )


def _only_defines(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Try):
        return all(map(_only_defines, statement.body))
    if isinstance(statement, (*_ASSIGNMENTS, ast.Expr)):
        return not any(isinstance(node, ast.Call | ast.comprehension) for node in ast.walk(statement))
    return isinstance(statement, _DEFINITIONS)


def _is_main_guard(statement: ast.stmt) -> bool:
    if not isinstance(statement, ast.If) or statement.orelse:
        return False
    return ast.unparse(statement.test) == "__name__ == '__main__'"


def _bound(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return {statement.name}
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return {alias.asname or alias.name.partition(".")[0] for alias in statement.names}
    names = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
    return {node.id for node in names if isinstance(node.ctx, ast.Store)}
