"""Edits for a name that is missing, unused or taken for another."""

import ast
import builtins
import functools
from collections.abc import Iterator, Sequence
from itertools import pairwise
from types import ModuleType
from typing import Any

import numpy as np

from grader.explain.inside.edits import Change, Edit
from grader.explain.inside.functions import Slot, expressions_under, field_of
from grader.explain.inside.scope import Scope, is_a_value, kind_of, variable
from grader.explain.inside.steps import Step, quoted

_DIRECTIONS = (("height", "width"), ("Height", "Width"), ("row", "col"), ("h", "w"), ("H", "W"))


def missing_names(scope: Scope) -> Iterator[Edit]:
    """Names that Python or NumPy once had, and NumPy's names without their `np.`."""
    for slot, node in scope.each(ast.Attribute):
        module = None if is_a_value(scope, node) else scope.value_of(node.value)
        is_numpy = isinstance(module, ModuleType) and module.__name__.partition(".")[0] == "numpy"
        if is_numpy and not hasattr(module, node.attr):
            cause = f"Current NumPy has no {quoted(node)}."
            for new in _found_in((builtins, np), node.attr.lower()):
                yield scope.edit(slot, new, cause, node.attr, keeps_meaning=True)
    for slot, node in scope.each(ast.Name):
        if scope.step.function.defines(node.id):
            continue
        if node.id == "xrange":
            yield scope.edit(
                slot, variable("range"), "`xrange` is from Python 2.", node.id, keeps_meaning=True
            )
        for module, title in ((np, "NumPy"), (functools, "functools")):
            cause = f"`{node.id}` is a name in {title}, but the code does not take it from {title}."
            for new in _found_in([module], node.id):
                yield scope.edit(slot, new, cause, node.id, keeps_meaning=True)


def _found_in(modules: Sequence[ModuleType], name: str) -> list[ast.expr]:
    """Return an expression for the name in the first module that has it, whatever the code has imported."""
    homes = [module.__name__ for module in modules if name in dir(module)][:1]
    importing = (ast.Call(variable("__import__"), [ast.Constant(home)], []) for home in homes)
    return [ast.Attribute(module, name, ast.Load()) for module in importing]


def lazy_sequences(scope: Scope) -> Iterator[Edit]:
    for slot, node in scope.each(ast.Call):
        if getattr(node.func, "id", "") in ("zip", "map", "filter", "range"):
            cause = f"`{node.func.id}` gave a list in Python 2, but in Python 3 it does not."
            yield scope.edit(slot, ast.Call(variable("list"), [node], []), cause, keeps_meaning=True)


def other_key(old: str, new: str, ran: Sequence[Step]) -> Edit:
    """Rename a key in all statements that have stored something under it."""
    storing = {
        step.statement.node: step for step in ran if step.statement and any(old in w[1:] for w in step.writes)
    }
    slots = (
        (step, slot)
        for step in storing.values()
        if step.statement
        for slot in expressions_under(step.statement)
    )
    changes = tuple(
        Change(step, slot, ast.copy_location(ast.Constant(new), slot.node), slot.node.lineno)
        for step, slot in slots
        if isinstance(slot.node, ast.Constant) and slot.node.value == old
    )
    return Edit(changes, "A result is stored under another key than the one that is asked for.")


def unused_variables(scope: Scope) -> Iterator[Edit]:
    """What a function is given or computes, and never reads, is probably missing somewhere."""
    for name in sorted(scope.unused):
        kind = None if _is_neutral(scope.variables[name]) else kind_of(scope.variables[name])
        cause = f"`{name}` is never used, but this line needs it."
        yield from in_place_of_others([name], scope)
        for _, node in scope.each(ast.Call) if name in scope.step.function.parameters else ():
            if is_a_value(scope, node.func):
                passed = [*node.keywords, ast.copy_location(ast.keyword(name, variable(name)), node)]
                yield scope.edit(
                    field_of(node, "keywords"), [ast.fix_missing_locations(k) for k in passed], cause
                )
        if kind and scope.step.value and scope.step.name:
            inner = [Slot(node.args, 0) for _, node in scope.each(ast.Call) if node.args]
            for slot in (scope.step.value, *inner):
                for operator in (ast.Add(), ast.Mult(), ast.Sub(), ast.Div()):
                    yield scope.edit(slot, ast.BinOp(slot.node, operator, variable(name)), cause)


def in_place_of_others(names: Sequence[str], scope: Scope) -> Iterator[Edit]:
    """One of these variables replaces a number or another variable."""
    for name in (
        name for name in names if name in scope.variables and not _is_neutral(scope.variables[name])
    ):
        for slot, node in scope.each(ast.Constant, ast.Name):
            old = scope.value_of(node)
            if _is_like(old, scope.variables[name]) and getattr(node, "id", "") != name:
                yield scope.edit(
                    slot, variable(name), f"The code uses {quoted(node)} here, but should use `{name}`.", name
                )


def _is_neutral(value: Any) -> bool:
    """A variable that happens to be 0 or 1 would pass for the cure wherever something is to be left out."""
    return kind_of(value) == "count" and value in (0, 1)


def _is_like(first: Any, second: Any) -> bool:
    kinds = {kind_of(first), kind_of(second)}
    return None not in kinds and (len(kinds) == 1 or kinds == {"count", "fraction"})


def other_variables(scope: Scope) -> Iterator[Edit]:
    for slot, node in scope.each(ast.Name):
        is_undefined = not scope.step.function.defines(node.id) or scope.variables.get(node.id, 0) is None
        kind = kind_of(scope.variables.get(node.id))
        for name, value in scope.variables.items() if kind or is_undefined else ():
            if name != node.id and (is_undefined or kind_of(value) == kind):
                yield scope.edit(
                    slot, variable(name), f"`{node.id}` is the wrong variable here.", (node.id, name)
                )


def other_direction(scope: Scope) -> Iterator[Edit]:
    """A height is taken for a width, or the reverse. Of all wrong variables, these are the likeliest."""
    for slot, node in scope.each(ast.Name):
        for one, other in (*_DIRECTIONS, *(pair[::-1] for pair in _DIRECTIONS)):
            twin = node.id.replace(one, other)
            if twin != node.id and kind_of(scope.variables.get(twin)) == "count":
                cause = f"`{node.id}` is the wrong variable here."
                yield scope.edit(slot, variable(twin), cause, (node.id, twin))


def unpacking(scope: Scope) -> Iterator[Edit]:
    """Two neighbouring names take each other's values, as in `W, H = x.shape`."""
    node = scope.statement
    if isinstance(node, ast.Assign) and len(scope.step.writes) > 1:
        names = getattr(node.targets[0], "elts", [])
        for first, second in reversed(list(pairwise(Slot(names, index) for index in range(len(names))))):
            yield scope.swap(first, second)


def fixed_numbers(scope: Scope) -> Iterator[Edit]:
    """A number is written out where a variable or an array's size belongs."""
    options: dict[Any, str] = {}
    for name, value in scope.variables.items():
        if kind_of(value) in ("count", "fraction") and not _is_neutral(value):
            options[name] = name
        elif isinstance(value, np.ndarray):
            options |= {
                size: f"{name}.shape[{axis}]" for axis, size in enumerate(value.shape) if size not in options
            }
    for slot, node in scope.each(ast.Constant):
        for text in options.values() if type(node.value) in (int, float) and node.value else ():
            new = ast.parse(text, mode="eval").body
            for part in ast.walk(new):
                ast.copy_location(part, node)
            cause = f"The number {node.value} is fixed here, but the value should depend on the arguments."
            yield scope.edit(slot, new, cause, (node.value, text))
