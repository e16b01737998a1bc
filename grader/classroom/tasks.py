"""A class's submissions as tasks, which each job grades one at a time, here or on a cluster."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from grader.course import Course
from grader.errors import CannotGrade, GraderError, InputError
from grader.grading import Grader
from grader.result import Result
from grader.rubric import Rubric
from grader.sandbox.confinement.policy import expect_confinement
from grader.sandbox.host import Sandbox
from grader.secret import Secret
from grader.submission.unpack import Files
from grader.views import Views

if TYPE_CHECKING:
    from grader.data.source import Source


@dataclass(frozen=True)
class GradingOptions:
    """How every submission of a run is to be graded."""

    assignment: str
    secret: Secret
    quick: bool = False
    data: Path | None = None
    engine: str = "tfstyle"
    practice: bool = False
    unconfined: bool = False
    hidden: tuple[Path, ...] = ()

    def trains(self, rubric: Rubric) -> bool:
        return not self.quick and any(check.trains for check in rubric.checks)


@dataclass(frozen=True)
class Task:
    key: str
    files: Files


@dataclass(frozen=True)
class Graded:
    result: Result
    datasets: tuple[str, ...] = ()


@dataclass(frozen=True)
class Ungraded:
    why: Literal["unreadable", "grader error", "missing"]
    reason: str


Outcome = Graded | Ungraded


class TaskGrader:
    def __init__(self, sandbox: Sandbox, course: Course, grading: GradingOptions) -> None:
        expect_confinement(sandbox.confinement, grading.unconfined)
        sandbox.hide([course.folder, *grading.hidden])
        self._course, self._grading = course, grading
        self._grader = Grader(sandbox, grading.secret, grading.quick, grading.data, grading.engine)
        self._grader.views = self._views = _WatchedViews(sandbox, grading)

    def grade(self, task: Task) -> Outcome:
        self._views.used.clear()
        try:
            rubric, submission = self._course.prepare(task.key, task.files, self._grading.assignment)
            if not submission.answers(rubric):
                found = ", ".join(sorted(task.files)[:8])
                return Ungraded("unreadable", f"It has none of {', '.join(rubric.files)}. It has {found}.")
            return Graded(self._grader.grade(rubric, submission), tuple(sorted(self._views.used)))
        except CannotGrade:
            raise
        except InputError as error:
            return Ungraded("unreadable", str(error))
        except Exception as error:  # one submission never stops the rest
            # Another error's text could show the reference's answers.
            known = isinstance(error, GraderError | OSError)
            return Ungraded(
                "grader error", str(error) if known else f"The grader failed ({type(error).__name__})."
            )

    def close(self) -> None:
        self._grader.close()


class _WatchedViews(Views):
    """Notes which data sets a grading uses, and lets nothing train on practice data unasked."""

    def __init__(self, sandbox: Sandbox, grading: GradingOptions) -> None:
        super().__init__(sandbox, grading.secret, grading.data)
        self.used: set[str] = set()
        self._practice_allowed = grading.practice or grading.quick

    def source(self, dataset: str) -> "Source":
        try:
            source = super().source(dataset)
        except InputError as error:
            raise CannotGrade(str(error)) from error
        if source.kind == "practice" and not self._practice_allowed:
            raise CannotGrade(
                f"The real data set {dataset} is not here. Get it with `python -m grader data fetch`, or "
                "name its folder with --data. To try things out, add --quick, or --practice to train on "
                "practice data; neither gives final grades."
            )
        self.used.add(dataset)
        return source
