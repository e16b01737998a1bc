"""What `handout` put into the students' package beside the code."""

import json
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from grader import libraries, paths
from grader.course import Course
from grader.errors import InputError
from grader.rubric import Rubric
from grader.selfcheck import HOME
from grader.selfcheck.pack import own_work
from grader.submission.arrange import Submission, arrange
from grader.submission.unpack import Files, read_files

# Among the package's bundled files.
FACTS, RECORDING, COURSE = "selfcheck.json", "answers.bin", "course"
# In the handout's folder.
WHEEL_FOLDER, REQUIREMENTS = "selfcheck", "requirements.txt"
INSTALL = f"python -m pip install -r {REQUIREMENTS}"


@dataclass(frozen=True)
class Installed:
    rubric: Rubric
    recording: bytes
    published: dict[str, str]  # the SHA-256 of each file of the handout

    def read(self, path: Path) -> Files:
        """Return what the student would hand in. Raises InputError if it needs another self-check."""
        self.expect_same_edition(path)
        files = own_work(read_files(path), self.rubric, self.published)
        return {name: text for name, text in files.items() if not name.startswith(f"{WHEEL_FOLDER}/")}

    def submission(self, path: Path, files: Files) -> Submission:
        try:
            submission = arrange(path.resolve().name, files, self.rubric)
        except ModuleNotFoundError:  # a homework of modules does not install what reads a notebook
            libraries.expect("Your notebook", libraries.FOR_NOTEBOOKS)
            raise
        libraries.expect("Your notebook", libraries.FOR_NOTEBOOKS if submission.notebooks else ())
        if not submission.answers(self.rubric):
            raise InputError(
                f"This self-check is for {self.rubric.name}, and {path.resolve()} has none of its files "
                f"({', '.join(self.rubric.files)}). Run it in the handout's folder."
            )
        return submission

    def expect_same_edition(self, folder: Path) -> None:
        offered = [wheel.name for wheel in (folder / WHEEL_FOLDER).glob(f"{HOME}*.whl")]
        if offered and _facts()["wheel"] not in offered:
            raise InputError(
                f"The installed self-check ({self.rubric.name}) is not the one that came with this handout. "
                f"In the handout's folder, run: {INSTALL} (in a notebook, restart the kernel after that)"
            )


@cache
def installed() -> Installed:
    facts = _facts()
    rubric = Course(paths.ROOT / COURSE).rubric(facts["assignment"])
    return Installed(_on_template(rubric), (paths.ROOT / RECORDING).read_bytes(), facts["published"])


def _facts() -> Any:
    if not (paths.ROOT / FACTS).exists():
        raise InputError(
            "`grader` is the instructor's package here, not the students' self-check. Make a virtual "
            f"environment without it, and there run, in the handout's folder: {INSTALL}"
        )
    return json.loads((paths.ROOT / FACTS).read_bytes())


def _on_template(rubric: Rubric) -> Rubric:
    """Return the rubric with the template in place of the reference, which students do not have."""
    return replace(rubric, folder=paths.TEMPLATES / rubric.name, parts=tuple(map(_on_template, rubric.parts)))
