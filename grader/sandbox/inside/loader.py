"""Imports a submission's modules for their definitions, whatever else their top level does."""

import __future__

import ast
import functools
import importlib
import inspect
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from grader.sandbox.inside import IPYTHON_CALL, repair, statements
from grader.sandbox.inside.answers_log import AnswersLog
from grader.sandbox.inside.interrupts import Interrupter
from grader.sandbox.inside.notebook import Notebook
from grader.sandbox.inside.shortcut import LazyNames
from grader.sandbox.inside.top_level import TopLevel, Unfinished


class Missing(Exception):
    """The submission lacks a module, or a name in one."""

    def __init__(self, module: str, name: str = "") -> None:
        path = module.replace(".", "/")
        super().__init__(
            f"{path} does not define {name}." if name else f"No file or notebook is called {path}."
        )
        self.lacks = (module, name)


class Code:
    """A submission as probes see it: `code("neural_net.TwoLayerNet")` is that class."""

    def __init__(self, folder: str, notebooks: Mapping[str, str], notify: Callable[[str, str], None]) -> None:
        self.folder = folder + os.sep
        self.top_level = TopLevel(self.folder, notify)
        self.answers = AnswersLog(Path(folder).parent)  # for a probe that watches a program
        self.seed = 0  # with which the generators start each question
        self.tolerant = True  # off for a program, which must run as it does for its author
        # For functions whose parameters are in another order: the contract's names for them.
        self.called_by_keyword: Mapping[str, Sequence[str]] = {}
        self.notebooks = dict(notebooks)  # the modules that a notebook stands for, and its file
        self._notify = notify
        self._asked_for = ""
        self._interrupter = Interrupter(self.folder)
        self._have_run: dict[str, Notebook] = {}
        self._guessed: dict[str, ModuleType] = {}
        self._running: dict[str, ModuleType] = {}
        self._imported: set[str] = set()
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)

    def __call__(self, dotted_name: str) -> Any:
        found = self._find(dotted_name.split("."))
        if dotted_name in self.called_by_keyword and inspect.isfunction(found):
            return _by_keyword(found, self.called_by_keyword[dotted_name])
        return found

    def modules(self) -> list[ModuleType]:
        """Return the submission's modules that are loaded."""
        imported = (sys.modules[name] for name in self._imported if name in sys.modules)
        return [*imported, *self._running.values()]

    def run_notebook(self, file: str) -> None:
        """From now on its modules are what IPython makes of it, and no guess.

        While it runs, those names lead to files as usual. A file that it writes remains the module.
        """
        before = {name: self._content(name) for name, own in self.notebooks.items() if own == file}
        for name in before:
            del self.notebooks[name]
        self._have_run[file] = Notebook(self.folder + file, self.top_level, self._interrupter)
        for name, content in before.items():
            if self._content(name) == content:
                sys.modules.pop(name, None)
                self.notebooks[name] = file

    def start_as_program(self, file: str, main: ModuleType) -> None:
        """Probes find a notebook's names in `main` as they appear. Its own imports lead to files."""
        for name in [name for name, own in self.notebooks.items() if own == file]:
            del self.notebooks[name]
            self._running[name] = main

    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        if name in self.notebooks:
            return ModuleSpec(name, self)  # type: ignore[arg-type]
        spec = PathFinder.find_spec(name, path)
        if spec and isinstance(spec.loader, SourceFileLoader) and str(spec.origin).startswith(self.folder):
            spec.loader = self  # type: ignore[assignment]
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        self._imported.add(module.__name__)
        if file := self.notebooks.get(module.__name__):
            sys.modules[module.__name__] = self._notebook_module(module, file)
            return
        path = str(module.__file__)
        lines = repair.read_lines(path)
        offer_ipython(module, lines)
        if self.tolerant:
            errors = vars(module).setdefault(repair.ERRORS, [])
            self._run_what_works(module, repair.parse(lines, path, errors))
        else:
            SourceFileLoader(module.__name__, path).exec_module(module)

    def _notebook_module(self, new: ModuleType, file: str) -> ModuleType:
        """The modules of one notebook share their names. One that is imported again starts afresh."""
        if file in self._have_run:
            return self._have_run[file].module()
        if file not in self._guessed or self._guessed[file].__name__ == new.__name__:
            new.__file__ = self.folder + file
            LazyNames(new)
            self._guessed[file] = new
        return self._guessed[file]

    def _run_what_works(self, module: ModuleType, tree: ast.Module) -> None:
        path = str(module.__file__)
        postponed = "annotations" in {name for node in tree.body[:3] for name in statements.bound(node)}
        flags = __future__.annotations.compiler_flag if postponed else 0
        for statement in tree.body:
            # A module that another one imports may be lending it its names.
            unused = module.__name__ == self._asked_for and _is_unused_plotting(statement, tree, path)
            if unused or statements.is_main_guard(statement):
                continue
            place = f"{path.removeprefix(self.folder)}, line {statement.lineno}"
            try:
                with self.top_level.running(statement, path):
                    if not statements.only_defines(statement) and statements.is_action(statement):
                        self._notify("action", place)
                    exec(compile(ast.Module([statement], []), path, "exec", flags, True), vars(module))
            except BaseException as error:
                self.top_level.note_failure([statement], error)
                # What tfstyle lacks is no fault of the file's.
                if not isinstance(error, Unfinished) and type(error).__name__ != "Unsupported":
                    self._notify("skipped", f"{place} ({type(error).__name__})")
                    if not statements.only_defines(statement):
                        self._notify("action", place)

    def _file_of(self, module: str) -> str:
        return f"{self.folder}{module.replace('.', '/')}.py"

    def _content(self, module: str) -> bytes | None:
        path = Path(self._file_of(module))
        return path.read_bytes() if path.is_file() else None

    def _has_module(self, name: str) -> bool:
        return name in self.notebooks or name in self._running or os.path.isfile(self._file_of(name))

    def _find(self, parts: list[str]) -> Any:
        end = next((n for n in range(1, len(parts) + 1) if self._has_module(".".join(parts[:n]))), 0)
        if not end:
            in_package = os.path.isdir(self.folder + parts[0]) and len(parts) > 1
            raise Missing(".".join(parts[:2]) if in_package else parts[0])
        self._asked_for = ".".join(parts[:end])
        loaded = self._running.get(self._asked_for) or sys.modules.get(self._asked_for)
        found = module = loaded or importlib.import_module(self._asked_for)
        for index, name in enumerate(parts[end:], end):
            if not hasattr(found, name):
                cause = self.top_level.failure_to_define(name) or _syntax_error_hiding(name, module)
                raise cause or Missing(".".join(parts[:end]), ".".join(parts[end : index + 1]))
            found = getattr(found, name)
        return found


def offer_ipython(module: ModuleType, lines: list[str]) -> None:
    """Give the module `get_ipython`, if it is a notebook that was exported as a script."""

    @functools.cache
    def get_ipython() -> Any:
        from grader.sandbox.inside.shell import Shell

        return Shell(module)

    if any(IPYTHON_CALL in line for line in lines):
        vars(module)["get_ipython"] = get_ipython


def _by_keyword(function: Callable[..., Any], names: Sequence[str]) -> Callable[..., Any]:
    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        return function(**dict(zip(names, arguments, strict=False)), **keywords)

    return call


def _syntax_error_hiding(name: str, module: ModuleType) -> SyntaxError | None:
    """Return the syntax error that is to blame, if the name is in the file but was not defined."""
    errors = getattr(module, repair.ERRORS, [])
    return errors[0] if errors and name in "".join(repair.read_lines(str(module.__file__))) else None


def _is_unused_plotting(statement: ast.stmt, tree: ast.Module, path: str) -> bool:
    """Whether it imports pyplot for nothing, as most real files do. That takes longer than all checks."""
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
