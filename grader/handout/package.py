"""The files of the students' package: the grader's own sources, less all that students may not have."""

import io
import re
from pathlib import Path

import numpy as np

from grader import paths, settings
from grader.course import Course
from grader.data import originals, source
from grader.handout import sources
from grader.rubric import Rubric
from grader.sandbox.confinement.policy import TFSTYLE
from grader.selfcheck.installed import COURSE
from grader.selfcheck.withheld import made_by_the_course, to_download
from grader.template.files import template_files

BUNDLED = "grader/bundled"
_COMMAND_LINE = paths.PACKAGE / "cli"


def package_files(course: Course, rubric: Rubric) -> dict[str, bytes]:
    # It has a softmax and a cross-entropy, which other assignments ask for.
    files = sources.folder_files(TFSTYLE, "tfstyle") if "tfstyle" in rubric.imports else {}
    files["grader/__main__.py"] = (_COMMAND_LINE / "student.py").read_bytes()
    for file in sources.imported_from(_roots(course, rubric), _withheld(course)):
        if file.is_relative_to(paths.PACKAGE):
            files[file.relative_to(paths.PACKAGE.parent).as_posix()] = file.read_bytes()
        else:
            files[f"{BUNDLED}/{COURSE}/{file.relative_to(course.folder).as_posix()}"] = file.read_bytes()
    pages = sources.folder_files(paths.PACKAGE / "reports" / "templates", "grader/reports/templates")
    files |= {name: page for name, page in pages.items() if not Path(name).name.startswith("class")}
    files[f"{BUNDLED}/{COURSE}/{settings.FILE}"] = sources.settings_file(course, rubric)
    for part in rubric.members:
        folder = f"{BUNDLED}/{paths.TEMPLATES.name}/{part.name}"
        files |= {f"{folder}/{name}": content for name, content in template_files(part).items()}
        if part.name in course.own_names:  # a rubric may read its inputs from a given file
            folder = f"{BUNDLED}/{COURSE}/{part.reference.relative_to(course.folder).as_posix()}"
            files |= {f"{folder}/{name}": content for name, content in part.given_files().items()}
    for manifest in sorted(paths.DATASETS.glob("*.toml")):
        # A threshold's comment may say which solutions reach it.
        without_comments = re.sub(rb"(?m)^#.*\n", b"", manifest.read_bytes())
        files[f"{BUNDLED}/{paths.DATASETS.name}/{manifest.name}"] = without_comments
    return files | _practice_originals(rubric)


def _practice_originals(rubric: Rubric) -> dict[str, bytes]:
    folder, files = f"{BUNDLED}/{originals.FOLDER.relative_to(paths.ROOT).as_posix()}", {}
    for dataset in to_download(rubric):
        for name in source.manifest(dataset)["practice"].get("originals", []):
            np.save(content := io.BytesIO(), originals.original(name))
            files[f"{folder}/{name}.npy"] = content.getvalue()
    return files


def _roots(course: Course, rubric: Rubric) -> list[Path]:
    """Return the files that no import leads to, since they are loaded by a computed name."""
    return [
        *(paths.PACKAGE / "selfcheck").glob("*.py"),
        *(paths.PACKAGE / "sandbox").rglob("*.py"),
        _COMMAND_LINE / "student.py",
        *_COMMAND_LINE.glob("selfcheck*.py"),
        *(paths.PACKAGE / "data" / f"{name}.py" for name in source.names()),
        *(sources.rubric_file(course, part.name) for part in rubric.members),
    ]


def _withheld(course: Course) -> list[Path]:
    """Return the paths that are left out even if something imports them."""
    return [
        paths.PACKAGE / "classroom",
        paths.PACKAGE / "gradescope",
        *(paths.PACKAGE / "data" / f"{name}.py" for name in made_by_the_course()),
        *(sources.rubric_file(course, name).with_name("reference") for name in course.own_names),
    ]
