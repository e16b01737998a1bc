"""The questions put to the convnets notebook. They run in the worker."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from grader.authoring.probing import Code

MODULE = "mnist_convnets"
# Begins the names of the grader's copies of the given files. Those handed in stay, for the notebook.
GIVEN = "given_"
_UNTRAINED_ROWS = 200


def imports(source: str, modules: str) -> bool:
    return bool(re.search(rf"(?m)^[ \t]*(from|import|import [\w., ]*,) *\b({modules})\b", source))


def is_in_pytorch(source: str) -> bool:
    """Tell a notebook's framework by the given file that it imports, or else by the library."""
    only_torch = imports(source, "torch") and not imports(source, "tfstyle|tensorflow")
    return only_torch or imports(source, "training_pytorch")


def unsteadiness(code: Code, name: str, images: np.ndarray) -> dict[str, Any]:
    """Find a model's first step in testing that is random, and the first that mixes the batch's images."""
    import tfstyle as tf

    with tf.Graph().as_default(), tf.Session() as session:
        x, is_training = tf.placeholder(tf.float32, [None, 28, 28, 1]), tf.placeholder(tf.bool, [])
        scores = code(f"{MODULE}.{name}")(x, is_training)
        session.run(tf.global_variables_initializer())
        needed, steps = {scores.op}, [x.op]
        for op in reversed(operations := tf.get_default_graph().get_operations()):
            needed.update(tensor.op for tensor in op.inputs if op in needed)
        for op in operations:
            follows = (
                op in needed and any(t.op in steps for t in op.inputs) and op.outputs[0].dtype.is_floating
            )
            guards = getattr(op, "guards", ())  # of a branch of `cond`
            if follows and all(session.run(test, {is_training: False}) == taken for test, taken in guards):
                steps.append(op)

        def values(batch: np.ndarray) -> dict[Any, np.ndarray]:
            return dict(session.run({op: op.outputs[0] for op in steps}, {x: batch, is_training: False}))

        noisy, mixing = first_unsteady(values, images)
        in_training = [session.run(scores, {x: images, is_training: True}) for _ in range(2)]
    return {
        "noisy": noisy.type if noisy else "",
        "mixing": mixing.type if mixing else "",
        "mixes in a branch": bool(mixing and getattr(mixing, "guards", ())),
        "mixes a reshape": bool(mixing) and mixing.inputs[0].op.type == "Reshape",
        "steady in training": np.array_equal(*in_training),
    }


def first_unsteady(
    values: Callable[[np.ndarray], dict[Any, np.ndarray]], images: np.ndarray
) -> tuple[Any, Any]:
    """Return the first step that is random and the first that mixes images. `values` gives each step's."""
    plain, again = values(images), values(images)
    rows = np.arange(len(images))[:, None, None, None]
    first, second = (values(np.where(rows == changed, images**4, images)) for changed in (0, 1))
    noisy = (step for step in plain if not np.array_equal(plain[step], again[step]))
    mixing = (step for step in plain if np.any((first[step] != plain[step]) & (second[step] != plain[step])))
    return next(noisy, None), next(mixing, None)


def transformed_test(code: Code, rows: np.ndarray, seed: int) -> Any:
    digits = code(f"{GIVEN}digits")
    test = digits.load_mnist("dataset")[1].take(rows)
    return digits.transform(test, np.random.default_rng(seed)).images


def train(code: Code, name: str, *settings: Any) -> Any:
    return train_with(code, "training", code(f"{MODULE}.{name}"), *settings)


def train_with(
    code: Code, file: str, model: Any, count: int, epochs: int, seed: int, images: np.ndarray | None
) -> Any:
    """Predict the images, or else the test file: the first ones before training, and all after it."""
    training = code(GIVEN + file)
    digits, test = training.load_mnist("dataset")
    images = test.images if images is None else images
    classifier = training.Classifier(model, seed)
    untrained = classifier.predict(images[:_UNTRAINED_ROWS])
    classifier.train(digits.take(slice(count)), epochs)
    return {"untrained": untrained, "trained": classifier.predict(images)}
