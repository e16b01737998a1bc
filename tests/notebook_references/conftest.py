import ast
from types import SimpleNamespace

import nbformat
import pytest

from grader.paths import REFERENCE


def defines(statement):
    if isinstance(statement, ast.Assign):
        return all(isinstance(target, ast.Name) and target.id.isupper() for target in statement.targets)
    return isinstance(statement, ast.Import | ast.ImportFrom | ast.FunctionDef)


@pytest.fixture(scope="session")
def definitions():
    """Runs only those cells of a reference notebook that hold nothing but definitions."""

    def load(name):
        names = {}
        with pytest.MonkeyPatch.context() as patch:
            patch.syspath_prepend(REFERENCE / name)
            for cell in nbformat.read(REFERENCE / name / f"{name}.ipynb", as_version=4).cells:
                if cell.cell_type == "code" and all(map(defines, ast.parse(cell.source).body)):
                    exec(cell.source, names)
        return SimpleNamespace(**names)

    return load
