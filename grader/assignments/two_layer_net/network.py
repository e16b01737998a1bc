"""Judges the scores, the loss, the gradients and the predictions.

Students get this file with their self-check, so what a mistake would give is not computed here: the
reference is asked, with inputs changed so that it has the same effect.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from grader.assignments.two_layer_net import probes
from grader.assignments.two_layer_net.inputs import ALWAYS_OFF, ALWAYS_ON, Case, fresh_cases, fresh_rows
from grader.checks.answers import as_array
from grader.checks.diagnosis import Clues, explain, matches
from grader.checks.gradients import Evaluate, Objective, Params, expect_gradient
from grader.checks.values import expect_close, legend
from grader.solvers.base import Solver
from grader.trial import Trial
from grader.verdicts import Failed, Passed

_ALL_UNITS_ON = 16.0  # a bias that no input outweighs


def scores(trial: Trial) -> Passed:
    case = trial.once(fresh_cases)[0]

    def experiments() -> str | None:
        W2 = case.params["W2"].copy()
        W2[ALWAYS_OFF] += 1
        if not matches(case.with_params(W2=W2).scores(trial.student), case.scores(trial.student)):
            return (
                "A hidden unit whose input is negative still reaches the scores: the activation is no ReLU."
            )
        return None

    clues = Clues(
        case.sizes,
        lookalikes=_forward_mistakes(trial, case),
        parts={"the bias b2": case.params["b2"]},
        experiments=experiments,
    )
    return expect_close(case.scores(trial.student), case.scores(trial.reference), "loss(X)", clues)


def _forward_mistakes(trial: Trial, case: Case) -> dict[str, Callable[[], np.ndarray]]:
    b1, W2, b2 = (case.params[name] for name in ("b1", "W2", "b2"))

    def with_biases(first: np.ndarray, second: np.ndarray) -> Callable[[], np.ndarray]:
        return trial.reference.later(probes.scores, case.with_params(b1=first, b2=second).params, case.X)

    return {
        "The bias b1 is left out of the forward pass.": with_biases(0 * b1, b2),
        "The bias b2 is left out of the forward pass.": with_biases(b1, 0 * b2),
        "Both biases are left out of the forward pass.": with_biases(0 * b1, 0 * b2),
        "The bias b1 is subtracted instead of added.": with_biases(-b1, b2),
        "The bias b1 is added after the ReLU instead of before it.": with_biases(0 * b1, b2 + b1 @ W2),
        "The ReLU is missing: the hidden layer is linear.": with_biases(
            b1 + _ALL_UNITS_ON, b2 - _ALL_UNITS_ON * W2.sum(axis=0)
        ),
    }


def data_loss(trial: Trial) -> Passed:
    cases = trial.once(fresh_cases)
    case, N = cases[0], len(cases[0].X)

    def experiments() -> str | None:
        value = case.loss(trial.student)[0]
        twice = replace(case, X=np.tile(case.X, (2, 1)), y=np.tile(case.y, 2))
        symptoms = {
            "It does not depend on the labels.": (case.with_other_labels(), True),
            "It changes when the same number is added to every score, which a softmax ignores: "
            "the scores are not turned into probabilities.": (
                case.with_params(b2=case.params["b2"] + 1),
                False,
            ),
            "It changes when the batch is repeated, so it is no mean of each row's own loss: "
            "check the axis of each sum.": (twice, False),
        }
        for symptom, (other, stays) in symptoms.items():
            if matches(np.array(other.loss(trial.student)[0]), value) == stays:
                return symptom
        return None

    factors = {
        N: "the loss is a mean over the rows, not a sum",
        1 / N: "it is divided by N twice",
        1 / case.sizes["C"]: "the mean is over the rows, not over all the scores",
        -1: "the cross-entropy is minus the log-probability",
        1 / np.log(2): "it takes logarithms to base 2, not natural ones",
        1 / np.log(10): "it takes logarithms to base 10, not natural ones",
    }
    clues = Clues(case.sizes, factors, experiments=experiments)
    expected, got = (np.array([each.loss(s)[0] for each in cases]) for s in (trial.reference, trial.student))
    if not matches(got, expected) and (own := _own_scores(trial, cases)):
        # A mistake in the forward pass has been paid for.
        expected = np.array([_cross_entropy(s, each.y) for s, each in zip(own, cases, strict=True)])
    if matches(got, expected):
        return Passed()
    worst = np.nan_to_num(np.abs(got - expected), nan=np.inf).argmax()
    message = f"The loss at reg=0: expected {expected[worst]:.6g}, got {got[worst]:.6g}."
    raise Failed(message, explain(got, expected, clues))


def _cross_entropy(scores: np.ndarray, y: np.ndarray) -> float:
    return float(np.mean(np.logaddexp.reduce(scores.T - np.choose(y, scores.T))))


def _own_scores(trial: Trial, cases: list[Case]) -> list[np.ndarray] | None:
    """The student's scores, where they are wrong but a real attempt, and are not already probabilities."""
    if not trial.first_failed("forward.scores"):
        return None
    try:
        own = [case.scores(trial.student) for case in cases]
    except Failed:
        return None
    usable = all(
        found.shape == (len(case.X), case.sizes["C"])
        and np.isfinite(found).all()
        and np.ptp(found - found[:, :1], axis=0).any()
        and not np.allclose(found.sum(axis=1), 1)
        for found, case in zip(own, cases, strict=True)
    )
    return own if usable else None


def penalty(trial: Trial) -> Passed:
    cases = trial.once(fresh_cases)
    expected, got = (
        np.array([case.loss(solver, case.reg)[0] - case.loss(solver)[0] for case in cases])
        for solver in (trial.reference, trial.student)
    )
    if matches(got, expected):
        return Passed()

    def term(name: str) -> np.ndarray:
        return np.array([case.reg / 2 * np.sum(case.params[name] ** 2) for case in cases])

    reg, N = np.array([case.reg for case in cases]), len(cases[0].X)
    clues = Clues(
        cases[0].sizes,
        {2: "the penalty is ½·reg·ΣW², and the ½ is missing", 1 / N: "only the cross-entropy is averaged"},
        lookalikes={
            "The loss does not depend on reg: it has no penalty.": 0 * reg,
            "reg is squared.": expected * reg,
        },
        parts={f"the penalty on {name}": term(name) for name in ("W1", "W2")},
        strays={f"a penalty on the bias {name}": term(name) for name in ("b1", "b2")},
    )
    message = f"reg={reg[0]} should add {expected[0]:.6g} to the loss; it added {got[0]:.6g}."
    raise Failed(message, explain(got, expected, clues))


def _at(case: Case) -> Evaluate:
    return lambda solver, params: case.with_params(**params).loss(solver)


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


def predictions(trial: Trial) -> Passed:
    cases = [
        replace(case, X=fresh_rows(trial.rng(f"rows {index}"), 50, case.sizes["D"]))
        for index, case in enumerate(trial.once(fresh_cases))
    ]
    mistakes = [_forward_mistakes(trial, case) for case in cases]
    expected = np.concatenate([case.scores(trial.reference) for case in cases])
    answers = [as_array(trial.student.ask(probes.predict, case.params, case.X), "predict") for case in cases]
    for answer in answers:
        if answer.shape != (50,):
            message = f"predict: expected the shape (50,), got {answer.shape}.{legend(Clues(cases[0].sizes))}"
            raise Failed(message, _explain_prediction_shape(answer.shape, expected.shape[1]))
    got, own = np.concatenate(answers), _own_scores(trial, cases)
    if _are_best(got, expected) or (own and _are_best(got, np.concatenate(own))):
        return Passed()

    def diagnosis() -> str | None:
        if _are_best(got, -expected):
            return "It picks the class with the lowest score."
        if _are_best(got - 1, expected):
            return "The classes count from 0, not from 1."
        if (got != got.round()).any():
            return "These are scores or probabilities, not the numbers of the classes."
        for mistake in mistakes[0]:
            if _are_best(got, np.concatenate([each[mistake]() for each in mistakes])):
                return f"predict has a forward pass of its own. {mistake}"
        return None

    wrong = np.count_nonzero(got != expected.argmax(axis=1))
    raise Failed(
        f"predict: {wrong} of {len(got)} rows did not get the class with the highest score.", diagnosis()
    )


def _are_best(labels: np.ndarray, scores: np.ndarray) -> bool:
    """Either of two classes that all but tie is right."""
    chosen = labels[:, None] == np.arange(scores.shape[1])
    return bool((chosen & (scores >= scores.max(axis=1, keepdims=True) - 1e-4)).any(axis=1).all())


def _explain_prediction_shape(shape: tuple[int, ...], classes: int) -> str | None:
    return {
        (50, classes): "It returns every class's score or probability, not the best class of each row.",
        (classes,): "It picks the best row for each class: the argmax is over the wrong axis.",
        (): "It picks one entry of the whole matrix: the argmax has no axis.",
        (50, 1): "It has an extra axis of length 1, which would broadcast against the labels.",
    }.get(shape)


def large_scores(trial: Trial) -> Passed:
    case = trial.once(fresh_cases)[0]
    if not matches(
        np.array(case.with_params(b2=case.params["b2"] + 1000).loss(trial.student)[0]),
        case.loss(trial.student)[0],
        1e-2,
    ):
        raise Failed(
            "With 1000 added to every score, the loss should stay the same, and it does not.",
            "exp overflows. A softmax does not change when each row's largest score is subtracted first.",
        )
    return Passed()
