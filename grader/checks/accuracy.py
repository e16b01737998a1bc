"""Runs a training program, and scores its predictions against labels that it never saw."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from grader.checks import learning_signs, own_model
from grader.checks.answers import as_array
from grader.checks.foreign import run_foreign
from grader.checks.handed_in import handed_out
from grader.checks.predictions import PREDICTIONS, read_predictions
from grader.errors import InputError
from grader.result import Exhibit
from grader.rubric import Check, as_ids
from grader.sandbox.inside import DATA_FOLDER
from grader.solvers.program import ProgramRun, cell_errors, expect_finished, run_program
from grader.submission import code
from grader.submission.arrange import module_name
from grader.verdicts import Absent, Failed, Passed, Pending

if TYPE_CHECKING:
    from grader.data.source import HeldOut
    from grader.trial import Trial
    from grader.views import View

_CURVE_POINTS, _MOST_CLASSES_SHOWN = 200, 30
_STANDARD_ERRORS = 3


@dataclass(frozen=True)
class Program:
    """`python SCRIPT dataset`, run once however many checks use it.

    `ceiling` is well beyond what the architecture can reach on real data: above it a person decides.
    Without one, a person decides on a perfect score, which a table of looked-up labels would give.
    `watch` is a probe that may note "losses", a list, and "predictions", a list of candidate arrays.
    It writes the answers of `model` into `code.answers`. Predictions that are not those go to a person.
    """

    script: str
    dataset: str
    ceiling: float | None = None
    watch: Callable[..., None] | None = None
    model: str = ""  # as a message names it: "your TwoLayerNet"
    model_checks: tuple[str, ...] = ()  # one of them must pass for its answers to be a model's

    def runtime(self, id: str, points: float = 0, needs: str | Iterable[str] = ()) -> Check:
        def judge(trial: "Trial") -> Passed:
            return expect_finished(trial.once(self.run), trial.rubric.training_limits)

        return Check(
            id,
            f"{self.script} finishes in time",
            judge,
            points,
            as_ids(needs),
            trains=True,
            datasets=(self.dataset,),
            calls_code=False,
        )

    def accuracy(self, id: str, split: str, points: float, above: float) -> Check:
        def judge(trial: "Trial") -> Passed:
            predictions, held_out = trial.once(self.predictions), self.view(trial).held_out
            run = trial.once(self.run)
            passed = expect_accuracy(trial, predictions, held_out, split, self.dataset, self.ceiling, run)
            if self.ceiling is None and passed.measured == 1:
                raise Pending(f"{passed.message} No row is wrong, so a person must read the code.", 1.0)
            return self.expect_own_work(trial, passed)

        if not 0 <= above <= 1:
            raise InputError(f"{id}: accuracies are fractions, so `above` cannot be {above:g}.")
        title = f"{split.capitalize()} accuracy"
        return Check(
            id, title, judge, points, trains=True, threshold=above, datasets=(self.dataset,), calls_code=False
        )

    def error(self, id: str, split: str, points: float, below: float, floor: float = 0.0) -> Check:
        """The root mean squared error. One under `floor` is too good to believe, and goes to a person."""

        def judge(trial: "Trial") -> Passed:
            if (held_out := self.view(trial).held_out).has_names_as_labels:
                example = max(held_out.class_names, key=len)[:40]
                raise InputError(
                    f"{id} needs numbers as labels, and {self.dataset} has some like {example!r}."
                )
            predictions = trial.once(self.predictions)
            rows, threshold = held_out.splits[split], trial.threshold(self.dataset)
            error = float(np.sqrt(np.mean((predictions[rows] - held_out.labels[rows]) ** 2)))
            title = trial.source(self.dataset).title
            found = f"The root mean squared error is {error:.4g} on {len(rows):,} held-out rows of {title}"
            if error <= floor:
                raise Pending(f"{found}. That is unusually good, so a person must read the code.", error)
            if not error < threshold:
                raise Failed(f"{found}. It must be below {threshold:g}.", measured=error)
            return self.expect_own_work(trial, Passed(f"{found}. It had to be below {threshold:g}.", error))

        title = f"{split.capitalize()} error"
        return Check(
            id, title, judge, points, trains=True, threshold=below, datasets=(self.dataset,), calls_code=False
        )

    def expect_own_work(self, trial: "Trial", passed: Passed) -> Passed:
        """An accuracy that may not have been earned in this run, or by this model, waits for a person."""
        if doubt := trial.once(self._doubt):
            raise Pending(f"{passed.message} But {doubt}. A person must read {self.script}.", passed.measured)
        return passed

    def _doubt(self, trial: "Trial") -> str | None:
        if large := trial.observations.large_files:
            return (
                f"the code reads {', '.join(large[:3])}, "
                "which you handed in and which could hold weights or answers"
            )
        if not self.model or trial.submission.language:  # a person reads all code in another language
            return None
        statuses = [trial.results[id].status for id in self.model_checks if id in trial.results]
        if statuses and "passed" not in statuses:
            return f"{self.model} passes none of {', '.join(self.model_checks)}"
        answers, labels = trial.once(self.run).model_answers, self.view(trial).held_out.labels
        return own_model.doubt(trial.once(self.predictions), labels, answers, self.model)

    def _source(self, trial: "Trial") -> str | None:
        """A notebook is its own program, unless it comes with one."""
        submission, module = trial.submission, module_name(self.script)
        source, notebook = submission.source_of(module), next(iter(submission.notebooks.values()), None)
        if source not in submission.files:
            return notebook
        template = code.lines_of(source, handed_out(trial).get(source, b""))
        is_untouched = code.is_untouched(code.lines_of(source, submission.files[source]), template)
        return notebook if notebook and is_untouched else source

    def view(self, trial: "Trial") -> "View":
        language = trial.submission.language
        return trial.view(self.dataset, language.layout if language else "python")

    def run(self, trial: "Trial") -> ProgramRun:
        source = self._source(trial)
        if not (source or trial.submission.language):
            message = f"There is no {self.script}."
            raise Absent(message, cause=self.script, module=module_name(self.script))
        # Predictions that were handed in were made for other rows, or by other means.
        job = trial.training_job(self.view(trial))
        job = replace(job, files={name: text for name, text in job.files.items() if name != PREDICTIONS})
        if trial.submission.language:
            return run_foreign(trial, job, self.script.removesuffix(".py"), PREDICTIONS)
        commands = [[str(source), DATA_FOLDER]]
        run = run_program(
            trial.environment.sandbox, job, commands, [PREDICTIONS], self.watch, trial.observations
        )
        if len(losses := _losses(run)[np.abs(_losses(run)) < 1e30]) > 1:
            trial.exhibits.append(_curve(f"Training loss in {self.script}", losses))
        return run

    def predictions(self, trial: "Trial") -> np.ndarray:
        run, held_out = trial.once(self.run), self.view(trial).held_out
        if run.fault and (not isinstance(run.fault, Failed) or run.fault.status == "timed_out"):
            raise run.fault
        # A program that fails after making its predictions, while plotting say, has still made them.
        if PREDICTIONS in run.written and (run.written[PREDICTIONS] or not run.fault):
            ids = [str(row) for row in range(len(held_out.labels))]
            classes = held_out.class_names if held_out.has_names_as_labels else ()
            return read_predictions(run.written[PREDICTIONS], ids, classes=classes)
        if (observed := _observed_predictions(run.seen.get("predictions"), held_out)) is not None:
            return observed
        if run.fault:
            raise run.fault
        raise self._why_no_predictions(trial, run)

    def _why_no_predictions(self, trial: "Trial", run: ProgramRun) -> Exception:
        message = f"{self.script} wrote no {PREDICTIONS}, so nothing could be measured."
        # A notebook runs on after a cell's error.
        errors = cell_errors(run, trial.job.files)
        if error := next((each for each in errors if isinstance(each, Failed)), None):
            message += f" A cell stopped. {error.message}"
            if trial.job.mentions(re.escape(PREDICTIONS)) and not trial.observations.withheld:
                return replace(error, message=message)
        if (claimed := learning_signs.claimed_accuracy(run.output)) is not None:
            message += f" The program prints a validation accuracy of {claimed:.1%}."
        if withheld := trial.observations.withheld:
            message += (
                f" The calls of {', '.join(withheld[:3])} did nothing, "
                "because they are turned off during grading."
            )
        return Pending(message)


def expect_accuracy(
    trial: "Trial",
    predictions: np.ndarray,
    held_out: "HeldOut",
    split: str,
    dataset: str,
    ceiling: float | None = None,
    run: ProgramRun | None = None,
) -> Passed:
    """Accuracy on one split must be above this check's threshold. A program's `run` may show why not."""
    rows, source = held_out.splits[split], trial.source(dataset)
    overall = float(np.mean(predictions == held_out.labels))
    labels, predictions = held_out.labels[rows], predictions[rows]
    accuracy, threshold = float(np.mean(predictions == labels)), trial.threshold(dataset)
    classes = np.unique(held_out.labels)
    if split == "test" and 0 < len(held_out.class_names) <= _MOST_CLASSES_SHOWN:
        counts = [[int(np.sum((labels == a) & (predictions == b))) for b in classes] for a in classes]
        data = {"classes": list(held_out.class_names), "counts": counts}
        trial.exhibits.append(Exhibit("confusion", f"Confusion matrix: {trial.check.title}", data))
    found = f"{accuracy:.1%} on {len(rows):,} held-out rows of {source.title}"
    if ceiling is not None and accuracy > ceiling and source.kind == "real":
        raise Pending(
            f"{found} is higher than any known result of this architecture. A person must read the code.",
            accuracy,
        )
    if accuracy > threshold:
        return Passed(f"{found}; more than {threshold:.1%} was needed.", accuracy)
    # The rows of a small split are the same for a whole class, and may happen to be hard ones.
    luck = _STANDARD_ERRORS * (threshold * (1 - threshold) / len(rows)) ** 0.5
    if 2 * len(rows) < len(held_out.labels) and threshold - luck < accuracy and overall > threshold:
        return Passed(
            f"{found}. With so few rows, a result can be below {threshold:.1%} by chance. "
            f"All {len(held_out.labels):,} held-out rows give {overall:.1%}.",
            accuracy,
        )
    losses, output = (_losses(run), run.output) if run else (np.zeros(0), "")
    diagnosis = learning_signs.from_the_predictions(predictions, labels, classes)
    diagnosis = diagnosis or learning_signs.from_the_training(predictions, labels, losses, output)
    if held_out.has_names_as_labels and (predictions < 0).mean() > 0.5:
        diagnosis = "The predictions must be the classes' names, as they are written in the training file."
    raise Failed(f"Expected more than {threshold:.1%}, got {found}.", diagnosis, accuracy, cause=diagnosis)


def _curve(title: str, values: np.ndarray) -> Exhibit:
    """At most a few hundred points, each the mean of the steps that it stands for."""
    groups = np.array_split(values, min(len(values), _CURVE_POINTS))
    return Exhibit(
        "curve", title, {"steps": len(values), "values": [float(f"{g.mean():.4g}") for g in groups]}
    )


def _losses(run: ProgramRun) -> np.ndarray:
    try:
        return as_array(run.seen.get("losses"), "losses").ravel()
    except Failed:
        return np.zeros(0)


def _observed_predictions(candidates: Any, held_out: "HeldOut") -> np.ndarray | None:
    """The last predictions that were for the test batch: those for as many other rows score at chance."""
    fitting = [
        candidate
        for candidate in (candidates[-16:] if isinstance(candidates, list | tuple) else [])
        if isinstance(candidate, np.ndarray) and candidate.shape == held_out.labels.shape
    ]
    chance = 1 / len(np.unique(held_out.labels))
    informed = [candidate for candidate in fitting if np.mean(candidate == held_out.labels) > chance + 0.03]
    return (informed or fitting)[-1] if fitting else None
