"""Measures each model on the hidden test labels."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from grader.assignments.blur import training_probes
from grader.assignments.blur.files import TEST_IMAGES
from grader.assignments.blur.versions import MODELS, NUMPY
from grader.authoring import (
    Failed,
    NotRun,
    Passed,
    Solver,
    Trial,
    as_array,
    as_dict,
    as_number,
    expect_accuracy,
)

TARGETS = {"default": 0.85, "custom": 0.995}

_RATES = {"square": 0.2, "log": 4.0, "hinge": 2.0}
# Each a share of that rate, and whether every feature is scaled to the same spread.
_ATTEMPTS = ((1, False), (0.1, False), (0.02, False), (0.02, True))


@dataclass(frozen=True)
class Fit:
    validation: float
    predictions: np.ndarray


def _relied_on(loss: str) -> tuple[str, ...]:
    return "data.read", "forward.scores", f"loss.{loss}", f"gradient.{loss}", "train.update"


def expect_no_timeout(trial: Trial, checks: Iterable[str]) -> None:
    """Block this check if one of these timed out: what never ended on a few rows is not given an hour."""
    for id in checks:
        if id in trial.results and trial.results[id].status == "timed_out":
            raise Failed(f"This check cannot run until {id} passes.", follows=id, status="blocked")


def _fits(trial: Trial) -> dict[tuple[str, str], Fit | Failed]:
    """Train all models in one worker, which reads the images once. A timeout ends them all."""
    fits: dict[tuple[str, str], Fit | Failed] = {}
    overdue: Failed | None = None
    with trial.trainer(trial.view("blur")) as trainer:
        for method in (method for method in TARGETS if not trial.first_failed(f"data.{method}")):
            for loss in MODELS:
                try:
                    expect_no_timeout(trial, _relied_on(loss))
                    fits[method, loss] = overdue or _best_fit(trial, trainer, method, loss)
                except Failed as failure:
                    fits[method, loss] = failure
                    overdue = failure if failure.status == "timed_out" else overdue
    return fits


def _best_fit(trial: Trial, trainer: Solver, method: str, loss: str) -> Fit:
    """Choose the rate on validation. The search ends once the target is clearly met."""
    fits = []
    for share, evenly in _ATTEMPTS:
        question = (NUMPY.model(loss), NUMPY.own_loop(trial), method, share * _RATES[loss], evenly)
        found = as_dict(trainer.ask(training_probes.fit, *question), ["validation", "is_clear"], "Training")
        is_clear = as_array(found["is_clear"], "The test scores")
        if is_clear.shape != (len(TEST_IMAGES),):
            raise Failed(f"{len(TEST_IMAGES):,} test images got {is_clear.size:,} scores.")
        fits.append(Fit(as_number(found["validation"], "The accuracy"), 2 * is_clear - 1))
        if fits[-1].validation > min(TARGETS[method] + 0.02, 0.9985):
            break
    return max(fits, key=lambda fit: fit.validation)


def of_a_model(trial: Trial, method: str, loss: str) -> Passed:
    fit, culprit = trial.once(_fits)[method, loss], trial.first_failed(*_relied_on(loss))
    if isinstance(fit, Failed):
        raise replace(fit, follows=fit.follows or culprit)
    held_out = trial.view("blur").held_out
    try:
        # Under another name than "test", or each of the six would add a confusion matrix to the report.
        held_out = replace(held_out, splits={"all": held_out.splits["test"]})
    except NotRun as reason:
        raise NotRun(f"The model scores {fit.validation:.2%} on validation. {reason}") from None
    try:
        return expect_accuracy(trial, fit.predictions, held_out, "all", "blur")
    except Failed as failure:
        failure.follows = culprit
        if method == "custom" and not failure.follows:
            failure.diagnosis = failure.cause = (
                "The model does well only on validation. "
                "Compute the features in the same way for every split."
                if fit.validation > (failure.measured or 0) + 0.05
                else "The model works, so these features are too weak. See the last written question."
            )
        raise
