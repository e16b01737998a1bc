"""The libraries that an assignment needs: whether they are here, and what pip calls them."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from grader import paths
from grader.assignment import Assignment
from grader.errors import MissingLibrary
from grader.sandbox.worker import Job

FOR_NOTEBOOKS = ("IPython", "nbformat")

_PIP_NAMES = {"sklearn": "scikit-learn", "skimage": "scikit-image", "cv2": "opencv-python", "PIL": "pillow"}
_EXTRAS = {"pandas": "pandas", "torch": "pytorch"}  # the project's extra that has each library
_OURS = ("tfstyle", "tensorflow", "keras")  # an engine stands behind these names
# Modules that take longer to import than a whole grading, and survive a fork. Code that matches the
# pattern will import the module.
_SLOW_IMPORTS = {
    "pandas": "pandas",
    "scipy.stats": r"scipy\.stats|from scipy import .*stats",
    "torch": "torch",
    "torchvision": "torchvision",
    "torch._dynamo": r"(?s)\A(?=.*torch).*\boptim\b",  # the first optimiser imports it
    "torch.fx.experimental.symbolic_shapes": r"(?s)\A(?=.*torch).*(\.backward\([^)]|autograd\.grad)",
}


def pip_name(library: str) -> str:
    return _PIP_NAMES.get(library, library)


def requirements(assignment: Assignment) -> list[str]:
    """Return what pip must install: what the rubric `requires`, and those of its imports not named there."""
    named = {project_of(requirement) for requirement in assignment.requires}
    implied = [pip_name(library) for library in assignment.imports if library not in _OURS]
    return [*assignment.requires, *(name for name in implied if not any(n.startswith(name) for n in named))]


def project_of(requirement: str) -> str:
    return re.split(r"[^\w.-]", requirement.strip())[0].lower()


def expect_installed(assignment: Assignment) -> None:
    expect(assignment.name, assignment.imports)


def expect(purpose: str, libraries: Iterable[str]) -> None:
    if missing := [library for library in libraries if not is_installed(library)]:
        raise missing_library(purpose, missing)


def missing_library(purpose: str, libraries: list[str]) -> MissingLibrary:
    return MissingLibrary(
        f"{purpose} needs {' and '.join(libraries)}, which this Python lacks. {_how_to_install(libraries)}"
    )


def _how_to_install(libraries: list[str]) -> str:
    """Name the project's extras where there is a clone to install them from. A self-check has none."""
    if _EXTRAS.keys() >= set(libraries) and (paths.ROOT / "pyproject.toml").is_file():
        extras = ",".join(_EXTRAS[library] for library in libraries)
        return f'In the grader\'s folder, run: python -m pip install ".[{extras}]"'
    return f"Run: python -m pip install {' '.join(map(pip_name, libraries))}"


@cache
def is_installed(library: str) -> bool:
    return library in _OURS or find_spec(library) is not None


def slow_imports(assignment: Assignment, job: Job) -> list[str]:
    """Return what to load before a worker's clock starts. A fork server loads it once for a class."""
    job = _without_unused_given_files(assignment, job)
    allowed = (name for name in _SLOW_IMPORTS if name.partition(".")[0] in assignment.allowed_imports)
    # Importing a forbidden name loads the module that has it.
    return [*(name for name in allowed if job.mentions(_SLOW_IMPORTS[name])), *assignment.forbidden]


def _without_unused_given_files(assignment: Assignment, job: Job) -> Job:
    """Leave out each given file that no code names, such as another template's: it imports nothing."""
    unused = [name for name in assignment.given if not job.mentions(rf"\b{re.escape(Path(name).stem)}\b")]
    return replace(job, files={name: text for name, text in job.files.items() if name not in unused})
