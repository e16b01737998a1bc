"""Cuts a function into steps, and rewrites it so that each step's value can be seen and replaced."""

import ast
import copy
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from grader.explain.inside.functions import Function, Slot, children, expressions_under, field_of

# Two functions that the rewritten code calls. They take a step's number.
WATCH = "__watch__"  # with the step's value, which it returns unless another is lent in its place
SKIP = "__skip__"  # whether the step must not run, since it would raise before it could be lent a value

# A variable, or an entry of one that is named in the source: ("grads", "W1"), ("self", "mean").
Variable = tuple[str, ...]

_LOOPS = (ast.For, ast.While)
_COMPUTING = (ast.BinOp, ast.UnaryOp, ast.Compare, ast.Call, ast.Slice, ast.IfExp, ast.comprehension)
_LOOKING_UP = ("len", "range", "arange", "copy", "shape", "array", "asarray")


@dataclass(eq=False)
class Step:
    """A statement, an entry of a tuple or dict that a statement builds, or a variable after a loop."""

    function: Function
    line: int
    name: str = ""  # what a message calls its value
    value: Slot | None = None
    indices: list[Slot] = field(default_factory=list)  # of the entries that it assigns to
    statement: Slot | None = None
    writes: set[Variable] = field(default_factory=set)
    in_place: bool = False  # it changes what it writes, and does not replace it
    within: tuple["Step", ...] = ()  # the loops and tests around it, the outermost first
    is_loop: bool = False
    ends_loop: bool = False

    @property
    def roots(self) -> list[Slot]:
        return [*([self.value] if self.value else []), *self.indices]

    @cached_property
    def expressions(self) -> list[Slot]:
        return [slot for root in self.roots for slot in expressions_under(root)]

    @cached_property
    def reads(self) -> set[Variable]:
        found = {variable for root in self.roots for variable in _variables_in(root.node)}
        return found | self.writes if self.in_place else found

    @cached_property
    def calls(self) -> set[str]:
        return {called_name(slot.node) for slot in self.expressions if isinstance(slot.node, ast.Call)}

    @cached_property
    def computes(self) -> bool:
        """Whether it does more than give a new name to something that exists."""
        return self.in_place or any(_computes(root.node) for root in self.roots)

    @property
    def makes_room(self) -> bool:
        """Whether it makes a blank array, for other steps to fill."""
        return bool(self.value and called_name(self.value.node).removesuffix("_like") in ("zeros", "empty"))

    @property
    def fixes_a_fraction(self) -> bool:
        """Whether its value is written out, as in `eps = 1e-5`."""
        value = self.value.node.value if self.value and isinstance(self.value.node, ast.Constant) else None
        return isinstance(value, float) and not value.is_integer()

    @property
    def place(self) -> tuple[str, int]:
        return self.function.file, self.line

    @property
    def loop(self) -> "Step | None":
        return next((outer for outer in self.within if outer.is_loop), None)

    def forget_tree(self) -> None:
        """Drop what has been read off the step's tree, which an edit has changed."""
        for name in ("expressions", "reads", "calls", "computes"):
            vars(self).pop(name, None)


def _computes(node: ast.AST) -> bool:
    if called_name(node) == "get":  # its default is rarely used
        return False
    if isinstance(node, _COMPUTING) and called_name(node) not in _LOOKING_UP:
        return True
    return any(map(_computes, ast.iter_child_nodes(node)))


def called_name(node: ast.AST) -> str:
    """The last word of what a call calls: "sum" for `np.sum(x)` and for `x.sum()`."""
    function = getattr(node, "func", None)
    return str(getattr(function, "attr", getattr(function, "id", "")))


def overlap(first: Variable, second: Variable) -> bool:
    return all(a == b for a, b in zip(first, second, strict=False))


class Cutter:
    """Rewrites a function's tree. Its steps are added to `steps`, where a step's index is its number."""

    def __init__(self, function: Function, steps: list[Step]) -> None:
        self._function, self._steps = function, steps
        self._changed_in_loop: dict[str, ast.expr] = {}
        self._rewrite(function.tree.body, ())
        ast.fix_missing_locations(function.tree)

    def _rewrite(self, block: list[ast.stmt], within: tuple[Step, ...]) -> None:
        statements, block[:] = list(block), []
        for statement in statements:
            block.append(statement)
            block += self._cut(Slot(block, len(block) - 1), within)

    def _cut(self, slot: Slot, within: tuple[Step, ...]) -> list[ast.stmt]:
        """Add the statement's steps. Returns the statements that watch what it has changed."""
        node = slot.node
        if isinstance(node, (*_LOOPS, ast.If)):
            return self._cut_branching(slot, within)
        if isinstance(node, ast.With | ast.Try):
            for name in ("body", "orelse", "finalbody"):
                self._rewrite(getattr(node, name, []), within)
        elif isinstance(node, ast.Assign | ast.AugAssign | ast.AnnAssign) and node.value:
            return self._cut_assignment(slot, within)
        elif isinstance(node, ast.Return) and node.value:
            self._cut_value(slot, field_of(node, "value"), None, within)
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            self._cut_call(slot, within)
        elif isinstance(node, ast.Break | ast.Continue):
            self._add(node, statement=slot, within=within)
        return []

    def _cut_call(self, slot: Slot, within: tuple[Step, ...]) -> None:
        """`results.append(x)` changes what it is called on, and `np.add.at(dx, …)` its first argument."""
        call = slot.node.value
        owner = getattr(call.func, "value", None)
        writes = {variable for item in (owner, *call.args[:1]) if item and (variable := _variable(item))}
        if called_name(call) in ("append", "insert") and call.args and owner and _variable(owner):
            self._cut_value(slot, Slot(call.args, len(call.args) - 1), owner, within)
            self._steps[-1].name = f"The new entry of {quoted(owner)}"
        else:
            self._add(call, value=field_of(slot.node, "value"), statement=slot, writes=writes, within=within)
            self._steps[-1].in_place = True

    def _cut_branching(self, slot: Slot, within: tuple[Step, ...]) -> list[ast.stmt]:
        node = slot.node
        is_for = isinstance(node, ast.For)
        head = self._add(
            node, value=field_of(node, "iter" if is_for else "test"), statement=slot, within=within
        )
        head.writes, head.is_loop = _variables_in(node.target) if is_for else set(), isinstance(node, _LOOPS)
        for block in (node.body, node.orelse):
            self._rewrite(block, (*within, head))
        if not head.is_loop or head.loop:
            return []
        changed, self._changed_in_loop = self._changed_in_loop, {}
        watching = []
        for target in changed.values():
            step = self._add(node, name=quoted(target), writes=_variables_in(target), within=within)
            step.in_place = step.ends_loop = True
            watching.append(self._watching(target, node))
        return watching

    def _cut_assignment(self, slot: Slot, within: tuple[Step, ...]) -> list[ast.stmt]:
        node = slot.node
        target = node.targets[0] if isinstance(node, ast.Assign) else node.target
        whole, indices = target, []
        while isinstance(whole, ast.Subscript) and not _is_named_entry(whole):
            indices.append(field_of(whole, "slice"))
            whole = whole.value
        in_place = bool(indices) or isinstance(node, ast.AugAssign)
        if in_place and any(outer.is_loop for outer in within) and _variable(whole):
            self._changed_in_loop[ast.unparse(whole)] = whole
        if not in_place:
            self._cut_value(slot, field_of(node, "value"), target, within)
            return []
        step = self._add(
            node, name=quoted(whole), value=field_of(node, "value"), statement=slot, within=within
        )
        step.indices, step.writes, step.in_place = indices, _variables_in(whole), True
        return [self._watching(whole, node)] if _variable(whole) else []

    def _cut_value(self, statement: Slot, slot: Slot, target: Any, within: tuple[Step, ...]) -> None:
        if entries := list(_entries(slot.node, target)):
            for entry, entry_target in entries:
                self._cut_value(statement, entry, entry_target, within)
            return
        name = quoted(target) if target else f"The result of `{self._function.name}`"
        step = self._add(slot.node, name=name, statement=statement, within=within)
        step.writes = _variables_in(target) if target else set()
        number = len(self._steps) - 1
        is_skipped = ast.Call(ast.Name(SKIP, ast.Load()), [ast.Constant(number)], [])
        choice = ast.IfExp(is_skipped, ast.Constant(None), slot.node)
        slot.put(ast.copy_location(watched(number, choice), choice.orelse))
        step.value = field_of(choice, "orelse")

    def _add(self, node: Any, **details: Any) -> Step:
        self._steps.append(Step(self._function, node.lineno, **details))
        return self._steps[-1]

    def _watching(self, target: ast.expr, after: ast.stmt) -> ast.stmt:
        """A statement that shows the last step's variable to the watch, if the variable exists by then."""
        text, number = ast.unparse(target), len(self._steps) - 1
        showing = f"{text} = {WATCH}({number}, {text})"
        if isinstance(target, ast.Name) and target.id not in self._function.running.co_varnames:
            showing = f"{WATCH}({number}, {text})"  # an assignment would make the name a local one
        statement = ast.parse(f"try: {showing}\nexcept (NameError, LookupError): pass").body[0]
        for node in ast.walk(statement):
            ast.copy_location(node, after)
        return statement


def watched(number: int, node: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(WATCH, ast.Load()), [ast.Constant(number), node], [])


def quoted(node: ast.AST) -> str:
    text = ast.unparse(node)
    return f"`{text}`" if len(text) <= 60 else f"`{text[:40]}…`"


def _entries(value: ast.expr, target: Any) -> Iterator[tuple[Slot, Any]]:
    """The entries of a tuple, list or dict that is written out, each with what it is assigned to."""
    if isinstance(value, ast.Dict) and all(value.keys):
        for index, key in enumerate(value.keys):
            holder = target or ast.Name("result", ast.Load())
            yield Slot(value.values, index), ast.Subscript(holder, copy.copy(key), ast.Load())  # type: ignore
    elif isinstance(value, ast.Tuple | ast.List) and not any(isinstance(x, ast.Starred) for x in value.elts):
        targets = getattr(target, "elts", [])
        for index in range(len(value.elts)):
            yield Slot(value.elts, index), targets[index] if len(targets) == len(value.elts) else target


def _is_named_entry(node: ast.Subscript) -> bool:
    return isinstance(node.slice, ast.Constant) and isinstance(node.slice.value, str)


def _variable(node: Any) -> Variable | None:
    if isinstance(node, ast.Name):
        return (node.id,)
    if isinstance(node, ast.Subscript) and _is_named_entry(node) and (whole := _variable(node.value)):
        return (*whole, ast.literal_eval(node.slice))
    if isinstance(node, ast.Attribute) and _variable(node.value) == ("self",):
        return ("self", node.attr)
    return None


def _variables_in(node: ast.AST) -> set[Variable]:
    if variable := _variable(node):
        return {variable}
    return {variable for child in children(node) for variable in _variables_in(child.node)}
