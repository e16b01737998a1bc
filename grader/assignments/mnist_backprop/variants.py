"""What wrong forward passes give. This runs in the reference's worker, and asks it one layer at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np

Layer = Callable[[np.ndarray, np.ndarray], np.ndarray]


def outputs(code: Callable[[str], Any], weights: list[np.ndarray], X: np.ndarray) -> dict[str, np.ndarray]:
    """Each diagnosis, with the outputs that it explains."""

    def right(W: np.ndarray, a: np.ndarray) -> np.ndarray:
        return np.asarray(code("network.evaluate")([W], a))

    def summed(W: np.ndarray, a: np.ndarray) -> np.ndarray:
        shrink = 1 + np.abs(a).max()  # so that no activation saturates, and each can be read back
        return np.asarray(shrink * logit(right(W / shrink, a)))

    def bias_times(factor: float, W: np.ndarray) -> np.ndarray:
        return np.column_stack([W[:, :-1], factor * W[:, -1]])

    def squashed(z: np.ndarray) -> np.ndarray:
        return right(np.eye(z.shape[1], z.shape[1] + 1), z)

    def softmax(W: np.ndarray, a: np.ndarray) -> np.ndarray:
        return (powers := np.exp(summed(W, a))) / powers.sum(axis=1, keepdims=True)

    # Each completes "In every layer, …".
    layers: dict[str, Layer] = {
        "the sigmoid is missing: the summed input is passed on as it is": summed,
        "the activation is tanh, not the sigmoid": lambda W, a: np.tanh(summed(W, a)),
        "the activation is a ReLU, not the sigmoid": lambda W, a: np.maximum(summed(W, a), 0),
        "the activation is a softmax, not the sigmoid": softmax,
        "the activations are rounded to 0 and 1": lambda W, a: right(W, a).round(),
        "the sigmoid is applied twice": lambda W, a: squashed(right(W, a)),
        "the sigmoid has exp(z), where it needs exp(−z)": lambda W, a: 1 - right(W, a),
        "the sigmoid lacks its brackets, or its division: it is 1 + exp(−z)": lambda W, a: 1 / right(W, a),
        "the sigmoid has 1 − exp(−z), where it needs a plus": lambda W, a: 1 / (2 - 1 / right(W, a)),
        "the sigmoid's denominator lacks its 1": lambda W, a: np.exp(summed(W, a)),
        "the sigmoid's derivative is used for the sigmoid": lambda W, a: right(W, a) * right(-W, a),
        "the sigmoid is applied to the inputs, before the weights": lambda W, a: summed(W, squashed(a)),
        "the inputs go through a sigmoid too": lambda W, a: right(W, squashed(a)),
        "the inputs are divided by 255, which is the caller's job": lambda W, a: right(W, a / 255),
        "the bias column is left out, or the constant neuron is 0": lambda W, a: right(bias_times(0, W), a),
        "the biases are subtracted: the constant neuron is +1": lambda W, a: right(bias_times(-1, W), a),
        "the biases are added twice": lambda W, a: right(bias_times(2, W), a),
        "the biases are added after the sigmoid": lambda W, a: right(bias_times(0, W), a) + W[:, -1],
        "1 is added in place of the biases": lambda W, a: right(np.c_[W[:, :-1], np.ones(len(W))], a),
        "the constant neuron goes through the sigmoid, and is no longer 1": lambda W, a: right(
            bias_times(squashed(np.ones((1, 1))).item(), W), a
        ),
        "the constant neuron comes first. The bias column is the last": lambda W, a: right(
            np.roll(W, -1, axis=1), a
        ),
        "the constant neuron is inserted before the last input, not after it": lambda W, a: right(
            np.c_[W[:, :-2], W[:, -1], W[:, -2]], a
        ),
    }
    last = len(weights) - 1
    places = {"the output layer" if last else "a network of one layer": [last]}
    if last:
        places |= {"every layer": [*range(last + 1)], "the hidden layers": [*range(last)]}
        places["every layer after the first"] = [*range(1, last + 1)]
    found = {}
    with np.errstate(all="ignore"):
        for place, indices in places.items():
            for text, layer in layers.items():
                a = X
                for index, W in enumerate(weights):
                    a = (layer if index in indices else right)(W, a)
                if np.isfinite(a).all():
                    found[f"In {place}, {text}."] = a
    return found


def logit(a: np.ndarray) -> np.ndarray:
    return np.asarray(np.log(a / (1 - a)))


def anatomy(code: Callable[[str], Any], weights: list[np.ndarray], X: np.ndarray, T: np.ndarray) -> Any:
    """Each layer's activations, and its error signals: the bias's gradient for each example by itself."""
    alone = [code("network.backpropagate")(weights, x[None], t[None]) for x, t in zip(X, T, strict=True)]
    return {
        "activations": [code("network.evaluate")(weights[: index + 1], X) for index in range(len(weights))],
        "signals": [np.array([G[:, -1] for G in layer]) for layer in zip(*alone, strict=True)],
    }
