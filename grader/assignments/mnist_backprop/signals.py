"""Explains one layer's wrong gradient, by asking for it one example at a time.

A layer's bias column is then its neurons' error signals, free of any sum: what arrives from the layers
after it, times a slope. The other columns show what the layer is taken to be fed.
"""

from itertools import product

import numpy as np

from grader.assignments.mnist_backprop import probes, variants
from grader.assignments.mnist_backprop.inputs import Case
from grader.assignments.mnist_backprop.variants import logit
from grader.checks.answers import as_array
from grader.checks.diagnosis import common_factor, matches, resembles_up_to_a_factor
from grader.trial import Trial
from grader.verdicts import Failed

Options = dict[str, np.ndarray]  # each diagnosis with the value that it explains; "" has the right one


class Signals:
    def __init__(self, trial: Trial, case: Case) -> None:
        self._student, self._case = trial.student, case
        self._right = trial.reference.later(variants.anatomy, case.weights, case.X, case.T)

    def explain(self, index: int, on_all: np.ndarray) -> str | None:
        case = self._case
        try:
            answer = self._student.ask(probes.each_gradient, case.weights, case.X, case.T, index)
            each = as_array(answer, "backpropagate")
        except Failed:
            return None
        if each.shape != (len(case.X), *case.weights[index].shape) or not np.isfinite(each).all():
            return None
        signals, right = each[:, :, -1], self._right()["signals"][index]
        fed = self._fed(index)
        fitting = (text for text, a in fed.items() if _is_outer(each[:, :, :-1], signals, a))
        feeding = next(fitting, None)
        if not common_factor(signals, right):
            found = self._explain_signals(index, signals)
            return f"{found} {feeding or ''}".strip()
        if feeding is None:
            return "The error signals are right. They must be multiplied by the values that the layer is fed."
        return feeding or _explain_combining(each, on_all, fed[""])

    def _activations(self) -> list[np.ndarray]:
        """The inputs come first, so a layer's own are at its index + 1."""
        return [self._case.X, *self._right()["activations"]]

    def _fed(self, index: int) -> Options:
        a = self._activations()
        wrong = "The error signals are multiplied by {}, not by the activations that the layer is fed."
        options = {
            "": a[index],
            wrong.format("the layer's own outputs"): a[index + 1],
            wrong.format("the network's inputs"): a[0],
            wrong.format("the activations of another layer"): a[index - 1],
            wrong.format("a sigmoid of its inputs"): 1 / (1 + np.exp(-a[index])),
            wrong.format("the previous layer's slopes"): _slope(a[index]),
        }
        if index:
            options[wrong.format("the previous layer's summed inputs")] = logit(a[index])
        return options

    def _arriving(self, index: int) -> Options:
        weights, T, a, signals = (
            self._case.weights,
            self._case.T,
            self._activations(),
            self._right()["signals"],
        )
        own, right = a[index + 1], signals[index] / _slope(a[index + 1])
        if index == len(weights) - 1:
            wrong = "It starts from {}, where it needs output − target."
            return {
                "": right,
                wrong.format("the outputs alone"): own,
                wrong.format("the targets alone"): T,
                wrong.format("output + target"): own + T,
                wrong.format("the absolute difference"): np.abs(right),
                wrong.format("the squared difference"): right**2,
                wrong.format("the difference's sign"): np.sign(right),
                wrong.format("rounded outputs"): own.round() - T,
                wrong.format("the summed inputs less the targets"): logit(own) - T,
                wrong.format("the error's value"): np.sum(right**2, axis=1, keepdims=True),
                wrong.format("the differences summed over the outputs"): right.sum(axis=1, keepdims=True),
                "Only the target's own output counts. The others have an error too.": right * T,
            }
        later, W = signals[index + 1], weights[index + 1]
        routes = {
            "Going back, it drops the next layer's first column. The bias column is the last.": (
                later,
                W[:, 1:],
            ),
            "The error is sent back before the next layer's sigmoid derivative is applied to it.": (
                later / _slope(a[index + 2]),
                W[:, :-1],
            ),
            "Going back, the next layer's matrix is the wrong way round.": (later, W[:, :-1].T),
            "The error goes back through this layer's own matrix, not the next layer's.": (
                later,
                weights[index][:, :-1],
            ),
            "The output layer's error is used for every layer: it is not replaced on the way back.": (
                signals[-1],
                W[:, :-1],
            ),
            "The error goes back through the last matrix, not the next layer's.": (
                later,
                weights[-1][:, :-1],
            ),
            "The error is not multiplied by the next layer's weights on its way back.": (
                later,
                np.eye(len(W)),
            ),
        }
        sent = {
            text: left @ matrix for text, (left, matrix) in routes.items() if left.shape[1] == len(matrix)
        }
        sent["The error goes back through the next layer's gradient, not its weights."] = (
            np.sum(later**2, axis=1, keepdims=True) * own
        )
        sent["It compares this layer's activations with the targets. Only the outputs have targets."] = (
            own - T if own.shape == T.shape else 0 * own
        )
        return {"": right, **{text: value for text, value in sent.items() if value.shape == right.shape}}

    def _slopes(self, index: int) -> Options:
        layers = self._activations()
        a, z = layers[index + 1], logit(layers[index + 1])
        slope, subject = _slope(a), "The sigmoid's derivative"
        others = {
            f"{subject} is taken at the activations of {which}, not at this layer's own.": _slope(other)
            for which, other in (
                ("the layer before", layers[index]),
                ("the layer after", layers[min(index + 2, len(layers) - 1)]),
                ("the output layer", layers[-1]),
            )
            if other.shape == a.shape
        }
        return {
            "": slope,
            f"{subject} is left out.": np.ones_like(a),
            f"{subject} is taken of the activation, so the sigmoid is applied twice.": np.cosh(a / 2) ** -2,
            f"{subject} lacks its factor 1 − σ.": a,
            f"{subject} lacks its factor σ.": 1 - a,
            f"{subject} has 1 + σ for 1 − σ.": a * (1 + a),
            f"{subject} is written for the activation, but is given the summed input.": _slope(z),
            f"{subject} has 1 − z for 1 − σ(z).": a * (1 - z),
            f"{subject} has σ(1 − z) for 1 − σ(z).": a / (1 + np.exp(z - 1)),
            f"{subject} is applied twice.": slope**2,
            f"{subject} divides the error, where it should multiply it.": 1 / slope,
            f"{subject} divides by 1 − σ, where it should multiply.": a / (1 - a),
            "It uses the derivative of tanh, not of the sigmoid.": 1 - a**2,
            "It uses the derivative of tanh(z), not of the sigmoid.": np.cosh(z) ** -2,
            "It uses the derivative of a ReLU, not of the sigmoid.": 1.0 * (z > 0),
            f"{subject} is taken one neuron off: the constant one to drop is the last, not the first.": (
                np.c_[slope[:, 1:], np.zeros(len(a))]
            ),
            **others,
        }

    def _explain_signals(self, index: int, signals: np.ndarray) -> str:
        arriving, slopes = self._arriving(index), self._slopes(index)
        if any(common_factor(signals, later) for later in self._right()["signals"][index + 1 :]):
            return "It reuses a later layer's error signals: the step back to this layer is skipped."
        for texts in sorted(product(arriving, slopes), key=lambda pair: sum(map(bool, pair))):
            if common_factor(signals, arriving[texts[0]] * slopes[texts[1]]):
                return " ".join(texts).strip()
        a, right, slope = self._activations()[index + 1], arriving[""], slopes[""]
        forms = {
            "The sigmoid's derivative is added, where it should multiply.": right + slope,
            "The error signal is the sigmoid's derivative alone, without the error.": slope,
            "Brackets are missing around 1 − σ.": right * a - a,
            "Brackets are missing around output − target.": a + (right - a) * slope,
            "The sigmoid's derivative is taken of the error, not multiplied by it.": _slope(right),
        }
        named = resembles_up_to_a_factor(signals, forms)
        return (
            named
            or "Its error signals, the derivatives by its summed inputs, are wrong even for one example."
        )


def _slope(a: np.ndarray) -> np.ndarray:
    return np.asarray(a * (1 - a))


def _is_outer(each: np.ndarray, signals: np.ndarray, fed: np.ndarray) -> bool:
    return matches(each, signals[:, :, None] * fed[:, None, :])


def _explain_combining(each: np.ndarray, on_all: np.ndarray, fed: np.ndarray) -> str:
    mistakes = {
        "Only the last example counts: the examples' gradients are not added up.": each[-1],
        "Only the first example counts: does the loop over the examples end early?": each[0],
        "The last example is left out.": each[:-1].sum(axis=0),
        "The first example is left out.": each[1:].sum(axis=0),
        "The error signals and the activations are averaged over the examples before they are multiplied. "
        "Multiply first.": np.outer(each[:, :, -1].mean(axis=0), np.append(fed.mean(axis=0), 1)),
        "The running sum is divided by N inside the loop over the examples, again and again.": np.tensordot(
            float(len(each)) ** np.arange(-len(each), 0), each, 1
        ),
    }
    named = resembles_up_to_a_factor(on_all, mistakes)
    return named or "It is right for one example, so the mistake is in how the examples are combined."
