"""What a proposal of an edit can draw on, and the pieces that it is built from."""

import ast
import contextlib
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from grader.explain.inside.edits import Change, Edit
from grader.explain.inside.functions import Slot
from grader.explain.inside.parts import as_numbers
from grader.explain.inside.steps import Step, quoted
from grader.explain.inside.tensors import is_graph_tensor


@dataclass(frozen=True)
class Scope:
    """What an edit of one step can draw on."""

    step: Step
    variables: dict[str, Any]  # its function's, as the last run left them
    unused: frozenset[str]  # those of them that no step has read
    ran: Sequence[Step]

    def edit(self, slot: Slot, new: Any, cause: str, likeness: Hashable = None, **details: bool) -> Edit:
        return Edit((self.change(slot, new),), cause, likeness, **details)

    def change(self, slot: Slot, new: Any) -> Change:
        old = slot.node
        if isinstance(new, ast.expr | ast.stmt):
            ast.fix_missing_locations(
                ast.copy_location(new, old)
                if isinstance(old, ast.AST) and not hasattr(new, "lineno")
                else new
            )
        return Change(self.step, slot, new, getattr(old, "lineno", None) or self.step.line)

    def swap(self, first: Slot, second: Slot) -> Edit:
        changes = (self.change(first, second.node), self.change(second, first.node))
        return Edit(changes, f"{quoted(first.node)} and {quoted(second.node)} are in the wrong order.")

    def each(self, *kinds: type) -> Iterator[tuple[Slot, Any]]:
        return ((slot, slot.node) for slot in self.step.expressions if isinstance(slot.node, kinds))

    def value_of(self, node: ast.expr) -> Any:
        """Return the node's value with the variables as the last run left them, or None."""
        with contextlib.suppress(Exception):
            return self.step.function.value_of(node)
        return None

    @property
    def statement(self) -> Any:
        return self.step.statement.node if self.step.statement else None


Proposer = Callable[[Scope], Iterator[Edit]]


def method_call(node: ast.expr, function: str, *arguments: ast.expr) -> ast.expr:
    return ast.Call(ast.Attribute(node, function, ast.Load()), list(arguments), [])


def variable(name: str) -> ast.expr:
    return ast.Name(name, ast.Load())


def kind_of(value: Any) -> Hashable:
    """Variables of one kind can stand in for one another."""
    if is_graph_tensor(value):
        return "tensor"
    if isinstance(value, list | dict):
        return type(value)
    numbers = None if isinstance(value, tuple | bool) else as_numbers(value)
    if numbers is None:
        return None
    return ("array", numbers.ndim) if numbers.ndim else "fraction" if numbers % 1 else "count"


def is_a_value(scope: Scope, node: ast.expr) -> bool:
    """As against a module, such as `np` or `tf.nn`."""
    while isinstance(node, ast.Attribute):
        node = node.value
    return not isinstance(node, ast.Name) or node.id in scope.variables
