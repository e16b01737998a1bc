"""Edits for a wrong operator, factor, axis, function or number within an expression."""

import ast
import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from typing import Any

from grader.explain.inside.edits import Edit
from grader.explain.inside.functions import Slot, field_of
from grader.explain.inside.parts import as_numbers
from grader.explain.inside.scope import Scope, is_a_value, kind_of, variable
from grader.explain.inside.steps import called_name, quoted

_SYMBOLS = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//",
    ast.MatMult: "@", ast.Pow: "**", ast.Mod: "%", ast.BitXor: "^",
    ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!=",
}  # fmt: skip
_OTHER_OPERATORS: dict[type, tuple[type, ...]] = {
    ast.Add: (ast.Sub, ast.Mult),
    ast.Sub: (ast.Add,),
    ast.Mult: (ast.Div, ast.MatMult, ast.Add, ast.Pow),
    ast.Div: (ast.Mult, ast.FloorDiv),
    ast.FloorDiv: (ast.Div, ast.Mod),
    ast.Mod: (ast.FloorDiv,),
    ast.MatMult: (ast.Mult,),
    ast.Pow: (ast.Mult,),
    ast.BitXor: (ast.Pow,),
    ast.Lt: (ast.LtE, ast.Gt, ast.GtE),
    ast.LtE: (ast.Lt, ast.Gt, ast.GtE),
    ast.Gt: (ast.GtE, ast.Lt, ast.LtE),
    ast.GtE: (ast.Gt, ast.Lt, ast.LtE),
    ast.Eq: (ast.NotEq,),
    ast.NotEq: (ast.Eq,),
}
_TINY, _HUGE = 1e-3, 999
_REDUCTIONS = ("sum", "mean", "max", "amax", "min", "var", "std", "argmax", "norm", "softmax", "log_softmax")
# Functions that are taken for one another.
_FAMILIES = (
    ("sum", "mean"), ("var", "std"), ("max", "min", "mean", "maximum", "argmax"), ("argmax", "argmin"),
    ("maximum", "minimum"), ("log", "log2", "log10"), ("dot", "multiply", "outer"), ("matmul", "multiply"),
    ("abs", "square", "sqrt"), ("rand", "randn"), ("floor", "ceil"),
    ("zeros", "ones", "empty"), ("zeros_like", "ones_like", "empty_like"),
    ("relu", "sigmoid", "tanh"), ("max_pool", "avg_pool"),
)  # fmt: skip


def whole_sizes(scope: Scope) -> Iterator[Edit]:
    for _, node in scope.each(ast.BinOp):
        if isinstance(node.op, ast.Div) and kind_of(scope.value_of(node)) == "count":
            cause = "`/` gives a float, even for two whole numbers. A whole number is needed here."
            yield scope.edit(field_of(node, "op"), ast.FloorDiv(), cause, "//", keeps_meaning=True)


def factors(scope: Scope) -> Iterator[Edit]:
    """A term of a sum, or a number that has a name, counts too much or too little."""

    def terms(slot: Slot) -> Iterator[Slot]:
        yield slot
        if isinstance(slot.node, ast.BinOp) and isinstance(slot.node.op, ast.Add | ast.Sub):
            yield from terms(field_of(slot.node, "left"))
            yield from terms(field_of(slot.node, "right"))

    if not scope.step.value or not scope.step.name:
        return
    numbers = [
        slot for slot, node in scope.each(ast.Name) if kind_of(scope.variables.get(node.id)) == "fraction"
    ]
    arguments = [Slot(node.args, 0) for _, node in scope.each(ast.Call) if len(node.args) == 1]
    for factor, words in (
        (0.5, "twice as much as"),
        (2, "half as much as"),
        (-1, "with the opposite sign to what"),
    ):
        for slot in (*numbers, *terms(scope.step.value), *(arguments if factor == -1 else ())):
            cause = f"{quoted(slot.node)} counts {words} it should."
            if factor == -1:
                cause = f"{quoted(slot.node)} has the wrong sign here."
            new, decoy = (
                scope.change(slot, ast.BinOp(slot.node, ast.Mult(), ast.Constant(by)))
                for by in (factor, 3 * factor)
            )
            yield Edit((replace(new, decoy=decoy.new),), cause, (factor, cause))


def operators(scope: Scope) -> Iterator[Edit]:
    slots = [field_of(node, "op") for _, node in scope.each(ast.BinOp)]
    slots += [Slot(node.ops, 0) for _, node in scope.each(ast.Compare)]
    slots += [field_of(scope.statement, "op")] if isinstance(scope.statement, ast.AugAssign) else []
    for slot in slots:
        for other in _OTHER_OPERATORS.get(type(slot.node), ()):
            symbol = _SYMBOLS[type(slot.node)]
            kind = "comparison" if issubclass(other, ast.cmpop) else "operation"
            cause = f"The `{symbol}` is the wrong {kind}."
            if other is ast.MatMult:
                cause = "`*` multiplies entry by entry, but a matrix product is needed."
            yield scope.edit(slot, other(), cause, (symbol, other))
    for slot, node in scope.each(ast.BinOp):
        if isinstance(node.op, ast.Sub | ast.Div | ast.MatMult):
            cause = f"The two sides of `{_SYMBOLS[type(node.op)]}` are in the wrong order."
            yield scope.edit(slot, ast.BinOp(node.right, node.op, node.left), cause)
        for new in _regrouped(node):
            yield scope.edit(
                slot, new, f"The operations in {quoted(node)} are grouped wrongly: check the parentheses."
            )


def roots(scope: Scope) -> Iterator[Edit]:
    for _, node in scope.each(ast.BinOp):
        if isinstance(node.op, ast.Div):
            new = ast.BinOp(node.right, ast.Pow(), ast.Constant(0.5))
            cause = f"Dividing by {quoted(node.right)} is wrong here: it is the square of what is needed."
            yield scope.edit(field_of(node, "right"), new, cause)


def masks(scope: Scope) -> Iterator[Edit]:
    for slot, node in scope.each(ast.Name):
        numbers = as_numbers(scope.variables.get(node.id))
        if numbers is not None and numbers.ndim and numbers.dtype == bool:
            cause = f"The mask `{node.id}` is reversed: it selects the opposite entries."
            yield scope.edit(slot, ast.UnaryOp(ast.Invert(), node), cause)


def modes(scope: Scope) -> Iterator[Edit]:
    for slot, node in scope.each(ast.Call):
        if called_name(node) == "dropout" and "training" not in (each.arg for each in node.keywords):
            mode = ast.keyword("training", ast.Attribute(variable("self"), "training", ast.Load()))
            cause = "This `dropout` does not get the module's mode, so it also drops values in evaluation."
            yield scope.edit(slot, ast.Call(node.func, node.args, [*node.keywords, mode]), cause)


def _regrouped(node: ast.BinOp) -> Iterator[ast.expr]:
    if isinstance(left := node.left, ast.BinOp):
        yield ast.BinOp(left.left, left.op, ast.BinOp(left.right, node.op, node.right))
    if isinstance(right := node.right, ast.BinOp):
        yield ast.BinOp(ast.BinOp(node.left, node.op, right.left), right.op, right.right)
    for call, other in ((node.left, node.right), (node.right, node.left)):
        if isinstance(call, ast.Call) and call.args and isinstance(node.op, ast.Add):
            yield ast.Call(
                call.func, [ast.BinOp(call.args[0], node.op, other), *call.args[1:]], call.keywords
            )


def slice_ends(scope: Scope) -> Iterator[Edit]:
    for _, node in scope.each(ast.Slice):
        if isinstance(node.upper, ast.UnaryOp | ast.BinOp) and "-" in ast.unparse(node.upper):
            cause = f"The slice ends at {quoted(node.upper)}. When that is 0, the slice is empty."
            new = ast.BoolOp(ast.Or(), [node.upper, ast.Constant(None)])
            yield scope.edit(field_of(node, "upper"), new, cause, "slice")


def axes(scope: Scope) -> Iterator[Edit]:
    for slot, node in scope.each(ast.Call):
        name = called_name(node)
        if name == "len" and node.args:
            new = ast.Subscript(ast.Attribute(node.args[0], "shape", ast.Load()), ast.Constant(1), ast.Load())
            yield scope.edit(slot, new, f"{quoted(node)} is the size of the wrong axis.")
        if name.removeprefix("reduce_") not in _REDUCTIONS:
            continue
        keywords = {keyword.arg: keyword.value for keyword in node.keywords}
        axis, keep = ("dim", "keepdim") if "dim" in keywords else ("axis", "keepdims")  # PyTorch's names
        removes = f"`{name}` removes the axis that it runs over, so the wrong entries are combined."
        keeps = f"`{name}` keeps the axis that it runs over, with length 1. It should remove that axis."
        # Another axis may end an exception by chance. So first come the edits that change only the shape.
        options: list[tuple[str, Any, str]] = [(keep, True, removes), (keep, False, keeps)]
        options += [(axis, other, f"`{name}` runs over the wrong axes.") for other in (0, 1, None, -1, -2)]
        for key, value, cause in options:
            if value != getattr(keywords.get(key), "value", None) and (value is not False or key in keywords):
                changed = [
                    ast.keyword(arg, new) for arg, new in (keywords | {key: ast.Constant(value)}).items()
                ]
                yield scope.edit(slot, ast.Call(node.func, node.args, changed), cause, (key, value))
        for other in () if keywords else (1, 0):
            along = [ast.keyword(axis, ast.Constant(other)), ast.keyword(keep, ast.Constant(True))]
            cause = f"`{name}` runs over all entries, but should run over one axis."
            yield scope.edit(slot, ast.Call(node.func, node.args, along), cause)


def calls(scope: Scope) -> Iterator[Edit]:
    for slot, node in scope.each(ast.Call):
        name = called_name(node)
        prefix = "reduce_" if name.startswith("reduce_") else ""
        others = [other for family in _FAMILIES if name.removeprefix(prefix) in family for other in family]
        for other in (prefix + other for other in others if prefix + other != name):
            owner = getattr(node.func, "value", variable("np"))
            new = ast.Call(ast.Attribute(owner, other, ast.Load()), node.args, node.keywords)
            yield scope.edit(slot, new, f"`{name}` is the wrong function here.", (name, other))
        for first, second in combinations(range(min(len(node.args), 4)), 2):
            yield scope.swap(Slot(node.args, first), Slot(node.args, second))
    for _, node in scope.each(ast.Tuple, ast.List):
        for first, second in combinations(range(min(len(node.elts), 4)), 2):
            yield scope.swap(Slot(node.elts, first), Slot(node.elts, second))


def exchanges(scope: Scope) -> Iterator[Edit]:
    """Two arrays that a formula reads once each stand in one another's place."""
    names = [node.id for _, node in scope.each(ast.Name)]
    once = [(slot, node.id) for slot, node in scope.each(ast.Name) if names.count(node.id) == 1]
    shapes = [
        (slot, tuple(getattr(as_numbers(scope.variables.get(name)), "shape", ()))) for slot, name in once
    ]
    for (first, shape), (second, other) in combinations(shapes[:8], 2):
        if shape and shape == other:
            yield scope.swap(first, second)


def surplus(scope: Scope) -> Iterator[Edit]:
    """An operand, a call or a transpose is left out."""
    for slot, node in scope.each(ast.BinOp):
        for kept, dropped in ((node.left, node.right), (node.right, node.left)):
            yield scope.edit(slot, kept, f"{quoted(dropped)} should not be here.", ast.dump(dropped))
    for slot, node in scope.each(ast.BoolOp):
        for dropped in node.values:
            rest = [value for value in node.values if value is not dropped]
            new = ast.BoolOp(node.op, rest) if len(rest) > 1 else rest[0]
            yield scope.edit(slot, new, f"{quoted(dropped)} should not be in this condition.")
    for slot, node in scope.each(ast.UnaryOp):
        cause = (
            "The condition is the opposite of what it should be."
            if isinstance(node.op, ast.Not)
            else f"{quoted(node)} has the wrong sign."
        )
        yield scope.edit(slot, node.operand, cause)
    for slot, node in scope.each(ast.Call):
        name = called_name(node)
        for kept in (*node.args[:2], *filter(None, [getattr(node.func, "value", None)])):
            if not isinstance(kept, ast.Constant | ast.Starred) and is_a_value(scope, kept):
                yield scope.edit(slot, kept, f"`{name}` should not be applied to {quoted(kept)}.", name)
        for dropped in (keyword for keyword in node.keywords if isinstance(keyword.value, ast.Constant)):
            others = [keyword for keyword in node.keywords if keyword is not dropped]
            cause = f"{quoted(dropped)} should not be here."
            yield scope.edit(slot, ast.Call(node.func, node.args, others), cause, cause)
    for slot, node in scope.each(ast.Attribute):
        if node.attr == "T":
            yield scope.edit(slot, node.value, f"{quoted(node.value)} should not be transposed.")
    measured = [node.value for _, node in scope.each(ast.Attribute) if node.attr == "shape"]
    measured += [node.args[0] for _, node in scope.each(ast.Call) if called_name(node) == "len" and node.args]
    for slot, node in scope.each(ast.Name):
        if kind_of(scope.variables.get(node.id)) == ("array", 2) and node not in measured:
            yield scope.edit(
                slot, ast.Attribute(node, "T", ast.Load()), f"`{node.id}` should be transposed here."
            )
    if scope.step.value and isinstance(scope.statement, ast.If):
        yield scope.edit(
            scope.step.value,
            ast.UnaryOp(ast.Not(), scope.step.value.node),
            "The condition is the opposite of what it should be.",
        )


def extreme_numbers(scope: Scope) -> Iterator[Edit]:
    """A tiny number is taken for 0, or a huge one for infinity."""
    for slot, node in scope.each(ast.BinOp):
        for kept, added in ((node.left, node.right), (node.right, node.left)):
            is_a_number = isinstance(node.op, ast.Add) and isinstance(added, ast.Constant | ast.Name)
            if is_a_number and isinstance(value := scope.value_of(added), float) and 0 < value < _TINY:
                cause = f"{quoted(added)} is small, but it is added to values that can be smaller still."
                yield scope.edit(slot, kept, cause, cause)
    for slot, node in scope.each(ast.Constant):
        if isinstance(node.value, int | float) and node.value >= _HUGE:
            cause = f"{quoted(node)} is used as a limit that no value passes, but a value can pass it."
            yield scope.edit(slot, ast.Constant(math.inf), cause, cause)


def constants(scope: Scope) -> Iterator[Edit]:
    for slot, node in scope.each(ast.Constant):
        if isinstance(node.value, bool):
            yield scope.edit(slot, ast.Constant(not node.value), f"`{node.value}` is wrong here.")
        elif isinstance(node.value, int | float):
            for other in {node.value + 1, node.value - 1, 0} - {node.value}:
                yield scope.edit(
                    slot, ast.Constant(other), f"The number {node.value} is wrong here.", (node.value, other)
                )
    for _, node in scope.each(ast.Call):
        for index in (
            range(len(node.args)) if called_name(node) in ("range", "arange", "randint", "choice") else ()
        ):
            for shift in (1, -1):
                new = ast.BinOp(node.args[index], ast.Add(), ast.Constant(shift))
                yield scope.edit(
                    Slot(node.args, index),
                    new,
                    f"{quoted(node.args[index])} is too large or too small by 1 here.",
                )
