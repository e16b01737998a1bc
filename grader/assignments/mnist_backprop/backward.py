"""Judges `backpropagate`, and says in which layer it first goes wrong."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from grader.assignments.mnist_backprop import probes
from grader.assignments.mnist_backprop.inputs import Case, as_matrices, fresh_cases, joined
from grader.checks.answers import as_dict
from grader.checks.diagnosis import Clues, common_factor, describe_factor, explain, matches
from grader.checks.gradients import Evaluate, Objective, Params, expect_gradient
from grader.checks.values import mismatch
from grader.solvers.base import Solver
from grader.trial import Trial
from grader.verdicts import Failed, Passed

_LOOSELY = 2e-3


def _gradients(solver: Solver, case: Case) -> list[np.ndarray]:
    answer = solver.ask(probes.gradients, case.weights, case.X, case.T)
    found = as_dict(answer, ["gradients", "moved"], "backpropagate")
    if found["moved"] is not False:
        diagnosis = "It only returns the gradients; gradient_descent takes the step."
        raise Failed("backpropagate changed the weights.", diagnosis, cause=diagnosis)
    if isinstance(found["gradients"], list) and (count := len(found["gradients"])) != len(case.weights):
        diagnosis = "It needs one gradient for each matrix: check where the loop over the layers ends."
        message = f"{case.described}, expected {len(case.weights)} gradient(s), got {count}."
        raise Failed(message, diagnosis, cause=diagnosis)
    return as_matrices(found["gradients"], len(case.weights), "backpropagate")


def gradient(trial: Trial, depth: int) -> Passed:
    case = trial.once(fresh_cases)[depth]
    expected, experiment = _gradients(trial.reference, case), _OneExample(trial, case)
    got = _gradients(trial.student, case)
    wrong = [index for index, right in enumerate(expected) if not matches(got[index], right)]
    if not wrong:
        return Passed()
    if _is_of_own_error(trial, case):
        return Passed("It is the right gradient of your own error, which differs from the one asked for.")

    # Errors flow backwards, so the wrong layer nearest the output is where the mistake is.
    index = wrong[-1]
    message = f"{case.described}, {mismatch(got[index], expected[index], f'gradients[{index}]')}"
    if everywhere := _explain_all(got, expected, _clues(case)):
        raise Failed(message, everywhere, cause=everywhere)
    finding = _explain_layer(got[index], expected[index], _clues(case)) or experiment.explain(index)
    place = "the output layer" if index == depth else f"hidden layer {index + 1}"
    if index < depth:
        place += "; the layers after it are right"
    if finding is None and (cause := trial.first_failed("forward.outputs")):
        raise Failed(message, f"It first goes wrong in {place}.", follows=cause)
    finding = finding or explain(got[index], expected[index], _clues(case))
    raise Failed(message, f"It first goes wrong in {place}. {finding or ''}".strip(), cause=finding)


def _is_of_own_error(trial: Trial, case: Case) -> bool:
    if not trial.first_failed("forward.outputs", "loss.error"):
        return False

    def at(inputs: Case) -> Evaluate:
        def evaluate(solver: Solver, params: Params) -> tuple[float, Mapping[str, Any]]:
            if all(new is old for new, old in zip(params.values(), case.weights, strict=True)):
                return inputs.error(solver), dict(zip(params, _gradients(solver, inputs), strict=True))
            return replace(inputs, weights=list(params.values())).error(solver), {}

        return evaluate

    params = {f"weights[{index}]": W for index, W in enumerate(case.weights)}
    variations = [at(replace(case, X=-case.X)), at(replace(case, T=np.roll(case.T, 1, axis=1)))]
    objective = Objective(at(case), params, variations, step=0.02)
    try:
        for name in params:
            expect_gradient(trial, objective, name)
    except Failed:
        return False
    return True


def _clues(case: Case) -> Clues:
    N, outputs = case.T.shape
    factors = {
        N: "the error is averaged over the examples",
        1 / N: "it is divided by N twice",
        2: "the error's ½ cancels the square's 2",
        1 / outputs: "the error is summed over the outputs, not averaged",
        -1: "it points downhill, as target − output does, and the gradient points uphill",
    }
    return Clues(case.sizes, factors)


def _explain_all(got: list[np.ndarray], expected: list[np.ndarray], clues: Clues) -> str | None:
    def each_is(wrong: list[np.ndarray]) -> bool:
        return all(map(matches, got, wrong))

    patterns = {
        "The list is in reverse: the first layer's gradient comes first.": expected[::-1],
        "Every gradient is transposed.": [G.T for G in expected],
        "The gradients have no bias column.": [G[:, :-1] for G in expected],
        "In every layer the bias column comes first. It is the last.": [
            np.roll(G, 1, axis=1) for G in expected
        ],
    }
    if found := next((text for text, wrong in patterns.items() if each_is(wrong)), None):
        return found
    factor = common_factor(joined(got), joined(expected))
    if factor and each_is([factor * G for G in expected]):
        return f"Every gradient is {describe_factor(factor, clues)}."
    return None


def _explain_layer(got: np.ndarray, expected: np.ndarray, clues: Clues) -> str | None:
    if got.shape != expected.shape:
        if matches(got[:-1] if got.ndim else got, expected):
            return "It has a row for the constant neuron, which has no weights of its own."
        return explain(got, expected, clues)
    if not got.any() or common_factor(got, expected):
        return explain(got, expected, clues)
    biases, right_biases = got[:, -1], expected[:, -1]
    if matches(got[:, :-1], expected[:, :-1]):
        factor = common_factor(biases, right_biases)
        how = (
            f": it is {describe_factor(factor, clues)}" if factor else "" if biases.any() else ": it is zero"
        )
        return f"Only the bias column is wrong{how}."
    if matches(biases, right_biases):
        factor = common_factor(got[:, :-1], expected[:, :-1])
        how = f"are {describe_factor(factor, clues)}" if factor else "need the values that this layer is fed"
        return f"The bias column is right. The other columns {how}."
    return None


class _OneExample:
    """On one example, a layer's bias column is its neurons' error signals, free of any sum."""

    def __init__(self, trial: Trial, case: Case) -> None:
        self._student, self._all = trial.student, case
        self._case = one = replace(case, X=case.X[-1:], T=case.T[-1:])
        self._right = trial.reference.later(probes.gradients, one.weights, one.X, one.T)
        self._activations = [
            trial.reference.later(probes.call, "evaluate", one.weights[: index + 1], one.X)
            for index in range(len(one.weights))
        ]

    def explain(self, index: int) -> str | None:
        try:
            got, on_all = (_gradients(self._student, case)[index] for case in (self._case, self._all))
        except Failed:
            return None
        right, a = self._right()["gradients"][index], self._activations[index]()[0]
        if got.shape != right.shape:
            return None
        if matches(got, right):
            if common_factor(on_all, got):
                return "Only the last example counts: the examples' gradients are not added up."
            return "It is right for one example, so the mistake is in how the examples are combined."
        slope, signals = a * (1 - a), got[:, -1]
        arriving = right[:, -1] / slope
        in_its_place = {
            "The sigmoid's derivative is left out.": 1,
            "The sigmoid's derivative is taken of the activation, so the sigmoid is applied twice.": (
                0.25 / np.cosh(a / 2) ** 2
            ),
            "The sigmoid's derivative lacks its factor 1 − σ.": a,
            "The sigmoid's derivative lacks its factor σ.": 1 - a,
            "The sigmoid's derivative has 1 + σ for 1 − σ.": a * (1 + a),
            "It uses the derivative of tanh, not of the sigmoid.": 1 - a**2,
            "The sigmoid's derivative is written for the activation, but is given the summed input.": (
                (z := np.log(a / (1 - a))) * (1 - z)
            ),
        }
        for text, value in in_its_place.items():
            if common_factor(signals, arriving * value, _LOOSELY / 4):
                return text
        if index < len(self._case.weights) - 1 and matches((signals / slope)[:-1], arriving[1:], _LOOSELY):
            return "Going back, it drops the next layer's first column. The bias column is the last."
        return None
