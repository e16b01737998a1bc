"""Judges the loss's value: the cross-entropy and the penalty apart."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from grader.assignments.two_layer_net import probes
from grader.assignments.two_layer_net.forward import own_scores
from grader.assignments.two_layer_net.inputs import ALWAYS_ON, Case, fresh_cases
from grader.checks.diagnosis import Clues, explain, matches
from grader.solvers.base import Solver
from grader.trial import Trial
from grader.verdicts import Failed, Passed


def data_loss(trial: Trial) -> Passed:
    cases = trial.once(fresh_cases)
    case, N = cases[0], len(cases[0].X)

    def experiments() -> str | None:
        value = case.loss(trial.student)[0]
        twice = replace(case, X=np.tile(case.X, (2, 1)), y=np.tile(case.y, 2))
        symptoms = {
            "It does not depend on the labels.": (case.with_other_labels(), True),
            "It stays the same when the rows swap labels: every row is paired with every label, "
            "not with its own.": (replace(case, y=np.roll(case.y, 1)), True),
            "It changes when the same number is added to every score, which a softmax ignores: "
            "the scores are not turned into probabilities.": (
                case.with_params(b2=case.params["b2"] + 1),
                False,
            ),
            "It changes when the batch is repeated, so it is no mean of each row's own loss: "
            "check the axis of each sum.": (twice, False),
        }
        for symptom, (other, stays) in symptoms.items():
            if matches(np.array(other.loss(trial.student)[0]), value, 1e-6 if stays else 3e-4) == stays:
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
    expected, got = _compared(trial, _plain)
    if not matches(got, expected) and (own := own_scores(trial, cases)):
        # A mistake in the forward pass has been paid for.
        expected = np.array([_cross_entropy(s, each.y) for s, each in zip(own, cases, strict=True)])
    if matches(got, expected) or _without_reg(trial):  # the penalty's check charges for that
        return Passed()
    worst = np.nan_to_num(np.abs(got - expected), nan=np.inf).argmax()
    message = f"The loss at reg=0: expected {expected[worst]:.6g}, got {got[worst]:.6g}."
    raise Failed(message, explain(got, expected, clues))


def _cross_entropy(scores: np.ndarray, y: np.ndarray) -> float:
    return float(np.mean(np.logaddexp.reduce(scores.T - np.choose(y, scores.T))))


def penalty(trial: Trial) -> Passed:
    cases = trial.once(fresh_cases)
    expected, got = _compared(
        trial, lambda case, solver: case.loss(solver, case.reg)[0] - _plain(case, solver)
    )
    if names := _without_reg(trial):
        raise Failed(
            f"At reg=0, the loss still has the squares of {names} in it.",
            "reg does not multiply the whole of the penalty: check the parentheses.",
        )
    if matches(got, expected):
        return Passed()

    def term(name: str) -> np.ndarray:
        return reg / 2 * _squares(cases, name)

    def experiments() -> str | None:
        case = cases[0]
        doubled = case.with_params(W1=2 * case.params["W1"], W2=2 * case.params["W2"])
        added = doubled.loss(trial.student, case.reg)[0] - doubled.loss(trial.student)[0]
        is_linear = matches(np.array(added), 2 * got[0])
        return "It doubles when the weights do, so they are not squared." if is_linear else None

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
        experiments=experiments,
    )
    message = f"reg={reg[0]} should add {expected[0]:.6g} to the loss; it added {got[0]:.6g}."
    raise Failed(message, explain(got, expected, clues))


def _plain(case: Case, solver: Solver) -> float:
    return case.loss(solver)[0]


def _compared(trial: Trial, value: Callable[[Case, Solver], float]) -> tuple[np.ndarray, np.ndarray]:
    """The reference's values and the student's: on two cases if they agree, else on all, for diagnosis."""
    cases = trial.once(fresh_cases)
    for case in cases[2:]:
        for reg in (0.0, case.reg):
            trial.reference.later(probes.loss, case.params, case.X, case.y, reg)  # for a recording
    for some in (cases[:2], cases):
        expected, got = (
            np.array([value(case, s) for case in some]) for s in (trial.reference, trial.student)
        )
        if matches(got, expected):
            break
    return expected, got


def _squares(cases: list[Case], name: str) -> np.ndarray:
    return np.array([np.sum(case.params[name] ** 2) for case in cases])


def _without_reg(trial: Trial) -> str | None:
    """The weights whose penalty is in the loss even at reg=0, if the loss is right but for that."""
    cases = trial.once(fresh_cases)
    expected, got = _compared(trial, _plain)
    for names in (("W1",), ("W2",), ("W1", "W2")) if not matches(got, expected) else ():
        squares = sum(_squares(cases, name) for name in names)
        if matches(got, expected + squares) or matches(got, expected + squares / 2):
            return " and ".join(names)
    return None


def large_scores(trial: Trial) -> Passed:
    case = trial.once(fresh_cases)[0]
    W2 = case.params["W2"].copy()
    W2[ALWAYS_ON] += 1000
    shifted = np.array(case.with_params(W2=W2).loss(trial.student)[0])
    if not (
        np.isfinite(shifted) if _without_reg(trial) else matches(shifted, case.loss(trial.student)[0], 1e-2)
    ):
        raise Failed(
            "With a few thousand added to each row's scores, the loss should stay the same, and it does not.",
            "exp overflows or vanishes. A softmax is the same with each row's own largest score subtracted.",
        )
    return Passed()
