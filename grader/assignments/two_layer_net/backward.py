"""Judges the gradients: the cross-entropy's and the penalty's apart."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from grader.assignments.two_layer_net import probes
from grader.assignments.two_layer_net.inputs import Case, fresh_cases, only_on, other_inputs
from grader.authoring import (
    Clues,
    Evaluate,
    Failed,
    Objective,
    Passed,
    Solver,
    Trial,
    as_array,
    expect_close,
    expect_gradient,
    matches,
)


def gradient(trial: Trial, name: str) -> Passed:
    """At reg=0: the penalty's part has a check of its own."""
    case = trial.once(fresh_cases)[0]
    variations = [*(_at(replace(case, X=X)) for X in trial.once(other_inputs)), _at(case.with_other_labels())]
    objective = Objective(_at(case), case.params, variations, loss_check="loss.data")
    verdict = expect_gradient(trial, objective, name, Clues(case.sizes))
    is_the_references = not (verdict.message or trial.first_failed("forward", "loss.data"))
    if name == "b2" and is_the_references and not trial.round:
        for meaning, batch in case.unusual_batches().items():
            expected = batch.gradient(trial.reference, name)
            with only_on(meaning):
                expect_close(batch.gradient(trial.student, name), expected, f"d{name}")
    return verdict


def _at(case: Case) -> Evaluate:
    def evaluate(solver: Solver, params: Mapping[str, np.ndarray]) -> tuple[float, Mapping[str, Any]]:
        at = case.with_params(**params)
        return _value(at, solver), at.gradients(solver)

    return evaluate


def _value(case: Case, solver: Solver, reg: float = 0.0) -> float:
    """Return the loss as one number. If it is an array, take its mean: another check has charged for that."""
    return float(np.mean(as_array(case.loss(solver, reg)[0], "The loss")))


def penalty_gradient(trial: Trial) -> Passed:
    case = trial.once(fresh_cases)[0]

    def added_by_reg(solver: Solver, params: Mapping[str, np.ndarray]) -> tuple[float, Mapping[str, Any]]:
        at = case.with_params(**params)
        value = _value(at, solver, case.reg) - _value(at, solver)
        return value, {name: _difference(at, solver, name) for name in params}

    objective = Objective(added_by_reg, case.params, step=0.05, loss_check="loss.penalty")
    objective.record(trial.reference)
    for name in case.params:
        expected, got = (_difference(case, solver, name) for solver in (trial.reference, trial.student))
        # A wrong shape has been paid for.
        if got.shape != expected.shape and got.size == expected.size:
            got = got.T if got.shape == expected.shape[::-1] else got.reshape(expected.shape)
        if got.shape != expected.shape and trial.first_failed(f"gradient.{name}"):
            continue
        if matches(got, expected if expected.any() else 0 * got, 1e-3):
            continue
        try:
            expect_gradient(trial, objective, name, Clues(case.sizes))
        except Failed as failure:
            raise replace(failure, message=f"What reg={case.reg} adds to {failure.message}") from None
    if not trial.round:
        _expect_no_change(trial, case)
    return Passed()


def _difference(case: Case, solver: Solver, name: str) -> np.ndarray:
    penalised, plain = case.gradient(solver, name, case.reg), case.gradient(solver, name)
    return penalised - plain if penalised.shape == plain.shape else penalised


def _expect_no_change(trial: Trial, case: Case) -> None:
    answer = trial.student.ask(probes.changed_by_loss, case.params, case.X, case.y, case.reg)
    changed = [
        name
        for name in ("params", *case.params, "X", "y")
        if isinstance(answer, list | tuple) and name in answer
    ]
    message = "`loss` must leave X, y and `params` as they are."
    if "params" in changed:
        raise Failed(message, "`loss` adds an entry to `params`, which should hold only the four parameters.")
    if changed:
        in_place = "Assigning an array does not copy it, and `+=`, `*=` and `[...] =` work in place."
        raise Failed(message, f"`loss` changes {' and '.join(changed)}. {in_place}")
