"""Reads the file that holds a notebook's code cells."""

import ast
import os
import re
from dataclasses import dataclass

from grader.sandbox.inside import CELL_MARK, repair

# Magics that run the Python after them as it stands.
_WRAPS_CELL = re.compile(r"%%(time|capture)\b")
_WRAPS_LINE = re.compile(r"^(\s*)%time\s+")
_MAGIC_LINE = re.compile(r"^(\s*)(%[a-z]|!(?!=)).*")


@dataclass(frozen=True)
class Cell:
    number: int
    start: int  # how many lines of the file come before it
    lines: list[str]


def read(path: str) -> list[Cell]:
    """Return the cells without their first blank lines, which IPython drops too."""
    lines = repair.read_lines(path)
    marks = [index for index, line in enumerate(lines) if line.startswith(CELL_MARK)]
    found = []
    for mark, end in zip(marks, [*marks[1:], len(lines)], strict=False):
        start = next((index for index in range(mark + 1, end) if lines[index].strip()), end)
        found.append(Cell(int(lines[mark][len(CELL_MARK) :]), start, lines[start:end]))
    return found


def parse(lines: list[str], start: int, path: str, errors: list[SyntaxError]) -> ast.Module:
    """Parse one cell by itself, so that no syntax error reaches the next. Its line numbers are kept."""
    return _with_our_data(repair.parse([""] * start + lines, path, errors))


def plain_statements(path: str, errors: list[SyntaxError]) -> list[ast.stmt]:
    """The top-level statements of all cells, as far as they are Python without IPython's help."""
    return [
        statement
        for cell in read(path)
        for statement in parse(_without_magics(cell.lines), cell.start, path, errors).body
    ]


def _without_magics(lines: list[str]) -> list[str]:
    headers = next((index for index, line in enumerate(lines) if not line.startswith("%%")), len(lines))
    if not all(map(_WRAPS_CELL.match, lines[:headers])):
        return []
    body = (_MAGIC_LINE.sub(r"\1pass", _WRAPS_LINE.sub(r"\1", line)) for line in lines[headers:])
    return [""] * headers + list(body)


def _with_our_data(tree: ast.Module) -> ast.Module:
    """Point each path on the student's machine to our data file of that name, if there is one."""
    folder = os.environ["DATASET"]
    ours = os.listdir(folder) if os.path.isdir(folder) else []
    for node in ast.walk(tree) if ours else ():
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            # Not "/name" alone, which is the end of a path that is being put together.
            match = re.fullmatch(r".*[^/\\][/\\]([^/\\]+)([/\\]?)", node.value[-300:])
            if match and match[1] in ours:
                node.value = f"{folder}/{match[1]}{'/' * len(match[2])}"
    return tree
