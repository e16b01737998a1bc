"""The ten checks that the peers make of a two-layer net. Each takes the student's class."""

from collections.abc import Callable
from typing import Any

import numpy as np

REG = 0.1
_rng = np.random.default_rng(0)
X, Y = _rng.normal(size=(20, 8)), _rng.integers(3, size=20)
SHAPES = {"W1": (8, 10), "b1": (10,), "W2": (10, 3), "b2": (3,)}
PARAMS = {name: _rng.normal(size=shape) / 3 for name, shape in SHAPES.items()}
SCORES = np.maximum(X @ PARAMS["W1"] + PARAMS["b1"], 0) @ PARAMS["W2"] + PARAMS["b2"]
DATA_LOSS = np.mean(np.log(np.exp(SCORES).sum(axis=1)) - SCORES[np.arange(len(Y)), Y])


def _net(kind: Any) -> Any:
    net = kind(8, 10, 3)
    net.params = {name: value.copy() for name, value in PARAMS.items()}
    return net


def shapes(kind: Any) -> None:
    assert {name: value.shape for name, value in kind(8, 10, 3).params.items()} == SHAPES


def scores(kind: Any) -> None:
    assert np.allclose(_net(kind).loss(X), SCORES)


def data_loss(kind: Any) -> None:
    assert np.isclose(_net(kind).loss(X, Y)[0], DATA_LOSS)


def penalty(kind: Any) -> None:
    squares = np.sum(PARAMS["W1"] ** 2) + np.sum(PARAMS["W2"] ** 2)
    assert np.isclose(_net(kind).loss(X, Y, REG)[0], DATA_LOSS + REG / 2 * squares)


def gradient(name: str) -> Callable[[Any], None]:
    def check(kind: Any) -> None:
        net, step = _net(kind), 1e-6 * _rng.normal(size=SHAPES[name])
        loss, grads = net.loss(X, Y, REG)
        net.params[name] += step
        assert np.isclose(net.loss(X, Y, REG)[0] - loss, np.sum(grads[name] * step), rtol=1e-3, atol=1e-11)

    return check


def predictions(kind: Any) -> None:
    assert np.array_equal(_net(kind).predict(X), SCORES.argmax(axis=1))


def training(kind: Any) -> None:
    np.random.seed(0)
    losses = _net(kind).train(X, Y, X, Y, 0.1, 1.0, num_iters=100, batch_size=20)["loss_history"]
    assert np.mean(losses[-10:]) < 0.8 * losses[0]


CHECKS = [shapes, scores, data_loss, penalty, *map(gradient, SHAPES), predictions, training]
