"""Edits for a statement that assigns wrongly, or stands in the wrong place."""

import ast
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from grader.explain.inside.edits import Edit
from grader.explain.inside.functions import Slot
from grader.explain.inside.scope import Scope, kind_of, method_call, variable
from grader.explain.inside.steps import Step, called_name, quoted


def assignments(scope: Scope) -> Iterator[Edit]:
    step, node = scope.step, scope.statement
    if not step.statement:
        return
    if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name | ast.Subscript):
        for operator in (ast.Add(), ast.Sub()):
            cause = f"`=` overwrites the old value of {step.name}, but that value is still needed."
            yield scope.edit(
                step.statement, ast.AugAssign(node.targets[0], operator, node.value), cause, step.name
            )
    if isinstance(node, ast.AugAssign):
        cause = f"The new value of {step.name} includes the old value. It should replace the old value."
        yield scope.edit(step.statement, ast.Assign([node.target], node.value), cause)
        if isinstance(node.target, ast.Name):
            cause = (
                f"This changes {step.name} in place. Another variable is the same array, so it changes too."
            )
            new = ast.BinOp(variable(node.target.id), node.op, node.value)
            yield scope.edit(step.statement, ast.Assign([node.target], new), cause)
    if step.value and isinstance(value := step.value.node, ast.Name) and step.writes:
        cause = f"{step.name} is another name for {quoted(value)}, not a copy: a change to one changes both."
        yield scope.edit(step.value, method_call(value, "copy"), cause)
    if not isinstance(node, ast.For | ast.While | ast.Return):
        yield scope.edit(step.statement, ast.Pass(), "This statement should not be here.")


def overwrites(scope: Scope) -> Iterator[Edit]:
    """The likeliest of `assignments`: a loop stores entries, but should add to them."""
    if scope.step.loop and scope.step.indices and isinstance(scope.statement, ast.Assign):
        yield from islice(assignments(scope), 1)


def lost_results(scope: Scope) -> Iterator[Edit]:
    """A call returns a new value, and was taken to change the old one."""
    if not (scope.step.statement and isinstance(node := scope.statement, ast.Expr)):
        return
    for _, name in scope.each(ast.Name):
        if kind_of(scope.variables.get(name.id)):
            cause = f"The result of `{called_name(node.value)}` is not kept, and `{name.id}` stays as it was."
            yield scope.edit(
                scope.step.statement, ast.Assign([ast.Name(name.id, ast.Store())], node.value), cause
            )


def extra_results(scope: Scope) -> Iterator[Edit]:
    """A function returns one value more than it should. Each returned value is a step of its own."""
    step, node = scope.step, scope.statement
    if step.statement and step.value and isinstance(node, ast.Return) and isinstance(node.value, ast.Tuple):
        others = [entry for entry in node.value.elts if step.value.node not in ast.walk(entry)]
        new = ast.Tuple(others, ast.Load()) if len(others) != 1 else others[0]
        yield scope.edit(
            step.statement, ast.Return(new), f"{quoted(step.value.node)} should not be returned."
        )


def indentation(scope: Scope) -> Iterator[Edit]:
    """A statement moves out of the block that it is in, or into the one that ends just before it."""
    step, node = scope.step, scope.statement
    if not step.statement:
        return

    def together(*statements: ast.stmt) -> ast.stmt:
        return ast.If(ast.Constant(True), list(statements), [])

    def moving(slot: Slot, new: ast.stmt, cause: str) -> Edit:
        assert step.statement
        return Edit(
            (scope.change(step.statement, ast.Pass()), replace(scope.change(slot, new), line=step.line)),
            cause,
        )

    if step.within and (outer := step.within[-1]).statement:
        cause = f"This statement is inside {_block(outer)}, but should be outside it."
        yield moving(outer.statement, together(outer.statement.node, node), cause)
        yield moving(outer.statement, together(node, outer.statement.node), cause)
    for other in scope.ran:
        block = other.statement.node if other.statement and other.within == step.within else None
        if (
            isinstance(block, ast.For | ast.While | ast.If)
            and other.function is step.function
            and other is not step
        ):
            cause = f"This statement is outside {_block(other)}, but should be inside it."
            if other.line < step.line:
                yield moving(Slot(block.body, -1), together(block.body[-1], node), cause)
            else:
                yield moving(Slot(block.body, 0), together(node, block.body[0]), cause)


def _block(head: Step) -> str:
    return f"the {'loop' if head.is_loop else '`if`'} with {quoted(head.roots[0].node)}"
