"""Judges `backward`. It is right if it is the reference's, or the gradient of the student's own loss."""

import contextlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from grader.assignments.blur import probes
from grader.assignments.blur.inputs import Case, fresh_cases
from grader.assignments.blur.losses import is_penalised, loss_of
from grader.assignments.blur.versions import NUMPY
from grader.authoring import (
    Absent,
    Evaluate,
    Failed,
    Objective,
    Passed,
    Solver,
    Trial,
    as_array,
    as_dict,
    as_number,
    expect_gradient,
    matches,
)


class _MisusesWeights(Failed):
    """A mistake of `backward` for which a wrong `forward` is no excuse."""


class _Answer(NamedTuple):
    loss: float  # NaN if there is none
    gradient: np.ndarray


def _ask(solver: Solver, name: str, case: Case) -> _Answer:
    answer = solver.ask(probes.gradient, NUMPY.model(name), case.w, case.x, case.y)
    found = as_dict(answer, ["gradient", "moved"], "backward")
    if found["moved"] is True:
        raise _MisusesWeights(
            "backward changed w.", "backward should only return the gradient. update_step changes w."
        )
    loss = np.nan
    with contextlib.suppress(Failed):
        loss = as_number(found.get("loss"), "The loss")
    return _Answer(loss, as_array(found["gradient"], "backward"))


def gradient(trial: Trial, name: str) -> Passed:
    case = trial.once(fresh_cases)[0]
    right = _ask(trial.reference, name, case)
    kept = trial.reference.later(probes.kept_batch, NUMPY.model(), case.w, case.x)
    try:
        own = _ask(trial.student, name, case)
        _expect_no_penalty(trial, name, case)
        return _expect_gradient(trial, name, own, right)
    except Failed as failure:
        if not isinstance(failure, Absent | _MisusesWeights) and (cause := trial.first_failed("forward")):
            if _is_right_without_forward(trial, name, case, right, kept()):
                return Passed("The gradient will be right when `forward` is right.")
            failure.follows, failure.diagnosis = cause, None
        raise


def _expect_no_penalty(trial: Trial, name: str, case: Case) -> None:
    small, large = (_ask(trial.student, name, idle).gradient for idle in case.with_idle_weights())
    if not np.isfinite(small).all() or matches(large, small):
        return
    with contextlib.suppress(Failed):
        if is_penalised(trial, NUMPY, name):  # the loss has it too, and has paid for it
            return
    raise _MisusesWeights(
        "With the same scores, features and labels, the gradient changes with the weights.",
        "The gradient needs only the scores, the features and the labels. The loss has no penalty term on w.",
    )


def _expect_gradient(trial: Trial, name: str, own: _Answer, right: _Answer) -> Passed:
    case, *others = trial.once(fresh_cases)
    # The square loss may go without its ½. Its gradient must then too; if the loss is wrong, either will do.
    scale = 1
    if name == "square" and not matches(own.loss, right.loss):
        scale = 2 if matches(own.loss, 2 * right.loss) or matches(own.gradient, 2 * right.gradient) else 1

    def at(inputs: Case) -> Evaluate:
        def evaluate(solver: Solver, params: Mapping[str, np.ndarray]) -> tuple[float, Mapping[str, Any]]:
            found = _ask(solver, name, replace(inputs, w=params["w"]))
            factor = 1 if solver is trial.student else scale
            return factor * found.loss, {"w": factor * found.gradient}

        return evaluate

    variations = [at(replace(case, x=other.x, y=other.y)) for other in others]
    variations.append(at(replace(case, y=-case.y)))
    objective = Objective(at(case), {"w": case.w}, variations, step=5e-4, loss_check=f"loss.{name}")
    try:
        return expect_gradient(trial, objective, "w", case.clues)
    except Failed as failure:
        if name == "square" and scale == 1 and matches(own.gradient, 2 * right.gradient):
            failure.diagnosis = (
                "Your loss has the factor ½, but this is the gradient of the loss without that factor."
            )
        elif scale == 2 and matches(own.gradient, right.gradient):
            failure.diagnosis = (
                "Your loss has no factor ½, but this is the gradient of the loss with that factor."
            )
        raise


def _is_right_without_forward(trial: Trial, name: str, case: Case, right: _Answer, kept: np.ndarray) -> bool:
    """Whether `backward` is right with right scores and a right `self.x`, or else with 784 features."""
    for x in (kept, case.x):
        with contextlib.suppress(Failed):
            answer = trial.student.ask(probes.backward_alone, NUMPY.model(name), case.w, x, case.y, case.f)
            got = as_array(answer, "backward")
            if name == "square":  # with or without its ½, as long as the loss does not disagree
                for scale, other_scale in (1, 2), (2, 1):
                    if matches(got, scale * right.gradient):
                        own_loss = loss_of(trial.student, NUMPY, name, case)
                        return not matches(own_loss, other_scale * right.loss)
            elif matches(got, right.gradient):
                return True
    with contextlib.suppress(Failed):
        wide = case.widened()
        return matches(_ask(trial.student, name, wide).gradient, replace(case, w=right.gradient).widened().w)
    return False
