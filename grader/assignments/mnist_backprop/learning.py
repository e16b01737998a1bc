"""Judges `gradient_descent` and `train`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from grader.assignments.mnist_backprop import probes
from grader.assignments.mnist_backprop.inputs import Case, as_matrices, fresh_cases, joined
from grader.authoring import Clues, Failed, Passed, Solver, Trial, as_array, as_items, expect_close

_STEPS, _RATE = 5, 1.7


@dataclass(frozen=True)
class Run:
    move: np.ndarray  # of all the weights, in one row
    history: Any


def _move(answer: Any, start: list[np.ndarray], name: str) -> np.ndarray:
    weights = as_matrices(answer, len(start), name)
    if (shapes := [W.shape for W in weights]) != (right := [W.shape for W in start]):
        diagnosis = "The list is in reverse order." if shapes[::-1] == right else None
        raise Failed(f"{name}: expected the shapes {right}, got {shapes}.", diagnosis, cause=name)
    return joined(weights) - joined(start)


def descent(trial: Trial) -> Passed:
    """Judge `gradient_descent` on two calls, so that a velocity kept from the first one shows."""
    rng, cases = trial.rng(), trial.once(fresh_cases)
    for case in (cases[3], cases[1]):
        slopes = [rng.normal(size=W.shape).round(3) for W in case.weights]
        question = (probes.call, "gradient_descent", case.weights, slopes, round(rng.uniform(0.26, 0.4), 3))
        expected, got = (
            _move(solver.ask(*question), case.weights, "gradient_descent")
            for solver in (trial.reference, trial.student)
        )
        clues = Clues(
            lookalikes={"The returned weights are unchanged: the new weights are not kept.": 0 * got}
        )
        expect_close(got, expected, "The change of the weights, all in one row", clues)
    return Passed()


def train(solver: Solver, case: Case, rate: float = _RATE, steps: int = _STEPS, *batch_size: Any) -> Run:
    answer = solver.ask(probes.call, "train", case.weights, case.X, case.T, rate, steps, *batch_size)
    if isinstance(answer, list | tuple) and answer and all(map(_is_matrix, answer)):
        raise Failed("train returns only the weights.", "Return (weights, history).", cause="train's result")
    weights, history = as_items(answer, 2, "What train returns")
    if isinstance(history, list | tuple) and any(map(_is_matrix, history)):
        raise Failed(
            "train returns (history, weights).", "The weights should come first.", cause="train's order"
        )
    return Run(_move(weights, case.weights, "The weights from train"), history)


def _is_matrix(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.ndim == 2


def updates(trial: Trial) -> Passed:
    case = trial.once(fresh_cases)[1]

    def right_move(steps: int) -> Any:
        return trial.reference.when_needed(lambda: train(trial.reference, case, steps=steps).move)

    lookalikes = {
        "The returned weights are unchanged: the result of gradient_descent is not kept.": right_move(0),
        "Only one update is kept. Each update must start from the previous result.": right_move(1),
        "train makes one update fewer than it should.": right_move(_STEPS - 1),
        "train makes one update more than it should.": right_move(_STEPS + 1),
    }
    expected, run = train(trial.reference, case), train(trial.student, case)
    name = f"The change of the weights in {_STEPS} iterations, all in one row"
    expect_close(run.move, expected.move, name, Clues(case.sizes, lookalikes=lookalikes), tolerance=1e-3)
    usual, few = run.history, train(trial.student, case, rate=1e-12).history
    if isinstance(usual, list | tuple) and isinstance(few, list | tuple) and len(few) < len(usual):
        message = f"With a tiny learning rate, {_STEPS} iterations left {len(few)} entries in the history."
        raise Failed(
            message, "train stops early when the error no longer falls. It should make all the updates."
        )
    return Passed()


def history(trial: Trial) -> Passed:
    case = trial.once(fresh_cases)[1]
    expected = np.array(train(trial.reference, case).history)
    got = as_array(train(trial.student, case).history, "The history")
    # Wrong updates, or a wrong number of them, have been paid for. They leave the first entry as it is.
    if trial.first_failed("train.updates") and got.ndim == 1 and got.size:
        try:
            return expect_close(got[0], expected[0], "The history's first entry")
        except Failed as failure:
            raise Failed(failure.message, follows="train.updates") from None
    return expect_close(got, expected, f"The history of {_STEPS} iterations", Clues(case.sizes))
