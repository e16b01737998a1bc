"""The project's assignments: a folder here with a `rubric.py` is one."""

import importlib
import os
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from grader import paths
from grader.errors import InputError
from grader.rubric import Rubric
from grader.submission.arrange import plain_name
from grader.submission.notebooks import is_one, resemblance
from grader.submission.unpack import CODE_SUFFIXES

# Any project may have these.
_COMMON_NAMES = {"__init__", "main", "test", "readme"}


def names() -> list[str]:
    return sorted(path.parent.name for path in Path(__file__).parent.glob("*/rubric.py"))


def load_rubric(name: str) -> Rubric:
    if name not in names():
        raise InputError(f"There is no assignment called {name!r}. Choose from: {', '.join(names())}.")
    rubric: Rubric = importlib.import_module(f"{__name__}.{name}.rubric").rubric
    return rubric


def recognise(files: Mapping[str, bytes], others: Mapping[str, list[Path]] | None = None) -> str:
    """Return the assignment that shares most code files with these, without loading any rubric.

    `others` are further assignments, with their files. The notebooks of several assignments make one
    hand-in, whose name is theirs with + between.
    """
    templates = {name: _code_files(paths.TEMPLATES / name) for name in names()} | dict(others or {})
    code = [path for path in files if path.lower().endswith(CODE_SUFFIXES)]
    stems = {path: plain_name(path).rpartition(".")[0] for path in code}
    expected = {name: _stems(own) - _COMMON_NAMES for name, own in templates.items()}
    uses = Counter(stem for own in expected.values() for stem in own)
    telling = {stem for stem in stems.values() if uses[stem] == 1}  # only one assignment has such a file
    fits = {name: len(own & telling) for name, own in expected.items()}

    in_notebooks = {name for name, own in templates.items() if _stems(own, ".ipynb")}
    if all(name in in_notebooks for name, fit in fits.items() if fit):
        found = {name for name, own in templates.items() if _stems(own, ".ipynb") & set(stems.values())}
        for path, content in files.items():
            is_a_notebook = path.lower().endswith(".ipynb") or is_one(content)
            if is_a_notebook and stems.get(path) not in uses:
                found |= _most_alike(content, templates)
        if found:  # how many given files came with each notebook says nothing
            fits = {name: int(name in found) for name in templates}

    best = [name for name, fit in fits.items() if fit == max(fits.values()) > 0]
    if best and (len(best) == 1 or in_notebooks.issuperset(best)):
        return "+".join(best)
    problem = (
        f"These files fit {' and '.join(best)} equally well"
        if best
        else "These files fit no known assignment"
    )
    raise InputError(f"{problem}. Name one with --assignment: {', '.join(templates)}.")


def _stems(files: list[Path], suffix: str = "") -> set[str]:
    return {file.stem.casefold() for file in files if file.name.endswith(suffix)}


def _most_alike(notebook: bytes, templates: Mapping[str, list[Path]]) -> set[str]:
    """Return the assignments whose code a notebook with an unknown name resembles most."""
    alike = {name: resemblance(notebook, map(Path.read_bytes, own)) for name, own in templates.items()}
    return {name for name, count in alike.items() if count == max(alike.values()) > 0}


def _code_files(folder: Path) -> list[Path]:
    return [
        Path(top, file) for top, _, found in os.walk(folder) for file in found if file.endswith(CODE_SUFFIXES)
    ]
