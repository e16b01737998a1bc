"""Everything that an instructor publishes for one assignment."""

import contextlib
import hashlib
import json
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path
from string import Template

import numpy as np

from grader.course import OWN_DATASETS, Course
from grader.data import own
from grader.data.source import PRACTICE_NOTICE
from grader.errors import GraderError, InputError
from grader.grading import Grader
from grader.handout.package import BUNDLED, package_files
from grader.handout.requirements import requirements
from grader.handout.wheel import wheel, wheel_name
from grader.result import Result
from grader.rubric import Rubric
from grader.sandbox.host import Sandbox
from grader.sandbox.inside import DATA_FOLDER
from grader.sandbox.layout import link_contents
from grader.selfcheck import HOME
from grader.selfcheck.checker import PUBLIC, Checker
from grader.selfcheck.installed import COURSE, FACTS, RECORDING, REQUIREMENTS, WHEEL_FOLDER
from grader.selfcheck.withheld import made_by_the_course, to_download
from grader.solvers.recording import Recorder
from grader.submission.arrange import Submission, arrange
from grader.submission.reference import reference_submission
from grader.submission.writing import write_files
from grader.template.files import HANDOUT_TEXT, template_files
from grader.views import Views

GUIDE, TESTS = "SELFCHECK.md", "test_selfcheck.py"
_TESTS = '''"""The self-check as tests, one for each check: python -m pytest"""

from pathlib import Path

import pytest

from grader.selfcheck import as_tests

HERE = Path(__file__).parent


@pytest.mark.parametrize("check", as_tests.check_ids(HERE))
def test(check):
    as_tests.expect_pass(HERE, check)
'''


@dataclass
class Published:
    """What the instructor should know about a handout."""

    datasets: list[str] = field(default_factory=list)  # the titles of those that it holds
    warnings: list[str] = field(default_factory=list)


def write_handout(
    sandbox: Sandbox, course: Course, name: str, out: Path, data: Path | None = None
) -> Published:
    """Write the handout into `out`.

    The folder appears whole, and only once its self-check has judged the reference as the grader does.
    """
    if out.exists() and not (out.is_dir() and not any(out.iterdir())):
        raise InputError(f"{out} is not an empty folder. All in it would be published, so name a new one.")
    rubric = course.rubric(name)
    files = _student_files(rubric)
    out.resolve().parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".handout-", dir=out.resolve().parent) as scratch:
        draft, unpacked, public_rows = Path(scratch), sandbox.new_folder(), sandbox.new_folder()
        views, package = Views(sandbox, course.secret, data), package_files(course, rubric)
        published = _write_data(views, rubric, draft / DATA_FOLDER)
        for source in own.used_by(rubric):
            view, public = source.for_students(views.rng(source))
            write_files(view, draft / DATA_FOLDER)
            write_files(public, public_rows)
            package |= {f"{BUNDLED}/{COURSE}/{OWN_DATASETS}/{name}": each for name, each in public.items()}
            published.datasets.append(f"the public rows of {source.title}")
        solution = reference_submission(rubric)
        # A recording holds its inputs, so it is made without the hidden rows.
        expected, recording = _record(sandbox, replace(rubric, datasets_folder=public_rows), solution, draft)
        package[f"{BUNDLED}/{RECORDING}"] = recording
        home, version = _home(name), _version(package)
        wheel_file = wheel_name(home, version)
        files[REQUIREMENTS] = f"./{WHEEL_FOLDER}/{wheel_file}\n".encode()
        hashes = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
        facts = {"assignment": name, "wheel": wheel_file, "published": hashes}
        package[f"{BUNDLED}/{FACTS}"] = json.dumps(facts).encode()

        write_files(package, unpacked)
        published.warnings += _differences(expected, _try_out(unpacked, solution, draft))
        installed = _as_installed(package, home)
        files[f"{WHEEL_FOLDER}/{wheel_file}"] = wheel(home, version, installed, requirements(rubric))
        write_files(files, draft)
        out.mkdir(exist_ok=True)  # it may be the current folder, which must not be replaced
        for entry in draft.iterdir():
            entry.rename(out / entry.name)
    return published


def _student_files(rubric: Rubric) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    for part in rubric.members:
        for name, content in template_files(part).items():
            files[f"README-{part.name}.md" if rubric.parts and name == HANDOUT_TEXT else name] = content
    if taken := {name.partition("/")[0] for name in files} & {GUIDE, TESTS, REQUIREMENTS, WHEEL_FOLDER}:
        raise InputError(f"{rubric.name} has a file {min(taken)}, and the self-check needs that name.")
    groups = list(dict.fromkeys(check.id.partition(".")[0] for check in rubric.checks))
    guide = Template(Path(__file__).with_name("guide.md").read_text(encoding="utf-8")).substitute(
        groups=", ".join(groups),
        example=next((group for group in groups if group != "api"), "api"),
        data=_about_data(rubric),
        archive=rubric.hand_in.archive.replace("{name}", "YOUR_NAME"),
    )
    return {**files, GUIDE: guide.encode(), TESTS: _TESTS.encode()}


def _about_data(rubric: Rubric) -> str:
    if own.used_by(rubric):
        return (
            "The test file in `dataset` only shows the form: its rows are training rows. `--train` hides "
            "some training rows from your code, and tests it on those."
        )
    if to_download(rubric):
        return Path(__file__).with_name("guide_data.md").read_text(encoding="utf-8").strip()
    return "The data is in the folder `dataset`." if rubric.datasets else "This assignment has no data set."


def _write_data(views: Views, rubric: Rubric, folder: Path) -> Published:
    """Write the data sets that the course makes.

    Students get the very view that grading uses, so that their predictions fit its hidden labels.
    """
    published = Published()
    for source in map(views.source, sorted(set(rubric.datasets).intersection(made_by_the_course()))):
        views.write(source, "python", folder)
        published.datasets.append(source.title)
        if source.kind == "practice":
            (folder / PRACTICE_NOTICE).write_text(f"This folder holds {source.title}.\n", encoding="utf-8")
            published.warnings.append(
                "The handout holds practice data, so students would not work on the real images. "
                "Before you publish, run `python -m grader data fetch` or give --data, and make it again."
            )
    return published


def _record(sandbox: Sandbox, rubric: Rubric, solution: Submission, handout: Path) -> tuple[Result, bytes]:
    with contextlib.closing(Grader(sandbox, PUBLIC, quick=True)) as grader:
        recorder = Recorder(grader.reference(rubric))
        result = Checker(sandbox, rubric, recorder, handout).check(solution)
        template = {name: text for part in rubric.members for name, text in template_files(part).items()}
        blank = grader.grade(replace(rubric, feedback="verdict"), arrange("template", template, rubric))
    if earned := [check.id for check in blank.checks if check.score]:
        raise InputError(
            f"The template earns the points of {', '.join(earned)}. "
            "Put that part of the solution between markers, or give the check no points."
        )
    for check in result.checks:
        # The questions that such a check would have asked are not in the recording.
        if check.status == "grader_error" or (check.lost and check.group != "report" and not check.follows):
            raise InputError(f"The reference does not pass {check.id}: {check.message}")
    return result, recorder.recording()


def _home(assignment: str) -> str:
    """Return the name of the self-check's distribution and folder, which is unique to its assignment."""
    return "_".join([HOME, *re.findall("[a-z0-9]+", assignment.lower())])


def _as_installed(package: dict[str, bytes], home: str) -> dict[str, bytes]:
    files = {**package, "__init__.py": Path(__file__).with_name("chooser.py").read_bytes()}
    path_file = f"{home}\nimport {home}\n".encode()
    return {**{f"{home}/{name}": content for name, content in files.items()}, f"{home}.pth": path_file}


def _version(package: dict[str, bytes]) -> str:
    """Return a version that changes with the content, since pip skips one that it has already."""
    return f"1.{int(Submission('', package).digest[:7], 16)}"


def _try_out(package: Path, solution: Submission, handout: Path) -> Result:
    """Grade the reference with the students' package alone, without optional CPU instructions."""
    write_files(dict(solution.files), package / "work")
    if (handout / DATA_FOLDER).exists():
        link_contents(handout / DATA_FOLDER, package / "work" / DATA_FOLDER, levels=0)
    command = [sys.executable, "-B", "-m", "grader", "work", "--json", "result.json"]
    extensions = np.show_config(mode="dicts")["SIMD Extensions"]
    optional = " ".join([*extensions.get("found", []), *extensions.get("not found", [])])
    env = {**os.environ, "NPY_DISABLE_CPU_FEATURES": optional}
    run = subprocess.run(command, cwd=package, env=env, capture_output=True, errors="replace", check=False)
    if not (package / "result.json").exists():
        raise GraderError(
            "The self-check does not start. It holds only the Python files that the rubric imports, and no "
            f"reference. It said: {run.stderr.strip()[-500:]}"
        )
    return Result.from_json(json.loads((package / "result.json").read_bytes()))


def _differences(expected: Result, found: Result) -> list[str]:
    changed = [check for check in found.checks if check.status != expected[check.id].status]
    for check in changed:
        if check.status != "not_run":
            raise GraderError(
                f"In the self-check, the reference does not pass {check.id}: {check.message}\n"
                "Its inputs must be the same on every machine: "
                'draw them from `trial.rng()`, and sort with `kind="stable"`.'
            )
    return [f"Students cannot run {check.id}. {check.message}" for check in changed]
