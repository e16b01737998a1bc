"""The questions put to the lab's networks and training loop. They run in the worker."""

import contextlib
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from grader.assignments.tf_lab.data_probes import FOLDER, LAB, data_folder
from grader.authoring.probing import Code, Enough, replaced

BATCH_SIZE, LEARNING_RATE = 64, 3e-3


def image_rows(x: Any) -> Any:
    """Stand in for `flatten`. It works for images only, and is slow."""
    import tfstyle as tf

    return tf.concat(tf.unstack(tf.concat(tf.unstack(x, axis=2), 2), axis=1), 1)


def flatten(code: Code, x: np.ndarray) -> Any:
    import tfstyle as tf

    function = code("util.flatten")
    with tf.Graph().as_default():
        placeholder = tf.placeholder(tf.float32, [None, *x.shape[1:]])
        flat = function(placeholder)
        if not isinstance(flat, tf.Tensor):
            return flat
        with tf.Session() as session:
            return session.run(flat, {placeholder: x})


def _one_epoch(
    code: Code, splits: list[np.ndarray], model_fn: Any, init_fn: Any, rate: float, shuffle: bool
) -> dict[str, Any]:
    """Run `train` for one pass over the data, then borrow its session to score the last split."""
    import tfstyle as tf

    X_train, y_train, X_val, y_val, X_test = splits
    seen: dict[str, Any] = {"runs": 0}
    found: dict[str, Any] = {"init_fn": 0, "model_fn": 0}
    sessions: Any = next(kind for kind in tf.Session.__mro__ if "run" in vars(kind))
    run, close = sessions.run, sessions.close

    def watched_init(*arguments: Any, **keywords: Any) -> Any:
        found["init_fn"] += 1
        return init_fn(*arguments, **keywords)

    def watched_model(x: Any, *arguments: Any, **keywords: Any) -> Any:
        found["model_fn"] += 1
        seen.update(x=x, scores=model_fn(x, *arguments, **keywords))
        return seen["scores"]

    def watched_run(session: Any, *arguments: Any, **keywords: Any) -> Any:
        result = run(session, *arguments, **keywords)
        seen.update(session=session, runs=seen["runs"] + 1)
        return result

    def score() -> None:
        if "scores" in seen and "session" in seen and "scores" not in found:
            parts = np.split(X_test, range(BATCH_SIZE, len(X_test), BATCH_SIZE))
            scores = [run(seen["session"], seen["scores"], {seen["x"]: part}) for part in parts]
            found["scores"] = np.concatenate(scores)

    def score_and_close(session: Any) -> None:
        try:
            # After an error, TensorFlow closes the session from another thread.
            ended_well = sys.exc_info()[0] is None and threading.current_thread() is threading.main_thread()
            if session is seen.get("session") and ended_well:
                score()
        finally:
            close(session)

    dataset = code(f"{LAB}.Dataset")

    class FirstEpoch(dataset):  # type: ignore[misc, valid-type]
        def __iter__(self) -> Iterator[Any]:
            runs_before = seen["runs"]
            yield from super().__iter__()
            if seen["runs"] > runs_before:  # otherwise the batches were only counted or collected
                score()
                raise Enough

    datasets = FirstEpoch(X_train, y_train, BATCH_SIZE, shuffle), dataset(X_val, y_val, BATCH_SIZE)
    tf.reset_default_graph()
    with replaced(sessions, run=watched_run, close=score_and_close), contextlib.suppress(Enough):
        code(f"{LAB}.train")(*datasets, watched_model, watched_init, rate)
        score()
    return found


def train_small_model(code: Code, colours: np.ndarray, labels: np.ndarray, rate: float) -> dict[str, Any]:
    """Train a linear model of plain images' colours. The scores of red, green and blue are its weights."""
    import tfstyle as tf

    def model_fn(x: Any, params: Any) -> Any:
        colour = tf.reduce_mean(tf.reduce_mean(x, axis=1), axis=1)  # NumPy is slow over both axes at once
        return tf.matmul(colour, tf.cast(tf.stack(list(params)), x.dtype))

    def init_fn() -> list[Any]:
        return [tf.Variable(tf.zeros([10])) for _ in range(3)]

    X, pure = (c[:, None, None, :].repeat(32, axis=2).repeat(32, axis=1) for c in (colours, np.eye(3)))
    splits = [X, labels, X[:5], labels[:5], pure]
    return _one_epoch(code, splits, model_fn, init_fn, rate, shuffle=False)


def wiring(code: Code) -> dict[str, Any]:
    """Note how often `train` calls each function, and which placeholders it makes, as far as it gets."""
    import tfstyle as tf

    calls = {"init_fn": 0, "model_fn": 0}

    def init_fn() -> list[Any]:
        calls["init_fn"] += 1
        return [tf.Variable(tf.zeros([10]))]

    def model_fn(x: Any, params: Any) -> Any:
        calls["model_fn"] += 1
        return tf.zeros([2, 10]) + params[0]

    with contextlib.suppress(Exception):
        _one_epoch(code, _blank_splits(), model_fn, init_fn, LEARNING_RATE, shuffle=False)
    made = [op.outputs[0] for op in tf.get_default_graph().get_operations() if op.type == "Placeholder"]
    placeholders = [(each.shape.as_list(), each.dtype.is_floating) for each in made if each.shape.ndims]
    return {**calls, "placeholders": placeholders}


def build_network(code: Code, function: str) -> None:
    """Raise if the network cannot be built from its own variables and the placeholder of `train`."""

    def model_fn(x: Any, params: Any) -> None:
        code(function)(x, params)
        raise Enough

    _one_epoch(code, _blank_splits(), model_fn, code(f"{function}_init"), LEARNING_RATE, shuffle=False)


def train_on_blanks(code: Code, function: str) -> dict[str, Any]:
    return _one_epoch(code, _blank_splits(), code(function), code(f"{function}_init"), LEARNING_RATE, True)


def _blank_splits() -> list[np.ndarray]:
    X, y = np.zeros((2, 32, 32, 3), np.float32), np.zeros(2, np.int32)
    return [X, y, X, y, X]


def train_on_dataset(code: Code, function: str) -> dict[str, Any]:
    model_fn, init_fn = code(function), code(f"{function}_init")
    with data_folder({file.name: file for file in Path("dataset", FOLDER).iterdir()}) as folder:
        X_train, y_train, X_val, y_val, X_test, _ = code(f"{LAB}.load_cifar10")(folder)
    # Validation only prints, so a few rows of it will do.
    splits = [X_train, y_train, X_val[:BATCH_SIZE], y_val[:BATCH_SIZE], X_test]
    return _one_epoch(code, splits, model_fn, init_fn, LEARNING_RATE, shuffle=True)
