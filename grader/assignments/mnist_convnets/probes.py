"""The questions put to the convnets notebook. They run in the worker."""

import graphlib
from collections.abc import Callable
from typing import Any

import numpy as np

Code = Callable[[str], Any]

MODULE = "mnist_convnets"
# The grader's copy of training.py. The one that was handed in stays, for the notebook to import.
TRAINING = "given_training"
_UNTRAINED_ROWS = 200


def count_original(code: Code) -> Any:
    import tfstyle as tf

    tf.reset_default_graph()
    return code(f"{MODULE}.count_parameters")(code(f"{MODULE}.original_model"))


def count(code: Code, filters: int, units: int, larger: bool, averages: bool, calls: int) -> Any:
    """What count_parameters says, the last of so many times, of a small model that it has not seen."""
    import tfstyle as tf

    def model(images: Any, is_training: Any) -> Any:
        def new(*shape: int, trainable: bool = True) -> Any:
            return tf.Variable(tf.ones(shape), trainable=trainable)

        x = tf.nn.conv2d(images, new(3, 3, 1, filters), [1, 1, 1, 1], "SAME") + new(filters)
        if averages:
            x -= new(filters, trainable=False)
        x = tf.matmul(tf.reduce_max(x, axis=[1, 2]), new(filters, units)) + new(units)
        if larger:
            x = tf.matmul(x, new(units, units))
        return tf.matmul(x, new(units, 10)) + new(10)

    tf.reset_default_graph()
    return [code(f"{MODULE}.count_parameters")(model) for _ in range(calls)][-1]


def behaviour(code: Code, name: str, images: np.ndarray) -> Any:
    """Scores in testing, twice, and for fewer images; in training; and what acts before the first weights."""
    import tfstyle as tf

    with tf.Graph().as_default(), tf.Session() as session:
        x, is_training = tf.placeholder(tf.float32, [None, 28, 28, 1]), tf.placeholder(tf.bool, [])
        scores = code(f"{MODULE}.{name}")(x, is_training)
        sources = {x.op: {"images"}, is_training.op: {"is_training"}}
        sources |= {variable.op: {"weights"} for variable in tf.trainable_variables()}
        before_weights: dict[Any, set[str]] = {}
        # Inside a `cond`, TensorFlow may list an operation before its inputs.
        needs = {op: [tensor.op for tensor in op.inputs] for op in tf.get_default_graph().get_operations()}
        for op in graphlib.TopologicalSorter(needs).static_order():
            # Dropout only blanks pixels, which teaches nothing about turns or shifts.
            inputs = [t.op for t in op.inputs][: 1 if op.type == "Dropout" else None]
            random = "Random" in op.type or op.type == "TruncatedNormal"
            own = {"random"} if random and "dropout" not in op.name else set()
            sources.setdefault(op, own.union(*(sources[each] for each in inputs)))
            if {"images", "weights"} <= sources[op]:
                feeding = (before_weights.get(each, sources[each]) for each in inputs)
                before_weights[op] = set().union(*(found for found in feeding if "images" in found))
        session.run(tf.global_variables_initializer())
        feeds = [(images, False), (images, False), (images[:2], False), (images, True)]
        values = [session.run(scores, {x: batch, is_training: flag}) for batch, flag in feeds]
    return {"scores": values, "before_weights": dict.fromkeys(before_weights.get(scores.op, ()), True)}


def transformed_test(code: Code, rows: np.ndarray, seed: int) -> Any:
    training = code(TRAINING)
    test = training.load_mnist("dataset")[1].take(rows)
    return training.transform(test, np.random.default_rng(seed)).images


def train(code: Code, name: str, count: int, epochs: int, seed: int, images: np.ndarray | None) -> Any:
    """Predictions for the images, or for the test file: all after training, and the first ones before it."""
    training = code(TRAINING)
    digits, test = training.load_mnist("dataset")
    images = test.images if images is None else images
    classifier = training.Classifier(code(f"{MODULE}.{name}"), seed)
    untrained = classifier.predict(images[:_UNTRAINED_ROWS])
    classifier.train(digits.take(slice(count)), epochs)
    return {"untrained": untrained, "trained": classifier.predict(images)}
