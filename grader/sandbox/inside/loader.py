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

from grader.sandbox.inside import NOTEBOOK_MARK, repair, statements
from grader.sandbox.inside.notebook import Notebook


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
        self._asked_for = ""
        self.tolerant = True  # off for a program, which must run as it does for its author
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)

    def __call__(self, dotted_name: str) -> Any:
        return self._find(dotted_name.split("."))

    def failure_to_define(self, name: str) -> BaseException | None:
        """The error of the top-level statement that would have given `name` its value."""
        for wanted in (name, "*"):
            for statement, error in self.failures:
                if wanted in statements.bound(statement):
                    return error
        return None

    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path)
        if spec and isinstance(spec.loader, SourceFileLoader) and str(spec.origin).startswith(self.folder):
            spec.loader = self  # type: ignore[assignment]
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        path = str(module.__file__)
        lines = repair.read_lines(path)
        if lines[0].startswith(NOTEBOOK_MARK):
            Notebook(module, lines)
        elif self.tolerant:
            self._run_what_works(
                module, repair.parse(lines, path, vars(module).setdefault(repair.ERRORS, []))
            )
        else:
            SourceFileLoader(module.__name__, path).exec_module(module)

    def _run_what_works(self, module: ModuleType, tree: ast.Module) -> None:
        path = str(module.__file__)
        file = path.removeprefix(self.folder)
        postponed = "annotations" in {name for node in tree.body[:3] for name in statements.bound(node)}
        flags = __future__.annotations.compiler_flag if postponed else 0
        for statement in tree.body:
            runs_something = not statements.only_defines(statement)
            # A module that another one imports may be lending it its names.
            unused = module.__name__ == self._asked_for and _is_unused_plotting(statement, tree, path)
            if unused or statements.is_main_guard(statement):
                continue
            if runs_something and statement.lineno >= self.cut_off.get(file, sys.maxsize):
                self.failures.append((statement, TimeoutError("this top-level line was passed over")))
                continue
            if runs_something:
                self._notify("top level", f"{file}:{statement.lineno}")
                if statements.is_action(statement):
                    self._notify("action", f"{file}, line {statement.lineno}")
            try:
                exec(compile(ast.Module([statement], []), path, "exec", flags, True), vars(module))
            except BaseException as error:
                self.failures.append((statement, error))
                if type(error).__name__ != "Unsupported":  # what tfstyle lacks is no fault of the file's
                    self._notify("skipped", f"{file}, line {statement.lineno} ({type(error).__name__})")
            if runs_something:
                self._notify("top level", "")

    def _has_module(self, name: str) -> bool:
        return os.path.isfile(f"{self.folder}{name}.py")

    def _find(self, parts: list[str]) -> Any:
        end = next((n for n in range(1, len(parts) + 1) if self._has_module("/".join(parts[:n]))), 0)
        if not end:
            in_package = os.path.isdir(self.folder + parts[0]) and len(parts) > 1
            raise Missing(f"The code of {'/'.join(parts[: 1 + in_package])} was not handed in.")
        self._asked_for = ".".join(parts[:end])
        found = module = importlib.import_module(self._asked_for)
        for index, name in enumerate(parts[end:], end):
            if not hasattr(found, name):
                cause = self.failure_to_define(name) or _syntax_error_hiding(name, module)
                wanted = ".".join(parts[end : index + 1])
                raise cause or Missing(f"{'/'.join(parts[:end])} does not define {wanted}.")
            found = getattr(found, name)
        return found


def _syntax_error_hiding(name: str, module: ModuleType) -> SyntaxError | None:
    """If the name is in the file but was not defined, what could not be parsed is to blame."""
    errors = getattr(module, repair.ERRORS, [])
    return errors[0] if errors and name in "".join(repair.read_lines(str(module.__file__))) else None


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
