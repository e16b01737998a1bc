"""python -m grader new NAME"""

import argparse
import keyword
import re
import shlex
from pathlib import Path

from grader import paths
from grader.cli.options import add_options
from grader.course import OWN_ASSIGNMENTS, Course
from grader.errors import InputError
from grader.handout.sources import folder_files
from grader.submission.writing import write_files

_STARTER = paths.PACKAGE / "handout" / "starter"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", help="the new assignment's name, such as hw1 or logistic_unit")
    add_options(parser, "course")


def run(options: argparse.Namespace) -> int:
    name = options.name
    if not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII) or keyword.iskeyword(name):
        raise InputError(f"{name!r} cannot be a name. Use a letter, and then letters, digits and _.")
    if options.course:
        options.course.mkdir(parents=True, exist_ok=True)
    course = Course.open(options.course)
    home = course.folder / OWN_ASSIGNMENTS / name
    if name.lower() in map(str.lower, course.names()) or home.exists():
        raise InputError(f"There is an assignment called {name} already.")
    write_files(_starter(name), home)
    where = f" --course {shlex.quote(str(options.course))}" if options.course else ""
    print(f"Wrote {home}: a small assignment that works. Edit rubric.py and the files in reference. Then:")
    print(f"  python -m grader verify {name}{where} --mutants")
    print(f"  python -m grader handout {name}{where} --out {name}_handout")
    return 0


def _starter(name: str) -> dict[str, bytes]:
    """Return the starter's files. Its module gets the assignment's name, by which work is recognised."""

    def renamed(text: str) -> str:
        return re.sub(r"\bsolution(?=\.\w)", f"{name}_code", text).replace('"starter"', f'"{name}"')

    files = folder_files(_STARTER, ".")
    return {renamed(Path(path).as_posix()): renamed(text.decode()).encode() for path, text in files.items()}
