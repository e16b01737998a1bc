"""Makes mutants: the reference with one small mechanical change inside a solution region."""

import ast
import contextlib
import copy
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from grader.sandbox.inside import CELL_MARK

_OPERATORS: dict[type, list[type]] = {
    ast.Add: [ast.Sub],
    ast.Sub: [ast.Add],
    ast.Mult: [ast.Div],
    ast.Div: [ast.Mult],
    ast.FloorDiv: [ast.Mult],
    ast.Mod: [ast.FloorDiv],
    ast.Pow: [ast.Mult],
    ast.Gt: [ast.Lt],
    ast.GtE: [ast.Lt],
    ast.Lt: [ast.Gt],
    ast.LtE: [ast.Gt],
    ast.Eq: [ast.NotEq],
    ast.NotEq: [ast.Eq],
}
_PAIRS = [
    ("sum", "mean"), ("max", "min"), ("maximum", "minimum"), ("argmax", "argmin"), ("zeros", "ones"),
    ("zeros_like", "ones_like"), ("exp", "log"), ("std", "var"), ("relu", "tanh"), ("square", "abs"),
    ("reduce_sum", "reduce_mean"), ("SAME", "VALID"),
]  # fmt: skip
_OPPOSITE = {**dict(_PAIRS), **{second: first for first, second in _PAIRS}}
# What these are given is for people to read.
_FOR_PEOPLE = ("print", "ValueError")


@dataclass(frozen=True)
class Mutant:
    function: str
    line: str  # as changed; with `function`, it names the mutant
    source: str  # the whole module

    def __str__(self) -> str:
        return f"{self.function}: {self.line}"


def solution_functions(source: str) -> Iterator[ast.FunctionDef]:
    """The functions and methods that have a solution region in them, or lie in one."""
    marked = _solution_lines(source)
    for top in _top_level(source):
        for node in top.body if isinstance(top, ast.ClassDef) else [top]:
            if isinstance(node, ast.FunctionDef) and any(s.lineno in marked for s in _statements(node)):
                yield node


def _top_level(source: str) -> Iterator[ast.stmt]:
    """Yield the top-level statements. A notebook's magics, and cells that are not Python, are skipped."""
    lines_above = 0
    for cell in re.split(f"(?m)^(?={CELL_MARK})", source):
        for text in cell, re.sub(r"(?m)^([ \t]*)[%!].*", r"\1pass", cell):
            with contextlib.suppress(SyntaxError):
                yield from ast.parse("\n" * lines_above + text).body
                break
        lines_above += cell.count("\n")


def disabled(source: str, function: ast.FunctionDef) -> str:
    """Return the source in which the function raises. If no check notices, none calls the function."""
    body = function.body
    return _replaced(
        source, body[0].lineno, body[-1].end_lineno or 0, body[0].col_offset, "raise RuntimeError"
    )


def mutants(source: str, function: ast.FunctionDef) -> Iterator[Mutant]:
    marked, seen = _solution_lines(source), set()
    names = _local_names(function)
    for statement in _statements(function):
        if statement.lineno not in marked or _is_for_people(statement):
            continue
        for label, changed in _changes(statement, names):
            if label not in seen:
                seen.add(label)
                span = (statement.lineno, statement.end_lineno or 0, statement.col_offset)
                yield Mutant(function.name, label, _replaced(source, *span, changed))


def _changes(statement: ast.stmt, names: list[str]) -> Iterator[tuple[str, str]]:
    header = ast.unparse(statement).partition("\n")[0]
    if isinstance(statement, ast.AugAssign | ast.Expr):
        yield f"without `{header}`", "pass"
    for path in _paths(statement):
        for replacement in _alternatives(_follow(statement, path), names):
            changed = copy.deepcopy(statement) if path else replacement
            if path:
                parent, last = _follow(changed, path[:-1]), path[-1]
                if isinstance(last, int):
                    parent[last] = replacement
                else:
                    setattr(parent, last, replacement)
            text = ast.unparse(changed)
            if (line := text.partition("\n")[0]) != header:
                yield line, text


def _alternatives(node: ast.AST, names: list[str]) -> Iterator[ast.AST]:
    if type(node) in _OPERATORS:
        yield from (other() for other in _OPERATORS[type(node)])
    elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub | ast.Mult | ast.Div):
        yield from (node.left, node.right)  # a dropped term or factor
    elif isinstance(node, ast.UnaryOp) and not isinstance(node.operand, ast.Constant):
        yield node.operand
    elif isinstance(node, ast.Constant):
        yield from map(ast.Constant, _other_values(node.value))
    elif isinstance(node, ast.Attribute) and node.attr == "T":
        yield node.value
    elif isinstance(node, ast.Attribute) and node.attr in _OPPOSITE:
        yield ast.Attribute(node.value, _OPPOSITE[node.attr], node.ctx)
    elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load) and node.id in names[1:]:
        yield ast.Name(names[names.index(node.id) - 1], node.ctx)  # the name made just before it


def _other_values(value: object) -> list[bool | int | float | str]:
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int):
        return [value + 1] if value != 1 else [0, 2]
    if isinstance(value, float):
        return [value * 2 or 1.0]
    return [_OPPOSITE[value]] if isinstance(value, str) and value in _OPPOSITE else []


def _paths(node: object, path: tuple[str | int, ...] = ()) -> Iterator[tuple[str | int, ...]]:
    """The way to each part of a statement's first line: statements within it have their own turn."""
    if isinstance(node, list):
        for index, item in enumerate(node):
            yield from _paths(item, (*path, index))
    elif isinstance(node, ast.AST) and not (path and isinstance(node, ast.stmt | ast.JoinedStr)):
        yield path
        for field, child in ast.iter_fields(node):
            if field not in ("annotation", "returns"):
                yield from _paths(child, (*path, field))


def _follow(node: Any, path: tuple[str | int, ...]) -> Any:
    for step in path:
        node = node[step] if isinstance(step, int) else getattr(node, step)
    return node


def _statements(function: ast.FunctionDef) -> list[ast.stmt]:
    inner = (node for node in ast.walk(function) if isinstance(node, ast.stmt) and node is not function)
    return sorted(inner, key=lambda statement: statement.lineno)


def _local_names(function: ast.FunctionDef) -> list[str]:
    stored = [n for n in ast.walk(function) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
    in_order = sorted(stored, key=lambda name: (name.lineno, name.col_offset))
    parameters = [parameter.arg for parameter in function.args.args if parameter.arg != "self"]
    return list(dict.fromkeys([*parameters, *(name.id for name in in_order)]))


def _is_for_people(statement: ast.stmt) -> bool:
    value = getattr(statement, "value", None) or getattr(statement, "exc", None)
    is_docstring = isinstance(statement, ast.Expr) and isinstance(value, ast.Constant)
    return is_docstring or (isinstance(value, ast.Call) and ast.unparse(value.func) in _FOR_PEOPLE)


def _solution_lines(source: str) -> set[int]:
    marked, inside = set(), False
    for number, line in enumerate(source.split("\n"), 1):
        inside = "# BEGIN SOLUTION" in line or (inside and "# END SOLUTION" not in line)
        if inside:
            marked.add(number)
    return marked


def _replaced(source: str, first: int, last: int, indent: int, text: str) -> str:
    lines = source.split("\n")
    if lines[first - 1].lstrip().startswith("elif"):
        text = f"el{text}"
    lines[first - 1 : last] = [" " * indent + line for line in text.split("\n")]
    return "\n".join(lines)
