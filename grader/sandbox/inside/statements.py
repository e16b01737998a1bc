"""What can be told about a top-level statement without running it."""

import ast
from collections.abc import Iterator

DEFINITIONS = (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)

_ACTIONS = ("fit", "main", "print", "savefig", "show", "train")
_MUTATORS = ("add", "append", "extend", "insert", "setdefault", "update")
_OWN_SCOPE = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda, ast.comprehension)


def only_defines(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Try):
        return all(map(only_defines, statement.body))
    if isinstance(statement, ast.Assign | ast.AnnAssign | ast.Expr):
        return not any(isinstance(node, ast.Call | ast.comprehension) for node in ast.walk(statement))
    return isinstance(statement, DEFINITIONS)


def is_action(statement: ast.stmt) -> bool:
    """Whether it trains, plots or prints, and does not just set up a seed or a table of constants."""
    called = (node.func for node in _in_its_scope(statement) if isinstance(node, ast.Call))
    return any(getattr(function, "attr", getattr(function, "id", "")) in _ACTIONS for function in called)


def is_main_guard(statement: ast.stmt) -> bool:
    if not isinstance(statement, ast.If) or statement.orelse:
        return False
    return ast.unparse(statement.test) == "__name__ == '__main__'"


def bound(statement: ast.stmt) -> set[str]:
    """The names that it may give a value."""
    names = set()
    for node in _in_its_scope(statement):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            names.add(node.name)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
    return names


def changed(statement: ast.stmt) -> set[str]:
    """The names whose objects it fills in: `table[key] = …`, `Net.loss = …`, `sizes.append(…)`."""
    names = set()
    for node in _in_its_scope(statement):
        stores = isinstance(node, ast.Attribute | ast.Subscript) and isinstance(node.ctx, ast.Store)
        if stores or (isinstance(node, ast.Attribute) and node.attr in _MUTATORS):
            while isinstance(node, ast.Attribute | ast.Subscript):
                node = node.value
            names.add(getattr(node, "id", ""))
    return names


def _in_its_scope(node: ast.AST) -> Iterator[ast.AST]:
    waiting = [node]
    while waiting:
        yield (node := waiting.pop())
        if not isinstance(node, _OWN_SCOPE):
            waiting.extend(ast.iter_child_nodes(node))
