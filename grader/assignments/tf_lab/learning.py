"""Judges `train`, what each network has learned after one epoch of it, and the confusion matrix."""

from dataclasses import replace
from typing import Any

import numpy as np

from grader.assignments.tf_lab import data_probes, probes
from grader.assignments.tf_lab.networks import Architecture
from grader.authoring import (
    Absent,
    Failed,
    Passed,
    Raised,
    Trial,
    as_array,
    as_dict,
    expect_accuracy,
    expect_close,
    matches,
)

DATASET = "cifar10"
_RATE = 0.4
_RUNS, _NEAR_MISS = 3, 0.02


def _scores(answer: Any) -> np.ndarray:
    found = as_dict(answer, ["init_fn", "model_fn"], "train")
    for name in ("model_fn", "init_fn"):
        if not as_array(found[name], name).any():
            reason = "train must use the network that it is given."
            raise Failed(f"train never calls {name}.", reason, cause=name)
    if "scores" not in found:
        raise Failed("train runs no session.", cause="no session")
    return as_array(found["scores"], "The scores after training")


def steps(trial: Trial) -> Passed:
    """Train a model of the grader's own on two full batches and a short one."""
    rng, count = trial.rng(), 2 * probes.BATCH_SIZE + 7
    data = rng.standard_normal((count, 3), np.float32), rng.integers(10, size=count)
    expected = _scores(trial.reference.ask(probes.train_small_model, *data, _RATE))
    try:
        got = _scores(trial.student.ask(probes.train_small_model, *data, _RATE))
    except Raised as failure:
        raise replace(failure, diagnosis=lambda: _miswiring(trial)) from None
    return expect_close(got, expected, f"A small model's weights after three steps at a rate of {_RATE}")


def _miswiring(trial: Trial) -> str | None:
    """Name a mistake in the graph. Its exception comes much later, from the given code."""
    found = trial.student.ask(probes.wiring)
    for shape, is_float in found["placeholders"]:
        if shape[0] is not None:
            return "Batches differ in size, so a placeholder's first size must be None."
        if len(shape) == 1 and is_float:
            return "The labels are floats. training_step needs class numbers, which are integers."
        if len(shape) not in (1, 4):
            return (
                f"A placeholder has the shape {str(shape)[:40]}. Images have four axes, and labels have one."
            )
    if found["init_fn"] > 1:
        return "init_fn is called twice, so training_step and the model get different variables."
    if found["model_fn"] and not found["init_fn"]:
        return (
            "model_fn is called, but init_fn is never called. "
            "Do you pass init_fn itself instead of its result?"
        )
    return None


def one_epoch(trial: Trial, network: Architecture) -> Passed:
    try:
        # What cannot take one step fails before any data is read.
        _scores(trial.student.ask(probes.train_on_blanks, network.function))
        return _measure(trial, network)
    except Failed as failure:
        raise replace(failure, follows=_earlier_failure(trial)) from None


def _measure(trial: Trial, network: Architecture) -> Passed:
    """Train and test the network. If its code is right and it only just misses, it runs again."""
    view, threshold = trial.view(DATASET), trial.threshold(DATASET)
    # No choice is made on the validation rows here, so they count too, and luck matters less.
    labels = view.held_out.labels
    held_out = replace(view.held_out, splits={"test": np.arange(len(labels))})
    for run in range(_RUNS):
        with trial.trainer(view, run=run) as trainer:
            scores = _scores(trainer.ask(probes.train_on_dataset, network.function))
        if scores.shape != (len(labels), 10):
            raise Failed(f"Expected scores of the shape {(len(labels), 10)}, got {scores.shape}.")
        predictions = scores.argmax(axis=1)
        if _earlier_failure(trial) or not 0 <= threshold - np.mean(predictions == labels) < _NEAR_MISS:
            break
    passed = expect_accuracy(trial, predictions, held_out, "test", DATASET, ceiling=0.7)
    return replace(passed, message=f"{passed.message} This was run {run + 1}.") if run else passed


def _earlier_failure(trial: Trial) -> str | None:
    name = trial.check.id.partition(".")[2]
    return trial.first_failed(f"forward.{name}", f"init.{name}_shapes", f"init.{name}_weights", "train")


def confusion_matrix(trial: Trial) -> Passed:
    """Compare the counts. The highest class is absent, as it may be from a small set of predictions."""
    true, predicted = trial.rng().integers(9, size=(2, 150))
    function = f"{data_probes.LAB}.confusion_matrix"
    expected = trial.reference.ask(function, true, predicted)
    try:
        got = as_array(trial.student.ask(function, true, predicted), "confusion_matrix")
    except Absent as absent:
        if absent.is_blank or not absent.name:
            raise
        return Passed("The matrices are made some other way.")
    if matches(got, expected.T):
        raise Failed(
            "confusion_matrix is transposed.",
            "Rows and columns are swapped. Each row should be a true class.",
        )
    return expect_close(got, expected, "confusion_matrix")
