"""A quick guess at a notebook's names, each made only when something asks for it.

Python looks a missing global up in the builtins, so ours run the statement that defines it, at that
moment. No experiment runs, and IPython is not loaded. The guess can be wrong, so it may only confirm
a pass: `shell` runs the notebook for real before a point is lost.
"""

import ast
import builtins
import contextlib
from collections import defaultdict
from enum import IntEnum
from types import ModuleType
from typing import Any

from grader.sandbox.inside import cells, repair, statements

_OWN = (ast.FunctionDef, ast.ClassDef)


class _Kind(IntEnum):
    """Kinds of statement, from the likeliest to give a name its lasting value to the least likely."""

    DEFINITION = 0
    OTHER = 1
    LOOP = 2


class LazyNames(dict[str, Any]):
    """The builtins of a module that stands for a notebook."""

    def __init__(self, module: ModuleType) -> None:
        self._module, self._path = module, str(module.__file__)
        errors: list[SyntaxError] = []
        self._steps = cells.plain_statements(self._path, errors)
        self._binds = [statements.bound(step) for step in self._steps]
        self._binders: dict[str, list[int]] = defaultdict(list)
        self._changers: dict[str, list[int]] = defaultdict(list)
        for index, step in enumerate(self._steps):
            for name in self._binds[index]:
                self._binders[name].append(index)
            for name in statements.changed(step) - self._binds[index]:
                self._changers[name].append(index)
        self._outcomes: dict[int, dict[str, Any] | BaseException | None] = {}  # None while it runs
        self._now = len(self._steps)

        self._builtins = {**vars(builtins), "display": print}
        super().__init__({name: value for name, value in self._builtins.items() if name not in self._binders})
        vars(module).update({"__builtins__": self, "__getattr__": self._attribute, repair.ERRORS: errors})
        for index in self._binders.pop("*", []):
            with contextlib.suppress(Exception):
                exec(self._compiled(index), self._builtins)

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
            return [n for n, places in self._binders.items() if isinstance(self._steps[places[-1]], _OWN)]
        if name not in self._binders:
            raise AttributeError(name)
        try:
            return self.__missing__(name)
        except KeyError:
            raise AttributeError(name) from None

    def _candidates(self, name: str) -> list[int]:
        """The statements that may give the name its value now, the likeliest first."""
        places = self._binders.get(name, [])
        if self._now == len(self._steps):
            # A function is reading it. Experiments reuse names, so definitions and plain constants lead.
            if name in self._builtins:
                places = [i for i in places if _kind(self._steps[i]) == _Kind.DEFINITION]
            return sorted(places, key=lambda i: (_kind(self._steps[i]), i if self._is_reuse(name, i) else -i))
        earlier = [index for index in reversed(places) if index < self._now]
        later = [index for index in places if index > self._now and name not in self._builtins]
        earlier.sort(key=lambda index: _kind(self._steps[index]) == _Kind.LOOP)
        return [*earlier, *later]

    def _is_reuse(self, name: str, index: int) -> bool:
        """Whether this gives a constant its value after a function that reads it was defined."""
        if len(self._binders[name]) == 1 or _kind(self._steps[index]) == _Kind.DEFINITION:
            return False
        functions = (step for step in self._steps[:index] if isinstance(step, _OWN))
        return any(getattr(node, "id", None) == name for step in functions for node in ast.walk(step))

    def _completing(self, name: str, binder: int) -> list[int]:
        """What goes on to fill the name's object in; and `import a.b` adds to `import a.c`."""
        imports = [index for index in self._binders[name] if isinstance(self._steps[index], ast.Import)]
        if binder in imports:
            return imports
        changers = (index for index in self._changers[name] if binder < index < self._now)
        return [index for index in changers if not statements.is_action(self._steps[index])]

    def _outcome(self, index: int) -> dict[str, Any] | BaseException | None:
        """Run a statement out of turn, once, with the values that its names would have had then."""
        if index not in self._outcomes:
            names, now = vars(self._module), self._now
            present = {name: names.pop(name) for name in self._binders if name in names}
            try:
                self._now, self._outcomes[index] = index, None
                exec(self._compiled(index), names)
                self._outcomes[index] = {name: names[name] for name in self._binds[index] if name in names}
            except BaseException as error:
                # A KeyError would be taken to mean that the name is unknown.
                self._outcomes[index] = LookupError(error) if isinstance(error, KeyError) else error
            for name in self._binders:
                names.pop(name, None)
            names.update(present)
            self._now = now
        return self._outcomes[index]

    def _compiled(self, index: int) -> Any:
        return compile(ast.Module([self._steps[index]], []), self._path, "exec", dont_inherit=True)


def _kind(statement: ast.stmt) -> _Kind:
    is_another_name = isinstance(getattr(statement, "value", None), ast.Name | ast.Lambda)
    if isinstance(statement, statements.DEFINITIONS) or is_another_name:
        return _Kind.DEFINITION
    return _Kind.LOOP if isinstance(statement, ast.For | ast.While) else _Kind.OTHER
