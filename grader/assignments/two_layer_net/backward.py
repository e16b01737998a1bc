"""Judges the gradients: the cross-entropy's and the penalty's apart."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from grader.assignments.two_layer_net.inputs import ALWAYS_OFF, ALWAYS_ON, Case, fresh_cases
from grader.checks.diagnosis import Clues, matches
from grader.checks.gradients import Evaluate, Objective, Params, expect_gradient
from grader.solvers.base import Solver
from grader.trial import Trial
from grader.verdicts import Failed, Passed


def gradient(trial: Trial, name: str) -> Passed:
    """At reg=0: the penalty's part has a check of its own."""
    case, other = trial.once(fresh_cases)[:2]
    variations = [_at(replace(case, X=other.X)), _at(case.with_other_labels())]
    sometimes_off = np.arange(case.sizes["H"]) != ALWAYS_ON
    regions = {
        "W1": {"for hidden units that are off: the ReLU passes no gradient back there": sometimes_off},
        "W2": {"for hidden units that are off: it needs their values after the ReLU": sometimes_off[:, None]},
        "b2": {},
    }

    def experiments() -> str | None:
        got = case.gradient(trial.student, name)
        if matches(case.with_other_labels().gradient(trial.student, name), got):
            return "It does not depend on the labels."
        if not matches(case.with_params(b2=case.params["b2"] + 1).gradient(trial.student, name), got):
            return (
                "It changes when the same number is added to every score, which a softmax ignores: "
                "the backward pass starts from the scores, where it needs the probabilities."
            )
        if abs(case.gradient(trial.student, "b2").sum()) > 0.01 and not _is_right(trial, case, "W2"):
            return (
                "The entries of db2 do not add up to zero, as they must when each row's probabilities add "
                "up to one: the backward pass does not start from probabilities and one label a row."
            )
        if name in ("W1", "b1") and got[..., ALWAYS_OFF].any() and not trial.first_failed("forward"):
            return (
                "A hidden unit that is off for every row has a gradient: the ReLU's mask is not its input's."
            )
        return None

    N = len(case.X)
    factors = {
        N: "the loss is a mean",
        1 / N: "it is divided by N twice",
        -1: "it points downhill, not uphill",
    }
    clues = Clues(case.sizes, factors, regions=regions.get(name, regions["W1"]), experiments=experiments)
    return expect_gradient(
        trial, Objective(_at(case), case.params, variations, loss_check="loss.data"), name, clues
    )


def _at(case: Case) -> Evaluate:
    return lambda solver, params: case.with_params(**params).loss(solver)


def _is_right(trial: Trial, case: Case, name: str) -> bool:
    return matches(case.gradient(trial.student, name), case.gradient(trial.reference, name))


def penalty_gradient(trial: Trial) -> Passed:
    case = trial.once(fresh_cases)[0]

    def added_by_reg(solver: Solver, params: Params) -> tuple[float, Mapping[str, Any]]:
        at = case.with_params(**params)
        value = at.loss(solver, case.reg)[0] - at.loss(solver)[0]
        return value, {name: _difference(at, solver, name) for name in params}

    objective = Objective(added_by_reg, case.params, step=0.05, loss_check="loss.penalty")
    for name, value in case.params.items():
        got, expected = (objective.gradient(solver, name) for solver in (trial.student, trial.reference))
        # A wrong shape has been paid for.
        if got.shape != expected.shape and got.size == expected.size:
            got = got.T if got.shape == expected.shape[::-1] else got.reshape(expected.shape)
        if matches(got, expected if expected.any() else 0 * got, 1e-3):
            continue
        try:
            expect_gradient(trial, objective, name, Clues(case.sizes))
        except Failed as failure:
            failure.message = f"What reg={case.reg} adds to {failure.message}"
            failure.diagnosis = _explain_penalty(name, got, case.reg * value) or failure.diagnosis
            raise
    return Passed()


def _difference(case: Case, solver: Solver, name: str) -> np.ndarray:
    penalised, plain = case.gradient(solver, name, case.reg), case.gradient(solver, name)
    return penalised - plain if penalised.shape == plain.shape else penalised


def _explain_penalty(name: str, got: np.ndarray, term: np.ndarray) -> str | None:
    if not got.any():
        return f"d{name} does not depend on reg: the penalty's gradient is missing."
    factor = np.vdot(got, term) / np.vdot(term, term) if got.shape == term.shape else np.nan
    if not matches(got, factor * term, 1e-3):
        return None
    if name.startswith("b"):
        return f"d{name} has a penalty term, but the biases are not penalised."
    return f"The part of d{name} that comes from reg is {factor:.3g} × the expected penalty term."
