"""What students lack: hidden labels, the code that makes them, and answers that were not recorded."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

from grader.data.source import HeldOut, Source, manifest, names, source_in
from grader.errors import GraderError
from grader.rubric import Check
from grader.sandbox.inside import DATA_FOLDER
from grader.solvers.recording import Replay
from grader.trial import Trial
from grader.verdicts import NotRun, Passed
from grader.views import View, Views

_HIDDEN = "It needs labels that only your instructor has, so it runs when you are graded."


def made_by_the_course() -> list[str]:
    """The data sets that are derived from another. Their modules would make their hidden labels."""
    return [name for name in names() if "derived_from" in manifest(name)]


def without_labels(source: Source, folder: Path, reason: str) -> View:
    """A view that programs can run on. A check that looks at its held-out rows is not run."""

    class Hidden(HeldOut):
        def __init__(self) -> None:
            pass

        def __getattr__(self, _: str) -> NoReturn:
            raise NotRun(reason)

    return View(source, folder, Hidden())


class StudentViews(Views):
    """A data set that the course makes is the one in the handout's folder, with no labels behind it."""

    handout = Path()

    def source(self, dataset: str) -> Source:
        if dataset not in made_by_the_course():
            return super().source(dataset)
        folder = (self.handout / DATA_FOLDER).resolve()
        if not folder.is_dir():
            raise NotRun(f"It needs the handout's folder `{DATA_FOLDER}` beside your files.")
        return source_in(folder, dataset)

    def view(self, source: Source, layout: str) -> View:
        if source.dataset not in made_by_the_course():
            return super().view(source, layout)
        return without_labels(source, source.folder, _HIDDEN)


class _Unrecorded(GraderError):
    pass


class Answers(Replay):
    def answer(self, probe: Callable[..., Any], arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        try:
            return super().answer(probe, arguments, keywords)
        except GraderError as error:
            raise _Unrecorded(str(error)) from None


def as_far_as_possible(check: Check) -> Check:
    """The same check, not run if it reaches for something withheld."""

    def judge(trial: Trial) -> Passed:
        try:
            return check.judge(trial)
        except ModuleNotFoundError as error:
            if error.name in [f"grader.data.{name}" for name in made_by_the_course()]:
                raise NotRun(_HIDDEN) from None
            raise
        except _Unrecorded:
            if check.trains:  # its questions depend on this machine's data
                raise NotRun("It trains the reference solution, so it runs when you are graded.") from None
            raise

    return replace(check, judge=judge)
