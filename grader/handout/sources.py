"""Finds the files that a copy of the grader needs. Only what is imported goes out, so nothing strays in."""

import ast
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from grader import paths, settings
from grader.course import OWN_ASSIGNMENTS, Course
from grader.rubric import Rubric


def folder_files(folder: Path, prefix: str) -> dict[str, bytes]:
    """All files in the folder but hidden ones and Python's caches, named from `prefix` on."""
    found = {path.relative_to(folder): path for path in sorted(folder.rglob("*")) if path.is_file()}
    return {
        f"{prefix}/{name.as_posix()}": path.read_bytes()
        for name, path in found.items()
        if not any(part.startswith(".") or part == "__pycache__" for part in name.parts)
    }


def rubric_file(course: Course, name: str) -> Path:
    home = course.folder / OWN_ASSIGNMENTS if name in course.own_names else paths.PACKAGE / "assignments"
    return home / name / "rubric.py"


def settings_file(course: Course, rubric: Rubric) -> bytes:
    """The course's settings for this assignment alone, without the instructor's comments."""
    import tomli_w

    names = [part.name for part in rubric.members]
    return tomli_w.dumps(
        {"format": settings.FORMAT, **{name: course.settings.get(name, {}) for name in names}}
    ).encode()


def imported_from(roots: Iterable[Path], withheld: Collection[Path] = ()) -> list[Path]:
    """These files, and every one of ours or of the course's that they can import, at once or later."""
    found: set[Path] = set()
    waiting = list(roots)
    while waiting:
        file = waiting.pop()
        if file not in found and file.is_file() and not any(map(file.is_relative_to, withheld)):
            found.add(file)
            for module in _modules_named_in(file):
                waiting += [module.with_name(f"{module.name}.py"), module / "__init__.py"]
            waiting.append(file.with_name("__init__.py"))
    return sorted(found)


def _modules_named_in(file: Path) -> Iterator[Path]:
    """Yield the paths, without an ending, that the file may import. Not all of them are modules.

    A string counts too, since workers are started by a module's name.
    """
    for node in ast.walk(ast.parse(file.read_bytes(), file)):
        base, names = paths.PACKAGE.parent, []
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names = [f"{node.module or ''}.{alias.name}".lstrip(".") for alias in node.names]
            base = file.parents[node.level - 1] if node.level else base
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            names = re.findall(r"\Agrader(?:\.\w+)+\Z", node.value)
        for parts in (name.split(".") for name in names):
            if parts[0] == "grader" or base != paths.PACKAGE.parent:
                yield from (base.joinpath(*parts[: end + 1]) for end in range(len(parts)))
