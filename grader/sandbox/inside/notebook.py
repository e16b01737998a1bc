"""A notebook's names, each made only when something asks for it.

Python looks a missing global up in the builtins, so ours run the statement that defines it, at that
moment. Experiments that no graded function reads are never run, and the order of cells does not matter.
"""

import ast
import builtins
import contextlib
import importlib.util
import os
import re
import sys
from collections import defaultdict
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from grader.sandbox.inside import CELL_MARK, repair, statements

_OWN = (ast.FunctionDef, ast.ClassDef)


@dataclass(frozen=True)
class Step:
    """One top-level statement."""

    cell: int
    node: ast.stmt
    binds: set[str]


class _Inert:
    __path__ = ()
    __spec__ = None

    def __getattr__(self, name: str) -> "_Inert":
        if name.startswith("_"):
            raise AttributeError(name)
        return self

    def __call__(self, *_: Any, **__: Any) -> "_Inert":
        return self


class Notebook(dict[str, Any]):
    """The builtins of a module that was made from a notebook."""

    def __init__(self, module: ModuleType, lines: list[str]) -> None:
        self._module, self._path = module, str(module.__file__)
        errors: list[SyntaxError] = []
        self.steps = [
            Step(cell, node, statements.bound(node))
            for cell, cell_lines in _cells(lines)
            for node in _with_our_data(repair.parse(cell_lines, self._path, errors)).body
        ]
        self._binders: dict[str, list[int]] = defaultdict(list)
        self._changers: dict[str, list[int]] = defaultdict(list)
        for index, step in enumerate(self.steps):
            for name in step.binds:
                self._binders[name].append(index)
            for name in statements.changed(step.node) - step.binds:
                self._changers[name].append(index)
        self._outcomes: dict[int, dict[str, Any] | BaseException | None] = {}  # None while it runs
        self._now = len(self.steps)

        # What Jupyter and Colab provide: magics, shell lines and mounting a drive do nothing here.
        modules: dict[str, Any] = sys.modules
        modules["google.colab"] = _Inert()
        if "google" not in modules and not importlib.util.find_spec("google"):
            modules["google"] = _Inert()
        self._builtins = {**vars(builtins), "get_ipython": _Inert(), "display": print}
        super().__init__({name: value for name, value in self._builtins.items() if name not in self._binders})
        vars(module).update({"__builtins__": self, "__getattr__": self._attribute, repair.ERRORS: errors})
        for index in self._binders.pop("*", []):
            with contextlib.suppress(Exception):
                exec(self._compiled(index), self._builtins)

    def execute(self, index: int) -> None:
        """Run a statement in its turn, as Jupyter would."""
        self._now, self._outcomes[index] = index, None
        exec(self._compiled(index), vars(self._module))
        self._outcomes[index] = self._bindings(index)

    def __missing__(self, name: str) -> Any:
        failure: BaseException = KeyError(name)
        for index in self._candidates(name):
            outcome = self._outcome(index)
            if isinstance(outcome, BaseException):
                failure = outcome if isinstance(failure, KeyError) else failure
            elif outcome and name in outcome:
                for later in self._completing(name, index):
                    self._outcome(later)
                vars(self._module)[name] = outcome[name]
                return outcome[name]
        if name in self._builtins:
            return self._builtins[name]
        raise failure

    def _attribute(self, name: str) -> Any:
        if name == "__all__":
            return [n for n, places in self._binders.items() if isinstance(self.steps[places[-1]].node, _OWN)]
        if name not in self._binders:
            raise AttributeError(name)
        try:
            return self.__missing__(name)
        except KeyError:
            raise AttributeError(name) from None

    def _candidates(self, name: str) -> list[int]:
        """The statements that may give the name its value now, the likeliest first."""
        places = self._binders.get(name, [])
        if self._now == len(self.steps):
            # A function is reading it. Experiments reuse names, so definitions and plain constants lead.
            places = [i for i in places if name not in self._builtins or _rank(self.steps[i].node) == 0]
            return sorted(places, key=lambda index: (_rank(self.steps[index].node), -index))
        earlier = [index for index in reversed(places) if index < self._now]
        later = [index for index in places if index > self._now and name not in self._builtins]
        return [*sorted(earlier, key=lambda index: _rank(self.steps[index].node) == 2), *later]

    def _completing(self, name: str, binder: int) -> list[int]:
        """What goes on to fill the name's object in; and `import a.b` adds to `import a.c`."""
        imports = [index for index in self._binders[name] if isinstance(self.steps[index].node, ast.Import)]
        if binder in imports:
            return imports
        changers = (index for index in self._changers[name] if binder < index < self._now)
        return [index for index in changers if not statements.is_action(self.steps[index].node)]

    def _outcome(self, index: int) -> dict[str, Any] | BaseException | None:
        """Run a statement out of turn, once, with the values that its names would have had then."""
        if index not in self._outcomes:
            names, now = vars(self._module), self._now
            present = {name: names.pop(name) for name in self._binders if name in names}
            try:
                self.execute(index)
            except BaseException as error:
                # A KeyError would be taken to mean that the name is unknown.
                self._outcomes[index] = LookupError(error) if isinstance(error, KeyError) else error
            for name in self._binders:
                names.pop(name, None)
            names.update(present)
            self._now = now
        return self._outcomes[index]

    def _bindings(self, index: int) -> dict[str, Any]:
        names = vars(self._module)
        return {name: names[name] for name in self.steps[index].binds if name in names}

    def _compiled(self, index: int) -> Any:
        return compile(ast.Module([self.steps[index].node], []), self._path, "exec", dont_inherit=True)


def _rank(node: ast.stmt) -> int:
    """0 for a definition or another name for one, 1 for any other single statement, 2 for a loop."""
    if isinstance(node, statements.DEFINITIONS) or isinstance(
        getattr(node, "value", 0), ast.Name | ast.Lambda
    ):
        return 0
    return 2 if isinstance(node, ast.For | ast.While) else 1


def _cells(lines: list[str]) -> list[tuple[int, list[str]]]:
    """Each cell by itself, so that no syntax error reaches the next, after blanks that keep its place."""
    starts = [index for index, line in enumerate(lines) if line.startswith(CELL_MARK)]
    return [
        (int(lines[start][len(CELL_MARK) :]), [""] * start + lines[start:end])
        for start, end in zip(starts, [*starts[1:], len(lines)], strict=False)
    ]


def _with_our_data(tree: ast.Module) -> ast.Module:
    """A path on the student's machine that ends in the name of one of our data files leads to that file."""
    folder = os.environ["DATASET"]
    ours = os.listdir(folder) if os.path.isdir(folder) else []
    for node in ast.walk(tree) if ours else ():
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            # Not "/name" alone, which is the end of a path that is being put together.
            match = re.fullmatch(r".*[^/\\][/\\]([^/\\]+)([/\\]?)", node.value[-300:])
            if match and match[1] in ours:
                node.value = f"{folder}/{match[1]}{'/' * len(match[2])}"
    return tree
