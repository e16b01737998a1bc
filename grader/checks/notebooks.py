"""Runs a whole notebook, for its runtime and its figures, and finds its written answers."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from grader.handout.markers import TEXT_PROMPT
from grader.rubric import Check
from grader.sandbox.inside import DATA_FOLDER
from grader.solvers import faults
from grader.solvers.program import ProgramRun, expect_finished, run_program
from grader.submission import notebooks
from grader.verdicts import Failed, Passed

if TYPE_CHECKING:
    from grader.trial import Trial


@dataclass(frozen=True)
class Figure:
    cell: int
    images: int
    curves: int  # lines, scatter plots and bar charts
    titles: tuple[str, ...]


@dataclass(frozen=True)
class Notebook:
    """`stem`.ipynb, run from top to bottom at most once. Its saved outputs count for nothing."""

    stem: str
    datasets: tuple[str, ...]

    def runtime(self, id: str, points: float = 0, needs: tuple[str, ...] = ()) -> Check:
        def judge(trial: "Trial") -> Passed:
            return expect_finished(trial.once(self.run), trial.rubric.training_limits)

        return Check(id, f"{self.stem}.ipynb finishes in time", judge, points, needs, trains=True)

    def run(self, trial: "Trial") -> ProgramRun:
        self._expect_handed_in(trial)
        job = trial.training_job(*map(trial.view, self.datasets))
        return run_program(
            trial.grader.sandbox, job, [[f"{self.stem}.py", DATA_FOLDER]], [], None, trial.observations
        )

    def figures(self, trial: "Trial") -> list[Figure]:
        """Those that this run drew, blank ones left out."""
        run = trial.once(self.run)
        if run.fault:
            raise run.fault
        try:
            found = run.seen.get("figures", [])
            return [
                Figure(int(f["cell"]), int(f["images"]), int(f["curves"]), tuple(map(str, f["titles"])))
                for f in found
            ]
        except (TypeError, ValueError, KeyError, OverflowError):
            raise Failed("It wrote to the channel that carries its answers.", status="crashed") from None

    def errors(self, trial: "Trial") -> list[Exception]:
        """What its cells raised, in order: the reason, often, for a figure that is missing."""
        found = trial.once(self.run).seen.get("errors")
        return (
            [faults.from_error(error, trial.job.files) for error in found] if isinstance(found, list) else []
        )

    def cells(self, trial: "Trial") -> list[tuple[str, str]]:
        """Each cell's kind and source. Cell 1 comes first."""
        self._expect_handed_in(trial)
        name = f"{self.stem}.ipynb"
        if name not in trial.submission.files:  # it came as a module
            return []
        return [
            (cell.cell_type, cell.source) for cell in notebooks.read(name, trial.submission.files[name]).cells
        ]

    def own_text(self, trial: "Trial", template: bytes) -> dict[int, str]:
        """By cell, the lines of text that the template notebook does not have."""
        given = {
            line.strip()
            for cell in notebooks.read("template", template).cells
            for line in cell.source.splitlines()
        }
        own = {
            number: "\n".join(
                line for line in source.splitlines() if line.strip() not in (*given, TEXT_PROMPT)
            )
            for number, (kind, source) in enumerate(trial.once(self.cells), 1)
            if kind != "code"
        }
        return {number: text for number, text in own.items() if re.search(r"\w", text)}

    def _expect_handed_in(self, trial: "Trial") -> None:
        if f"{self.stem}.py" not in trial.submission.files:
            message = f"The code of {self.stem} was not handed in."
            raise Failed(message, cause=f"Missing: {message}")
