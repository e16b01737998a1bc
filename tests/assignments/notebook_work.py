"""Notebooks for the tests of the two assignments that are handed in as notebooks."""

import ast
import json
from types import SimpleNamespace

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from grader.paths import REFERENCE
from tests.support import edited, grade


def notebook(*sources):
    """A source that begins with § is a text cell."""
    cells = [new_markdown_cell(s[1:]) if s.startswith("§") else new_code_cell(s) for s in sources]
    for number, cell in enumerate(cells):
        cell.id = str(number)
    return json.dumps(new_notebook(cells=cells))


def as_cells(text, *edits):
    """Two blank lines end a cell."""
    return edited(text, *edits).split("\n\n\n")


def graded(grader, name, text, edits=(), rubric=None, **options):
    return grade(grader, rubric or name, {f"{name}.ipynb": notebook(*as_cells(text, *edits))}, **options)


def _defines(statement):
    if isinstance(statement, ast.Assign):
        return all(isinstance(target, ast.Name) and target.id.isupper() for target in statement.targets)
    return isinstance(statement, ast.Import | ast.ImportFrom | ast.FunctionDef)


def definitions(name):
    """Runs only those cells of a reference notebook that hold nothing but definitions."""
    names = {}
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(REFERENCE / name)
        for cell in nbformat.read(REFERENCE / name / f"{name}.ipynb", as_version=4).cells:
            if cell.cell_type == "code" and all(map(_defines, ast.parse(cell.source).body)):
                exec(cell.source, names)
    return SimpleNamespace(**names)
