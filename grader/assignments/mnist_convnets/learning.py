"""Trains models from scratch with the grader's copy of the given loop. No worker sees a held-out label."""

import re
from typing import Any

import numpy as np

from grader.assignments.mnist_convnets import models, probes
from grader.assignments.mnist_convnets.frameworks import framework
from grader.authoring import Failed, Passed, Pending, Solver, Trial, as_array, as_dict, expect_accuracy
from grader.authoring.notebooks import Notebook

DATASET = "mnist"
GIVEN_FILES = ("digits.py", "training_loop.py", "training.py", "training_pytorch.py")
ALL_DIGITS, BEST_EPOCHS = 60_000, 2
FEW_DIGITS, ROBUST_EPOCHS = 10_000, 3
_TRANSFORMED_ROWS = 5_000  # so an accuracy's standard error is at most 0.7 points
_CEILING = 0.998  # beyond the best published single networks
_UNTRAINED_CEILING = 0.5

notebook = Notebook(probes.MODULE, (DATASET,))


def _given_loop(trial: Trial) -> dict[str, bytes]:
    """Return the grader's copies of the given files, made to import each other."""
    given, prefix = trial.rubric.given_files(), probes.GIVEN
    imported = re.compile(rb"(?m)(?<=^from )(?=(digits|training_loop) )")
    return {prefix + name: imported.sub(prefix.encode(), given[name]) for name in GIVEN_FILES}


def _template(trial: Trial) -> dict[str, bytes]:
    """Return the template of the student's framework, whose original is the one that they measured."""
    files = notebook.template_files(trial)
    return {f"{probes.MODULE}.ipynb": files[framework(trial).template], **_given_loop(trial)}


def _seed(trial: Trial) -> int:
    """Return one seed for a whole class, so that all are held against the same original."""
    return trial.environment.secret.derive("convnets") % (1 << 31)


def _predictions(
    trial: Trial, solver: Solver, name: str, labels: np.ndarray, count: int, epochs: int, images: Any = None
) -> np.ndarray:
    answer = solver.ask(framework(trial).probes.train, name, count, epochs, _seed(trial), images)
    reply = as_dict(answer, ["untrained", "trained"], name)
    untrained, trained = (as_array(reply[key], name).ravel() for key in ("untrained", "trained"))
    if len(trained) != len(labels) or not 0 < len(untrained) <= len(labels):
        raise Failed(f"{name} gave {len(trained):,} predictions for {len(labels):,} digits.")
    if (known := float(np.mean(untrained == labels[: len(untrained)]))) > _UNTRAINED_CEILING:
        raise Pending(
            f"{name} gets {known:.0%} of the digits right before it is trained. Does it load weights?"
        )
    if reply.get("loads"):
        raise Pending(
            f"{name} loads weights, but it must start untrained. Are those weights already trained?"
        )
    return trained


def best(trial: Trial) -> Passed:
    view = trial.view(DATASET)
    with trial.trainer(view, added_files=_given_loop(trial)) as student:
        predictions = _predictions(
            trial, student, "best_model", view.held_out.labels, ALL_DIGITS, BEST_EPOCHS
        )
    return expect_accuracy(trial, predictions, view.held_out, "test", DATASET, _CEILING)


def robust(trial: Trial) -> Passed:
    """Compare robust_model with the original on transformed digits.

    The digits are transformed, and the original is trained, in a worker that has only the template.
    """
    view = trial.view(DATASET)
    rows = view.held_out.splits["test"][:_TRANSFORMED_ROWS]
    labels = view.held_out.labels[rows]

    def accuracy(solver: Solver, name: str) -> float:
        predictions = _predictions(trial, solver, name, labels, FEW_DIGITS, ROBUST_EPOCHS, images)
        return float(np.mean(predictions == labels))

    with trial.baseline_trainer(_template(trial), view) as template:
        images = template.ask(probes.transformed_test, rows, _seed(trial))
        with trial.trainer(view, added_files=_given_loop(trial)) as student:
            own = accuracy(student, "robust_model")
        original = accuracy(template, "original_model")
    found = (
        f"On {len(rows):,} transformed digits, "
        f"robust_model has {own:.1%} and the original has {original:.1%}: "
        f"a gain of {100 * (own - original):.1f} points"
    )
    if own - original < trial.threshold(DATASET) - 1e-9:
        raise Failed(f"{found}. At least {100 * trial.threshold(DATASET):g} points are needed.", measured=own)
    if models.working(trial, "robust_model").traits & {"is_training", "two ways"}:
        doubt = (
            "But a layer without weights behaves differently in training. "
            "Does it distort the training digits?"
        )
        raise Pending(f"{found}. {doubt}", own)
    return Passed(f"{found}.", own)
