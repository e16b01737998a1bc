"""A function of the submission, as a syntax tree that can be changed and put back to work."""

import ast
import builtins
import contextlib
import copy
import dis
import gc
import inspect
from collections.abc import Iterator, Sequence
from types import CodeType, FunctionType
from typing import Any, NamedTuple

from grader.sandbox.inside import repair


class Slot(NamedTuple):
    """Where a node hangs in its tree: in a list, or in the fields of its parent."""

    holder: Any
    key: Any

    @property
    def node(self) -> Any:
        return self.holder[self.key]

    def put(self, node: Any) -> None:
        self.holder[self.key] = node


def field_of(node: ast.AST, name: str) -> Slot:
    return Slot(vars(node), name)


def children(node: ast.AST) -> Iterator[Slot]:
    for name, value in ast.iter_fields(node):
        if isinstance(value, list):
            yield from (Slot(value, index) for index, item in enumerate(value) if isinstance(item, ast.AST))
        elif isinstance(value, ast.AST):
            yield field_of(node, name)


def expressions_under(slot: Slot) -> Iterator[Slot]:
    """The expressions in this slot and below it, each before those that it holds."""
    node = slot.node
    if isinstance(node, ast.expr):
        yield slot
    for child in children(node):
        yield from expressions_under(child)


class Function:
    def __init__(self, code: CodeType) -> None:
        """Raises SyntaxError unless the code is that of a plain function or method, whose source parses."""
        self.name, self.file, self._original = code.co_name, code.co_filename, code
        owners = (item for item in gc.get_referrers(code) if isinstance(item, FunctionType))
        self._owners = [owner for owner in owners if owner.__code__ is code]
        if not self._owners or code.co_name.startswith("<"):
            raise SyntaxError("this is not the code of a function")
        lines = [f"{line}\n" for line in repair.read_lines(self.file)[code.co_firstlineno - 1 :]]
        self.source = "".join(inspect.getblock(lines))
        self.tree = self.parsed(self.source)
        self.lines = range(code.co_firstlineno, code.co_firstlineno + self.source.count("\n"))
        self.variables: dict[str, Any] = {}  # as its last run left them

    def parsed(self, source: str) -> ast.FunctionDef:
        is_indented = source[:1].isspace()
        header = ["if True:"] if is_indented else []
        blank_lines = [""] * (self._original.co_firstlineno - 1 - len(header))  # to keep the lines' numbers
        statement: Any = ast.parse(repair.as_bytes([*blank_lines, *header, source])).body[0]
        tree = statement.body[0] if is_indented else statement
        if not isinstance(tree, ast.FunctionDef):
            raise SyntaxError("this is not the source of a function")
        return tree

    def compiled(self, tree: ast.FunctionDef | None = None) -> CodeType:
        """Compile the tree inside another function, which supplies the original's free variables."""
        tree = tree or self.tree
        tree.name, tree.decorator_list = "edited", []
        module: Any = ast.parse(f"def outer({', '.join(self._original.co_freevars)}): pass")
        module.body[0].body = [inner := copy.copy(tree)]
        if free := list(self._original.co_freevars):  # also those that an edit has left unused
            inner.body = [ast.copy_location(ast.Nonlocal(free), tree), *tree.body]
        outer = _code_named("outer", compile(module, self.file, "exec", dont_inherit=True))
        return _code_named("edited", outer).replace(co_name=self.name)

    def use(self, code: CodeType | None = None) -> None:
        """From now on, every call runs this code. Without one, the original runs again."""
        for owner in self._owners:
            owner.__code__ = code or self._original

    @property
    def globals(self) -> dict[str, Any]:
        return self._owners[0].__globals__

    @property
    def parameters(self) -> tuple[str, ...]:
        return self._original.co_varnames[: self._original.co_argcount + self._original.co_kwonlyargcount]

    def defines(self, name: str) -> bool:
        """Whether the name meant anything in its last run."""
        code = self._original
        try:
            self.value_of(ast.Name(name, ast.Load()))
        except NameError:
            # A name that the function itself does not have belongs to a comprehension in it.
            return name not in (*code.co_varnames, *code.co_cellvars, *code.co_names)
        return True

    def undefined_names(self) -> list[ast.Name]:
        """Return each use of a name that neither the function nor its module defines."""
        looked_up = {
            each.argval for each in dis.get_instructions(self.running) if each.opname == "LOAD_GLOBAL"
        }
        undefined = looked_up - self.globals.keys() - vars(builtins).keys()
        return [node for node in ast.walk(self.tree) if isinstance(node, ast.Name) and node.id in undefined]

    def value_of(self, expression: ast.expr) -> Any:
        """Evaluate the expression with the variables of its last run."""
        return eval(ast.unparse(expression), self.globals | self.variables)

    @property
    def running(self) -> CodeType:
        return self._owners[0].__code__


@contextlib.contextmanager
def running_instead(codes: Sequence[tuple[Function, CodeType]]) -> Iterator[None]:
    before = [(function, function.running) for function, _ in codes]
    try:
        for function, code in codes:
            function.use(code)
        yield
    finally:
        for function, code in before:
            function.use(code)


def _code_named(name: str, outer: CodeType) -> CodeType:
    return next(item for item in outer.co_consts if isinstance(item, CodeType) and item.co_name == name)
