"""The questions put to the solver. They run in the worker."""

from collections.abc import Callable
from typing import Any

import numpy as np

Code = Callable[[str], Any]


def solve(code: Code, start: list[np.ndarray], slopes: list[np.ndarray], runs: list[Any]) -> Any:
    """Each step's change of each variable, of which the last is not trainable, and if a velocity changed.

    A run is its rates and a coupling. The loss is a plane with these slopes; with a coupling, the first two
    gradients also depend on each other's variables.
    """
    import tfstyle as tf

    with tf.Graph().as_default():
        variables = [
            tf.Variable(value.astype(np.float32), trainable=value is not start[-1]) for value in start
        ]
        plane = sum(tf.reduce_sum(v * s.astype(np.float32)) for v, s in zip(variables, slopes, strict=True))
        rate, coupling = tf.placeholder(tf.float32, []), tf.placeholder(tf.float32, [])
        loss = plane + coupling * tf.reduce_sum(tf.square(variables[0] * variables[1]))
        if (step := code("lenet.solver_step")(loss, rate)) is None:
            return None
        begin, positions = tf.global_variables_initializer(), []
        with tf.Session() as session:
            for rates, strength in runs:
                session.run(begin)
                positions.append(session.run(tf.global_variables()))
                for value in rates:
                    session.run(step, {rate: value, coupling: strength})
                    positions.append(session.run(tf.global_variables()))
    ways = (
        np.reshape(np.array(each, float), (len(runs), len(rates) + 1, -1))
        for each in zip(*positions, strict=True)
    )
    moves = [np.diff(way, axis=1) for way in ways]
    return {"moves": moves[: len(start)], "stores": any(move.any() for move in moves[len(start) :])}
