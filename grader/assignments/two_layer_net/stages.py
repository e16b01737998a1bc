"""Inputs that lay a net's inner values bare, and what mistakes make of each of them.

`loss` returns only scores and gradients. But a second layer that is the identity returns the hidden layer,
and an input or a hidden unit that belongs to one row alone collects that row's gradient.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from grader.assignments.two_layer_net import probes
from grader.assignments.two_layer_net.inputs import Case
from grader.checks.diagnosis import (
    common_factor,
    describe_factor,
    fit,
    matches,
    meaning_of,
    resembles,
    resembles_up_to_a_factor,
)
from grader.solvers.base import Solver
from grader.trial import Trial

_ALL_UNITS_ON = 16.0  # a bias that no input outweighs


def _sigmoid(values: np.ndarray) -> np.ndarray:
    return np.asarray((1 + np.tanh(values / 2)) / 2)


def shares(scores: np.ndarray, axis: int | None) -> np.ndarray:
    return np.asarray(np.exp(scores - np.logaddexp.reduce(scores, axis=axis, keepdims=True)))


ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "The ReLU is missing: the hidden layer is linear.": np.positive,
    "The activation is no ReLU, but tanh.": np.tanh,
    "The activation is no ReLU, but the sigmoid.": _sigmoid,
    "The activation is no ReLU, but the absolute value.": np.abs,
    "The activation is no ReLU, but a softmax.": lambda z: shares(z, 1),
    "The activation is the ReLU's mask of 0s and 1s, not the positive values themselves.": lambda z: z > 0,
    "The ReLU keeps the negative values, and should keep the positive ones.": lambda z: z.clip(None, 0),
    "The ReLU is cut off at 1; it has no upper limit.": lambda z: z.clip(0, 1),
    "The ReLU's floor is 1, and should be 0.": lambda z: z.clip(1),
    'The ReLU leaks, even without activation="leaky_relu".': lambda z: np.maximum(z, z / 100),
}


def hidden(trial: Trial, case: Case) -> Callable[[], tuple[np.ndarray, np.ndarray]]:
    """The reference's hidden units, before their activation and after it."""
    b1 = case.params["b1"]
    bare = {**case.params, "W2": np.eye(len(b1)), "b2": 0 * b1}
    lifted = trial.reference.later(probes.scores, {**bare, "b1": b1 + _ALL_UNITS_ON}, case.X)
    plain = trial.reference.later(probes.scores, bare, case.X)
    return lambda: (lifted() - _ALL_UNITS_ON, plain())


def false_probabilities(scores: np.ndarray) -> dict[str, np.ndarray]:
    """Each text completes a sentence about the loss or the backward pass."""
    p, top = shares(scores, 1), scores.max(axis=1, keepdims=True)
    shifted, logs = scores - top, np.log(p)
    return {
        "takes the softmax over the batch (axis 0), not over each row's classes": shares(scores, 0),
        "divides by the sum over the whole batch: the softmax's sum needs axis=1": shares(scores, None),
        "takes the softmax over the batch: its sum needs axis=1, not axis=0": shares(shifted, 0),
        "divides by the sum over the whole matrix: the softmax's sum needs axis=1": shares(shifted, None),
        "subtracts each column's largest score (axis 0), where each row's is meant": shares(
            scores - scores.max(axis=0), 1
        ),
        "subtracts the largest score in the softmax's numerator, but not in its sum": p / np.exp(top),
        "subtracts the largest score in the softmax's sum, but not in its numerator": p * np.exp(top),
        "starts from the scores, where it needs the probabilities": scores,
        "starts from the shifted scores, where it needs the probabilities": shifted,
        "does not start from probabilities, but from their logarithms": logs,
        "does not start from probabilities, but from minus their logarithms": -logs,
        "does not divide the exponentials by their row's sum": np.exp(scores),
        "does not divide the shifted exponentials by their row's sum": np.exp(shifted),
        "divides the exponentials by their row's mean, not by its sum": p * scores.shape[1],
        "divides the scores by their sum, without exp": scores / scores.sum(axis=1, keepdims=True),
        "divides the shifted scores by their sum, without exp": shifted / shifted.sum(axis=1, keepdims=True),
        "divides the exponentials by the sum of the scores, not of their exponentials": np.exp(scores)
        / scores.sum(axis=1, keepdims=True),
        "takes the sigmoid of each score, not the softmax of each row": _sigmoid(scores),
        "applies the softmax twice": shares(p, 1),
        "applies exp twice": shares(np.exp(shifted), 1),
        "takes the softmax of minus the scores": shares(-scores, 1),
        "applies a ReLU to the scores before the softmax": shares(scores.clip(0), 1),
    }


def false_labels(y: np.ndarray, scores: np.ndarray) -> dict[str, np.ndarray]:
    """What may stand in place of a 1 at each row's label."""
    classes, rows = np.arange(scores.shape[1]), np.arange(len(y))[:, None]
    own = classes == y[:, None]
    return {
        "uses label − 1 as the class, but the labels count from 0": np.roll(own, -1, axis=1),
        "uses each row's predicted class in place of its label": classes == scores.argmax(axis=1)[:, None],
        "pairs every row with every label, as [:, y] does, and not with its own": np.isin(classes, y) | own,
        "uses the labels as numbers of rows, as [y] does, and not of each row's column": np.isin(rows, y),
        "uses every class, not only each row's label": own | True,
        "uses the labels' numbers themselves, and not a 1 in each row's label's column": y[:, None],
        "uses the label of the last row only: is a line outside its loop?": own & (rows == len(y) - 1),
        "uses the label of the first row only": own & (rows == 0),
        "skips the first row's label": own & (rows > 0),
        "skips the last row's label": own & (rows < len(y) - 1),
    }


@dataclass(frozen=True)
class Backward:
    """The gradient at each row's scores, at its hidden units' outputs, and at their inputs."""

    scores: np.ndarray
    outputs: np.ndarray
    inputs: np.ndarray
    gradients: dict[str, np.ndarray]  # the usual four, without the parts that were added


class Exposed:
    """A case with the same scores, in which each row has an input and a hidden unit of its own, and each
    hidden unit has a twin that is always on. No row has class 0, which tells whole columns from all."""

    def __init__(self, trial: Trial, case: Case, **options: Any) -> None:
        self.plain, self._options = replace(case, y=case.y.clip(1)), options
        (N, D, H, C), (W1, b1, W2, b2) = case.sizes.values(), case.params.values()
        first = np.zeros((D + N, H + N + H))
        first[:D, :H], first[D:, H : H + N] = W1, np.eye(N)
        params = {
            "W1": first,
            "b1": np.concatenate([b1, np.zeros(N), np.ones(H)]),
            "W2": np.vstack([W2, np.zeros((N, C)), W2]),
            "b2": b2 - W2.sum(axis=0),
        }
        self._case = replace(self.plain, params=params, X=np.hstack([case.X, np.eye(N)]))
        trial.reference.later(probes.loss, params, self._case.X, self._case.y, 0.0, **options)
        self.hidden = hidden(trial, case)
        self.scores = trial.reference.later(probes.scores, case.params, case.X, **options)

    def backward(self, solver: Solver) -> Backward | None:
        N, D, H, _ = self.plain.sizes.values()
        found = {name: self._case.gradient(solver, name, **self._options) for name in self._case.params}
        if any(found[name].size != value.size for name, value in self._case.params.items()):
            return None
        W1, b1, W2, b2 = (found[name].reshape(value.shape) for name, value in self._case.params.items())
        usual = {"W1": W1[:D, :H], "b1": b1[:H], "W2": W2[:H], "b2": b2}
        return Backward(W2[H : H + N], W1[D:, H + N :], W1[D:, :H], usual)


def explain_score_gradient(
    got: np.ndarray, right: np.ndarray, scores: np.ndarray, y: np.ndarray
) -> str | None:
    """Completes "The backward pass …". `got` is fitted as a × probabilities + b × labels."""
    (N, C), p = scores.shape, shares(scores, 1)
    own = np.arange(C) == y[:, None]
    if (weights := fit(got, p, own)) is not None:
        ratio = {
            1: "adds 1 at each row's label, where it should subtract it",
            -N: "divides by N before it subtracts the 1 at each row's label, so the 1 is not divided",
            -1 / N: "divides only the 1 at each row's label by N, and not the probabilities: check the "
            "parentheses",
            -2: "subtracts the 1 at each row's label twice",
        }
        if abs(weights[1]) < 1e-6:
            return "does not depend on the labels: no 1 is subtracted at each row's label, or only in a copy"
        if abs(weights[0]) < 1e-6:
            return "uses only the labels, and not the probabilities"
        if matches(weights[1], -weights[0]):
            return f"has a gradient of the scores that is {describe_factor(weights[0] * N)}"
        return meaning_of(weights[1] / weights[0], ratio)
    picked, error = p * own, N * right
    lookalikes = {
        **{text: other - own for text, other in false_probabilities(scores).items()},
        **{text: p - other for text, other in false_labels(y, scores).items()},
        "keeps only each row's label's entry: the other classes have a gradient too": error * own,
        "sets the entry at each row's label to −1, where it should subtract 1": error - picked,
        "sets the entry at each row's label to 0, where it should subtract 1": p - picked,
        "sets the entry at each row's label to 1, where it should subtract 1": p - picked + own,
        "has 1 − p at each row's label, which is the wrong sign": error - 2 * error * own,
        "multiplies by p(1 − p) too, though the softmax's slope is already in it": error * p * (1 - p),
        "stops at the gradient of the probabilities, −1/p, and skips the softmax": own / p,
        "starts from the predicted classes, not from the probabilities": 1.0
        * (np.arange(C) == scores.argmax(axis=1)[:, None])
        - own,
        "uses the probability of each row's label for all its classes": picked.sum(axis=1)[:, None] - own,
        "takes the absolute value of the scores' gradient": np.abs(error),
        "passes the scores' gradient through a ReLU's mask, but the scores have no ReLU": error
        * (scores > 0),
        "applies a ReLU to the scores' gradient": error.clip(0),
        "uses only the last row: a loop assigns where it should add": error
        * (np.arange(N) == N - 1)[:, None],
        "uses only the first row": error * (np.arange(N) == 0)[:, None],
    }
    return resembles_up_to_a_factor(got, lookalikes)


def explain_gate(
    got: np.ndarray, reduce: Callable[..., Any], exposed: Exposed, right: Backward
) -> str | None:
    """What became of the gradient on its way through the ReLU. `reduce` makes it comparable with `got`."""
    (z, h), arriving, (_, b1, W2, _) = exposed.hidden(), right.outputs, exposed.plain.params.values()
    on, other = h > 0, "The backward pass uses the slope of {}, but the activation is a ReLU."
    gates = {
        "It is wrong only for hidden units that are off: the ReLU passes no gradient back there.": 1,
        "The ReLU's mask is the wrong way round: it keeps the units that are off.": ~on,
        "The gradient is multiplied by the hidden units' values, not by the ReLU's slope, 0 or 1.": h,
        "The gradient is multiplied by the hidden units' inputs, not by the ReLU's slope, 0 or 1.": z,
        "The ReLU's mask is taken from the sign of the gradient, not of the units' inputs.": arriving > 0,
        "Negative gradients are zeroed too: the mask depends on the units' inputs alone.": on
        & (arriving > 0),
        "The ReLU's mask is taken before the bias b1 is added.": z > b1,
        "The ReLU's mask compares with 1, not with 0.": z > 1,
        "The ReLU's slope is taken as the sign of its input, but below zero it is 0, not −1.": np.sign(z),
        'The backward pass leaks 0.01 below zero, even without activation="leaky_relu".': on + ~on / 100,
        other.format("a sigmoid, h(1 − h)"): h * (1 - h),
        other.format("a sigmoid"): _sigmoid(z) * _sigmoid(-z),
        other.format("a sigmoid of the units' values"): _sigmoid(h) * _sigmoid(-h),
        other.format("tanh, 1 − h²"): 1 - h**2,
        other.format("tanh"): 1 - np.tanh(z) ** 2,
    }
    whole = {text: arriving * gate for text, gate in gates.items()} | {
        "The ReLU's mask replaces the gradient, and should multiply it.": 1.0 * on,
        "The gradient of the units that are on is set to 1, and should be kept as it is.": on
        + arriving * ~on,
        "W2 is reshaped on the way back, where it should be transposed.": on
        * (right.scores @ W2.reshape(W2.T.shape)),
    }
    if found := resembles(got, {text: reduce(value) for text, value in whole.items()}):
        return found
    sources = {
        "the probabilities, not the gradient of the scores": (shares(exposed.scores(), 1), W2),
        "the scores, not their gradient": (exposed.scores(), W2),
        "dW2, where it needs W2 itself": (right.scores, right.gradients["W2"]),
    }
    for text, factors in sources.items():
        if common_factor(got, reduce(on * np.inner(*factors))):
            return f"The way back to the hidden layer uses {text}."
    return None
