"""Judges `gradient_descent` and `train`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from grader.assignments.mnist_backprop import probes
from grader.assignments.mnist_backprop.inputs import Case, as_matrices, fresh_cases, joined
from grader.checks.answers import as_array, as_items
from grader.checks.diagnosis import Clues, matches
from grader.checks.values import expect_close
from grader.solvers.base import Solver
from grader.trial import Trial
from grader.verdicts import Failed, Passed

_STEPS, _RATE = 5, 1.7
_PARTS = ["error", "backpropagate", "gradient_descent"]


@dataclass(frozen=True)
class Run:
    move: np.ndarray  # of all the weights
    history: Any


def _move(answer: Any, start: list[np.ndarray], name: str) -> np.ndarray:
    weights = as_matrices(answer, len(start), name)
    if (shapes := [W.shape for W in weights]) != (right := [W.shape for W in start]):
        raise Failed(f"{name}: expected the shapes {right}, got {shapes}.", cause=name)
    return joined(weights) - joined(start)


def _regions(weights: list[np.ndarray]) -> dict[str, np.ndarray]:
    def where(layers: list[int], columns: slice) -> np.ndarray:
        masks = [np.zeros(W.shape, bool) for W in weights]
        for index in layers:
            masks[index][:, columns] = True
        return joined(masks)

    every = list(range(len(weights)))
    return {
        "in the bias columns": where(every, slice(-1, None)),
        **{f"in weights[{index}]": where([index], slice(None)) for index in every},
    }


def descent(trial: Trial) -> Passed:
    """Twice, since a velocity kept from the first call would show in the second."""
    rng = trial.rng()
    for case in list(trial.once(fresh_cases).values())[:0:-1]:
        slopes, rate = (
            [rng.normal(size=W.shape).round(3) for W in case.weights],
            round(rng.uniform(0.26, 0.4), 3),
        )
        question = (probes.call, "gradient_descent", case.weights, slopes, rate)
        expected, got = (
            _move(solver.ask(*question), case.weights, "gradient_descent")
            for solver in (trial.reference, trial.student)
        )
        clues = Clues(
            factors={-1: "it goes up the gradient, not down", 1 / rate: "the learning rate is left out"},
            lookalikes={"The weights come back as they were: the new matrices are not kept.": 0 * expected},
            strays={"the weights themselves, as weight decay does": joined(case.weights)},
            regions=_regions(case.weights),
        )
        expect_close(got, expected, "The change of the weights, all in one row", clues)
    return Passed()


def _read(answer: Any, case: Case) -> Run:
    weights, history = as_items(answer, 2, "What train returns")
    if isinstance(history, list) and any(isinstance(W, np.ndarray) and W.ndim == 2 for W in history):
        raise Failed("train returns (history, weights).", "The weights come first.", cause="train's order")
    return Run(_move(weights, case.weights, "The weights from train"), history)


def _train(solver: Solver, case: Case, replaced: list[str], steps: int = _STEPS, *batch_size: int) -> Run:
    return _read(
        solver.ask(probes.train, replaced, case.weights, case.X, case.T, _RATE, steps, *batch_size), case
    )


def _full_batch(trial: Trial) -> tuple[Run, list[Run], list[str]]:
    """The student's run, the reference's of each length, and the functions that were replaced in them."""
    case = trial.once(fresh_cases)[1]
    plain, with_stand_ins = (
        [_train(trial.reference, case, replaced, steps) for steps in range(_STEPS + 2)]
        for replaced in ([], _PARTS)
    )
    if not trial.first_failed("forward.outputs", "loss.error", "gradient.hidden1", "train.descent"):
        return _train(trial.student, case, []), plain, []
    try:  # it may not call the broken function at all
        if matches((run := _train(trial.student, case, [])).move, plain[_STEPS].move):
            expect_close(run.history, plain[_STEPS].history, "The history")
            return run, plain, []
    except Failed:
        pass
    return _train(trial.student, case, _PARTS), with_stand_ins, _PARTS


def updates(trial: Trial) -> Passed:
    run, right, replaced = trial.once(_full_batch)
    case = trial.once(fresh_cases)[1]

    def experiments() -> str | None:
        if matches(_train(trial.student, case, replaced, 1).move, right[1].move):
            return "The first update is right, and later ones are not: does the rate change?"
        return None

    lookalikes = {
        "The weights come back as they were: the result of gradient_descent is not kept.": right[0].move,
        "Only one update is kept: each must start from the weights that the last one left.": right[1].move,
        "It makes one update too few.": right[_STEPS - 1].move,
        "It makes one update too many.": right[_STEPS + 1].move,
        "The gradient is computed once, and used for every update.": _STEPS * right[1].move,
    }
    clues = Clues(lookalikes=lookalikes, regions=_regions(case.weights), experiments=experiments)
    name = f"The change of the weights in {_STEPS} iterations, all in one row"
    try:
        return expect_close(run.move, right[_STEPS].move, name, clues, tolerance=1e-3)
    except Failed as failure:
        failure.follows = None if failure.diagnosis else trial.first_failed("forward", "gradient", "train")
        raise


def history(trial: Trial) -> Passed:
    run, right, _ = trial.once(_full_batch)
    got, expected = as_array(run.history, "The history"), np.array(right[_STEPS].history)
    longer = np.array(right[_STEPS + 1].history)
    # Wrong updates, or a wrong number of them, have been paid for; they leave the first entry as it is.
    if trial.first_failed("train.updates") and got.ndim == 1 and abs(len(got) - _STEPS) <= 1:
        return expect_close(got[0], expected[0], "The history's first entry")
    lookalikes = {
        "Each entry is the error after its update, not before it.": longer[1:],
        "It has an entry too many: the error after the last update.": longer,
        "Only the last error is kept.": expected[-1:] if got.ndim else expected[-1],
    }
    clues = Clues(trial.once(fresh_cases)[1].sizes, lookalikes=lookalikes)
    return expect_close(got, expected, f"The history of {_STEPS} iterations", clues)


def stochastic(trial: Trial) -> Passed:
    """Each row has an input of its own, so a column of the weights moves once for each use of its row."""
    rng, count, rate = trial.rng(), 120, 0.01
    start = [np.column_stack([rng.uniform(-0.8, 0.8, (4, count)).round(3), np.zeros(4)])]
    case = Case(start, np.eye(count), np.eye(4)[rng.integers(4, size=count)])
    errors = np.sum((case.outputs(trial.reference) - case.T) ** 2, axis=1) / 2

    def columns(solver: Solver, steps: int, batch_size: int | None) -> tuple[np.ndarray, Any]:
        run = _read(solver.ask(probes.train, [], start, case.X, case.T, rate, steps, batch_size), case)
        return run.move.reshape(4, -1)[:, :-1], run.history

    once_each = columns(trial.reference, 1, None)[0] * count
    for size, steps in ((6, 1), (7, 12), (60, 5)):
        moves, recorded = columns(trial.student, steps, size)
        uses = (moves * once_each).sum(axis=0) / (once_each**2).sum(axis=0) * size
        setting = f"With {count} rows, batch_size={size} and max_iterations={steps}"
        if matches(uses, np.full(count, size / count)):
            raise Failed("Not attempted: `batch_size` changes nothing.")
        if not matches(moves * size, once_each * np.abs(uses), 0.1):
            message = f"{setting}, some rows' weights moved away from their targets."
            raise Failed(message, "The batch's targets are not picked together with its rows.")
        _expect_uses(uses, size, steps, setting)
        recorded = as_array(recorded, "The history")
        if recorded.shape != (steps,):
            raise Failed(f"{setting}, the history has the shape {recorded.shape}, not {(steps,)}.")
        if steps == 1 and not trial.first_failed("forward", "loss", "train.history"):
            whole = {"It is the error on all rows, not on the batch's.": errors.mean()}
            on_batch = errors @ uses.round() / size
            expect_close(recorded[0], on_batch, "The history's entry", Clues(lookalikes=whole))
    return Passed()


def _expect_uses(uses: np.ndarray, size: int, steps: int, setting: str) -> None:
    """Any random choice will do, with replacement or without, in epochs or not."""
    used = np.flatnonzero(uses > 0.01 * uses.max())
    if not abs(uses.sum() / (size * steps) - 1) < 0.05:
        if steps == 1 and len(used) > size:
            epochs = len(used) > len(uses) / 2 and abs(uses.sum() / len(uses) - 1) < 0.1
            diagnosis = "max_iterations counts passes here, but should count updates." if epochs else None
            raise Failed(f"{setting}, it used {len(used)} rows.", diagnosis)
        raise Failed(f"{setting}, the weights moved as by {uses.sum():.3g} rows, not by {size * steps}.")
    if steps > 1 and len(used) <= size:
        raise Failed(f"{setting}, it used only {len(used)} rows.", "Every update uses the same batch.")
    if steps * size < len(uses) and steps > 1 and used.tolist() == list(range(size * steps)):
        raise Failed(f"{setting}, it used the first {len(used)} rows.", "The rows are not picked at random.")
