"""pyproject.toml declares what the grader imports, and a missing extra is named."""

import re
import sys

import pytest

from grader import libraries, paths
from grader.toml import read_toml

PROJECT = read_toml(paths.ROOT / "pyproject.toml")["project"]
IMPORT = re.compile(r"^ *(?:import (\w+)[\w.]*(?: as \w+)?$|from (\w+)[\w.]* import )", re.MULTILINE)
PIP_NAMES = {
    "bs4": "beautifulsoup4",
    "dateutil": "python-dateutil",
    "distributed": "dask",
    "markdown_it": "markdown-it-py",
    "tomli_w": "tomli-w",
    "yaml": "pyyaml",
}


def test_every_library_that_the_grader_imports_is_declared():
    files = (file for package in ("grader", "tfstyle") for file in (paths.ROOT / package).rglob("*.py"))
    imported = {"".join(names) for file in files for names in IMPORT.findall(file.read_text("utf-8"))}
    imported -= {*sys.stdlib_module_names, "tomllib", "grader", "tfstyle"}
    extras = (requirement for extra in PROJECT["optional-dependencies"].values() for requirement in extra)
    declared = set(map(libraries.project_of, (*PROJECT["dependencies"], *extras)))
    assert {PIP_NAMES.get(name, libraries.pip_name(name)).lower() for name in imported} - declared == set()


@pytest.mark.parametrize("library", ["pandas", "torch"])
def test_a_missing_library_names_the_extra_that_has_it(library):
    extra = re.search(r'pip install "\.\[(\w+)\]"', str(libraries.missing_library("hw", [library])))[1]
    assert library in map(libraries.project_of, PROJECT["optional-dependencies"][extra])


def test_without_a_clone_the_library_itself_is_named(monkeypatch, tmp_path):
    monkeypatch.setattr(paths, "ROOT", tmp_path)
    assert str(libraries.missing_library("hw", ["torch"])).endswith("pip install torch")
