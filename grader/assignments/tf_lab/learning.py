"""Judges `train`, what each network has learned after one epoch of it, and the confusion matrix."""

import contextlib
import re
from dataclasses import replace
from typing import Any

import numpy as np

from grader.assignments.tf_lab import networks, probes
from grader.checks.accuracy import expect_accuracy
from grader.checks.answers import as_array, as_dict
from grader.checks.diagnosis import Clues, matches
from grader.checks.values import expect_close
from grader.solvers.live import LiveSolver
from grader.trial import Trial
from grader.verdicts import Failed, Passed

DATASET = "cifar10"
_RATE = 0.4
_ATTEMPTS, _NEAR_MISS = 3, 0.02
# What an error in `train` means, given that the model is the grader's own.
_ERRORS = {
    r"Cannot feed .* for .*\(64\b": "The last batch is short, so a placeholder's first size must be None.",
    r"'function' object is not (subscript|iter)able": "init_fn is passed on without being called.",
    r"\*: 'float' and 'NoneType'": "A gradient is None: training_step has other variables than the scores "
    "were built from. Is init_fn called twice?",
}


def _scores(answer: Any) -> np.ndarray:
    found = as_dict(answer, ["init_fn", "model_fn"], "train")
    for name in ("model_fn", "init_fn"):
        if as_array(found[name], name).sum() == 0:
            raise Failed(
                f"train never calls {name}.", "It must train whichever network it is given.", cause=name
            )
    if "scores" not in found:
        raise Failed("train runs no session.", cause="no session")
    return as_array(found["scores"], "The scores after training")


def steps(trial: Trial) -> Passed:
    """Two full batches and a short one, on a model of the grader's own."""
    rng, count = trial.rng(), 2 * probes.BATCH_SIZE + 7
    data = rng.standard_normal((count, 3), np.float32), rng.integers(10, size=count)

    def weights_at(rate: float) -> np.ndarray:
        return _scores(trial.reference.ask(probes.train_small_model, *data, rate))

    expected, at_usual_rate = weights_at(_RATE), weights_at(probes.LEARNING_RATE)
    try:
        got = _scores(trial.student.ask(probes.train_small_model, *data, _RATE))
    except Failed as failure:
        fitting = (text for pattern, text in _ERRORS.items() if re.search(pattern, failure.message))
        failure.diagnosis = next(fitting, failure.diagnosis)
        raise
    if matches(got, expected):
        return Passed()
    diagnoses = {
        "No weight changes. Only evaluating the loss that training_step returns takes a step.": not got.any(),
        f"It trains at a rate of {probes.LEARNING_RATE}, whatever learning_rate is.": matches(
            got, at_usual_rate
        ),
    }
    if diagnosis := next((text for text, fits in diagnoses.items() if fits), None):
        raise Failed(
            f"Three steps at a rate of {_RATE} leave a small linear model with the wrong weights.", diagnosis
        )
    return expect_close(got, expected, "A small linear model's weights after three steps")


def one_epoch(trial: Trial, network: networks.Architecture) -> Passed:
    try:
        with networks.asked(trial) as student:  # what cannot take one step fails before any data is read
            _scores(student.ask(probes.train_network, network.function, "blank"))
        return _measure(trial, network)
    except Failed as failure:
        raise replace(failure, follows=_cause(trial)) from None


def _measure(trial: Trial, network: networks.Architecture) -> Passed:
    """A network whose code has passed every check, and that only just misses, was unlucky: it runs again."""
    view, threshold = trial.view(DATASET), trial.threshold(DATASET)
    # No choice is made on the validation rows here, so they count too, and luck matters less.
    labels = view.held_out.labels
    held_out = replace(view.held_out, splits={"test": np.arange(len(labels))})
    data = "stand-in" if trial.first_failed("data.normalised", "data.statistics") else "own"
    job = networks.with_working_flatten(trial, trial.training_job(view))
    for attempt in range(_ATTEMPTS):
        own_seed = replace(job, seed=job.seed + attempt)
        with contextlib.closing(LiveSolver(trial.grader.sandbox, own_seed, trial.observations)) as trainer:
            scores = _scores(trainer.ask(probes.train_network, network.function, data))
        if scores.shape != (len(labels), 10):
            raise Failed(f"Expected scores of the shape {(len(labels), 10)}, got {scores.shape}.")
        predictions = scores.argmax(axis=1)
        if _cause(trial) or not 0 <= threshold - np.mean(predictions == labels) < _NEAR_MISS:
            break
    passed = expect_accuracy(trial, predictions, held_out, "test", DATASET, ceiling=0.7)
    return replace(passed, message=f"{passed.message} This was run {attempt + 1}.") if attempt else passed


def _cause(trial: Trial) -> str | None:
    name = trial.check.id.partition(".")[2]
    return trial.first_failed(f"forward.{name}", f"init.{name}_shapes", f"init.{name}_weights", "train")


def confusion_matrix(trial: Trial) -> Passed:
    """The highest class is absent, as it may be from a small set of predictions."""
    true, predicted = trial.rng().integers(9, size=(2, 150))
    function = f"{probes.LAB}.confusion_matrix"
    expected = trial.reference.ask(function, true, predicted)
    try:
        got = trial.student.ask(function, true, predicted)
    except Failed as failure:
        if "does not define" in failure.message:
            return Passed("The matrices are made some other way.")
        raise
    lookalikes = {
        "Rows and columns are swapped: a row is a true class.": expected.T,
        "No count passes 1: `+=` with arrays as indices adds once to each place.": expected > 0,
        "It has a row only for the classes that occur, not for all 10.": expected[:9, :9],
    }
    return expect_close(got, expected, "confusion_matrix", Clues(lookalikes=lookalikes))
