"""A course with one tiny assignment, and ways to grade a class in it."""

import contextlib
import csv
import functools
import io
import json
import os
import zipfile
from dataclasses import dataclass, field, replace
from pathlib import Path
from unittest.mock import Mock, patch

from grader import paths
from grader.classroom import fingerprints
from grader.classroom.tasks import Graded
from grader.cli import classroom, main
from grader.errors import InputError
from grader.result import CheckResult, Result
from tests.support import command, write_folder

RUBRIC = """
from grader.checks.manual import by_a_person
from grader.assignment import Ranking
from grader.rubric import Rubric
from grader.verdicts import Failed, Passed

ranking = Ranking("accuracy.test", "extra.rank", (20, 10, 10), listed=3)
rubric = Rubric("toy", "Toy", files=("work.py",), ranking=ranking)

@rubric.check("answer.double", 60)
def double(trial):
    number = int(trial.rng().integers(3, 1000))
    if trial.student.ask("work.double", number) != trial.reference.ask("work.double", number):
        raise Failed(f"Not twice {number}.", "It squares.")
    return Passed()

@rubric.check("accuracy.test", 20, trains=True)
def accuracy(trial):
    return Passed("", trial.student.ask("work.accuracy"))

rubric.add(
    by_a_person("report.content", "The report", 20, "Read it."),
    by_a_person("extra.rank", "Rank", 20, "The class decides.", needs="accuracy.test"),
)
"""
CHECKS = ("answer.double", "accuracy.test", "report.content", "extra.rank")
_installation = functools.cache(lambda _, of=fingerprints.of_installation: of())
# Hashing the grader and the installation, which no test changes, would be half of a run's time.
_PACKAGES = [path.name for path in paths.PACKAGE.iterdir() if path.is_dir()]
_QUICK_FINGERPRINTS = {
    "_NO_BEARING": (*fingerprints._NO_BEARING, *_PACKAGES),
    "imported_from": lambda *_, **__: (),
    "of_reports": lambda: "",
    "of_installation": lambda: _installation(os.environ["PATH"]),
}


def work(accuracy=0.5, double="2 * x", first="pass"):
    return f"def double(x):\n    {first}\n    return {double}\n\ndef accuracy():\n    return {accuracy}\n"


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


def rows_of(path):
    return list(csv.DictReader(io.StringIO(path.read_text(encoding="utf-8-sig"), newline="")))


@dataclass
class Toy:
    home: Path
    graded: list = field(default_factory=list)
    said: str = ""

    def __post_init__(self):
        self.course, self.download, self.out = self.home / "course", self.home / "download", self.home / "out"
        write_folder(self.course / "assignments/toy", {"rubric.py": RUBRIC, "reference/work.py": work()})

    def hand_in(self, **sources):
        write_folder(self.download, {f"{name}/work.py": source for name, source in sources.items()})

    def arguments(self, *options):
        return ["class", self.download, "--out", self.out, "--course", self.course, "--seed", 1, *options]

    def command(self, *options, status=0):
        done = command(*self.arguments(*options))
        assert done.returncode == status, done.stderr
        return done.stdout + done.stderr

    def run(self, *arguments):
        """A command in this process. What it refuses is raised."""
        with contextlib.redirect_stdout(io.StringIO()) as said, contextlib.redirect_stderr(said):
            status = main(list(map(str, arguments)))
        self.said = said.getvalue()
        if status == 2:
            raise InputError(self.said)
        if status == 130:
            raise KeyboardInterrupt
        return self.said

    def settle(self, roster=None, *options, change=lambda key, result: result, bare=False):
        """The whole command but the sandbox: the checks' verdicts are read off the source."""
        self.graded = []

        def runner(_, course, *__):
            points = {check.id: check.points for check in course.rubric("toy").checks}

            def grade(tasks):
                for task in tasks:
                    self.graded.append(task.key)
                    source = next(text for name, text in task.files.items() if name.endswith("work.py"))
                    yield task.key, Graded(change(task.key, _result(source.decode(), points)))

            return grade

        if roster is not None:
            options += ("--roster", write_folder(self.home, {"roster.csv": roster}) / "roster.csv")
        line = ["class", self.download, "--out", self.out] if bare else self.arguments("--assignment", "toy")
        with (
            patch.dict("os.environ", GRADER_DEBUG="1"),
            patch.multiple(classroom, _runner=runner, gc=Mock(), _MOST_WARMED_EARLY=0),
            patch.multiple(fingerprints, **_QUICK_FINGERPRINTS),
        ):
            self.run(*line, *options)
        return self.grades()

    def outcomes(self, *arguments, **options):
        """Each student's final score, or why there is none."""
        grades = self.settle(*arguments, **options)
        return {
            key: row["score"] if row["status"] == "final" else row["status"] for key, row in grades.items()
        }

    def changes(self):
        return [(row["student"], row["from"], row["to"]) for row in rows_of(self.out / "changes.csv")]

    def configure(self, points=""):
        """Without the ranking, so that a right solution has 80 points and its report's."""
        write_folder(self.course, {"course.toml": f'[toy]\noff = ["extra.rank"]\npoints = {{ {points} }}'})

    def grades(self):
        return {row["student"]: row for row in rows_of(self.out / "grades.csv")}

    def canvas(self):
        return {row["Student"]: row["Toy"] for row in rows_of(self.out / "canvas.csv")[1:]}

    def result(self, student):
        return Result.from_json(json.loads((self.out / "results" / f"{student}.json").read_text()))

    def page(self, student=None):
        return (self.out / (f"feedback/{student}.html" if student else "class.html")).read_text("utf-8")

    def sheet(self):
        return rows_of(self.out / "marks.csv")

    def write_marks(self, *lines):
        write_folder(self.out, {"marks.csv": "\n".join(["student,item,mark,comment", *lines, ""])})

    def edit_sheet(self, edit, rows=None, to="marks.csv"):
        """Save the current sheet, or an earlier one's rows, with changes."""
        rows = [row | edit(row) for row in rows or self.sheet()]
        with (self.out / to).open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(rows)
        return self.out / to

    def mark(self, student, item, mark, rows=None, to="marks.csv", **cells):
        """Type into the student's row for the item, or add one."""
        rows, wanted = rows or self.sheet(), {"student": student, "item": item}
        if not any(wanted.items() <= row.items() for row in rows):
            rows = [*rows, dict.fromkeys(rows[0], "") | wanted]
        return self.edit_sheet(
            lambda row: {"mark": mark, **cells} if wanted.items() <= row.items() else {}, rows, to
        )

    def mark_reports(self, mark):
        self.edit_sheet(lambda row: {"mark": mark} if row["item"] == "report.content" else {})


def with_check(result, id, **changes):
    return replace(result, checks=tuple(replace(c, **changes) if c.id == id else c for c in result.checks))


def _result(source, points):
    double, accuracy, report, rank = (points.get(id, 0) for id in CHECKS)
    right = "2 * x" in source
    verdict = ("passed", double, double) if right else ("failed", 0, double, "Not twice.", "It squares.")
    checks = (
        CheckResult("answer.double", "Doubles", *verdict),
        CheckResult(
            "accuracy.test", "Accuracy", "passed", accuracy, accuracy, measured=float(source.split()[-1])
        ),
        CheckResult("report.content", "The report", "pending", 0, report, "Read it."),
        CheckResult("extra.rank", "Rank", "pending", 0, rank, "The class decides."),
    )
    return Result(
        "toy", "Toy", "", tuple(c for c in checks if c.id in points), "real", "real data", "landlock"
    )
