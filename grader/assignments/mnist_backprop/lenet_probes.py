"""The questions put to Caffe's solver. They run in the worker."""

from typing import Any

import numpy as np

from grader.authoring.probing import Code


def rates(code: Code, steps: list[int]) -> list[Any]:
    """Return the rate at each step. One may come as a constant tensor."""
    import tfstyle as tf

    with tf.Graph().as_default(), tf.Session() as session:
        found = [code("lenet.learning_rate")(step) for step in steps]
        return [session.run(rate) if hasattr(rate, "op") else rate for rate in found]


def solve(code: Code, start: list[np.ndarray], slopes: list[np.ndarray], runs: list[Any]) -> Any:
    """Return each variable's change in each step of each run. The last variable is not trainable.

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
                positions.append(session.run(variables))
                for value in rates:
                    session.run(step, {rate: value, coupling: strength})
                    positions.append(session.run(variables))
    ways = (
        np.reshape(np.array(each, float), (len(runs), len(rates) + 1, -1))
        for each in zip(*positions, strict=True)
    )
    return [np.diff(way, axis=1) for way in ways]
