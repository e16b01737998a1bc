"""The project's assignments: a folder here with a `rubric.py` is one."""

import importlib
import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from grader import paths
from grader.errors import InputError
from grader.rubric import Rubric
from grader.submission.arrange import plain_name

# Any project may have these.
_COMMON_NAMES = {"__init__.py", "main.py", "test.py", "readme.md"}


def names() -> list[str]:
    return sorted(path.parent.name for path in Path(__file__).parent.glob("*/rubric.py"))


def load_rubric(name: str) -> Rubric:
    if name not in names():
        raise InputError(f"There is no assignment called {name!r}. Choose from: {', '.join(names())}.")
    rubric: Rubric = importlib.import_module(f"{__name__}.{name}.rubric").rubric
    return rubric


def recognise(files: Iterable[str], others: Iterable[Rubric] = ()) -> str:
    """The assignment that shares most code files with these. None of the project's rubrics is loaded."""
    handed_in = set(map(plain_name, files))
    expected = {name: _code_files(paths.TEMPLATES / name) for name in names()}
    expected |= {rubric.name: set(map(plain_name, rubric.files)) - _COMMON_NAMES for rubric in others}
    uses = Counter(file for own in expected.values() for file in own)
    matches = {name: sum(uses[file] == 1 for file in own & handed_in) for name, own in expected.items()}
    best = [name for name, count in matches.items() if count == max(matches.values()) > 0]
    if len(best) != 1:
        problem = (
            f"These files fit {' and '.join(best)} alike" if best else "These files are no known assignment"
        )
        raise InputError(f"{problem}. Name one with --assignment: {', '.join(expected)}.")
    return best[0]


def _code_files(folder: Path) -> set[str]:
    files = {file for _, _, found in os.walk(folder) for file in found if file.endswith((".py", ".ipynb"))}
    return files - _COMMON_NAMES
