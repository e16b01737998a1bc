"""Judges `train` when it is given a `batch_size`."""

from dataclasses import replace
from typing import Any

import numpy as np

from grader.assignments.mnist_backprop.inputs import Case
from grader.assignments.mnist_backprop.learning import train
from grader.authoring import Failed, NotAttempted, Passed, Solver, Trial, as_array, matches

_ROWS, _RATE = 120, 0.01


def descent(trial: Trial) -> Passed:
    try:
        return _judge(trial)
    except Failed as failure:
        if cause := trial.first_failed("forward.outputs", "loss.error"):
            failure.follows, failure.diagnosis = cause, None
        raise


def _judge(trial: Trial) -> Passed:
    """Work out from the weights which rows each update used.

    Each row has an input of its own, so a column of the weights moves once for each use of its row.
    """
    rng, count = trial.rng(), _ROWS
    start = [np.column_stack([rng.uniform(-0.8, 0.8, (4, count)).round(3), np.zeros((4, 281))])]
    case = Case(start, np.eye(count, count + 280), np.eye(4)[rng.integers(4, size=count)])

    def columns(solver: Solver, steps: int, batch_size: int | None) -> tuple[np.ndarray, Any]:
        run = train(solver, case, _RATE, steps, batch_size)
        return run.move.reshape(4, -1)[:, :count], run.history

    once_each = columns(trial.reference, 1, None)[0] * count
    for size, steps in ((6, 1), (7, 12), (60, 5)):
        moves, recorded = columns(trial.student, steps, size)
        uses = (moves * once_each).sum(axis=0) / (once_each**2).sum(axis=0) * size
        setting = f"With {count} rows, batch_size={size} and max_iterations={steps}"
        if matches(uses, np.full(count, size / count)):
            raise NotAttempted(
                "Not attempted: `batch_size` changes nothing.", "Every update uses all the rows."
            )
        if not matches(moves * size, once_each * np.abs(uses), 0.1):
            message = f"{setting}, some rows' weights moved away from their targets."
            raise Failed(message, "The batch's targets do not belong to the batch's rows.")
        _expect_uses(uses, size, steps, setting)
        recorded = as_array(recorded, "The history")
        if recorded.shape != (steps,):
            message = f"{setting}, the history has the shape {recorded.shape}, not {(steps,)}."
            raise Failed(
                message,
                "The history needs one entry for each update.",
                follows=trial.first_failed("train.history"),
            )
        if steps == 1 and not trial.first_failed("forward", "loss", "train.history"):
            rows = np.repeat(np.arange(count), uses.round().astype(int))
            on_batch = replace(case, X=case.X[rows], T=case.T[rows]).error(trial.student)
            if not matches(recorded[0], on_batch):
                raise Failed(
                    f"{setting}, the history's entry is {recorded[0]:.6g}. It should be the error on "
                    f"the update's rows, before the update: {on_batch:.6g}."
                )
    return Passed()


def _expect_uses(uses: np.ndarray, size: int, steps: int, setting: str) -> None:
    """Check how often each row was used.

    Any random choice will do, with replacement or without, in epochs or not.
    """
    used = np.flatnonzero(uses > 0.01 * uses.max())
    if not abs(uses.sum() / (size * steps) - 1) < 0.05:
        if steps == 1 and len(used) > size:
            epochs = len(used) > len(uses) / 2 and abs(uses.sum() / len(uses) - 1) < 0.1
            diagnosis = (
                "max_iterations counts passes over the data here, but should count updates."
                if epochs
                else None
            )
            raise Failed(f"{setting}, train used {len(used)} rows.", diagnosis)
        raise Failed(
            f"{setting}, the weights moved as if train used {uses.sum():.3g} rows. "
            f"It should use {size * steps}."
        )
    if steps == 1 and len(used) == 1:
        raise Failed(f"{setting}, train used one row.", "Each update must use batch_size rows.")
    if steps == 1 and len(used) > size:
        raise Failed(f"{setting}, train used {len(used)} rows.", "A batch has more than batch_size rows.")
    if steps > 1 and len(used) <= size:
        raise Failed(
            f"{setting}, train used only {len(used)} rows.",
            "Every update uses the same batch. "
            "It is drawn only once, or with a fixed seed, or from too few rows "
            "(for example, when the batch overwrites X and T).",
        )
    if steps * size < len(uses) and steps > 1 and used.tolist() == list(range(len(used))):
        raise Failed(
            f"{setting}, train used the first {len(used)} rows.",
            "The rows are taken in order. They should be drawn at random.",
        )
