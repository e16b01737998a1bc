"""The same questions as in probes.py, for the TensorFlow-style models. They run in the worker.

A constructor calls every method, so a question is put to a subclass that has simple ones for the others.
"""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from grader.authoring.probing import Code, recorded, replaced

Data = dict[str, np.ndarray]


def _engine() -> Any:
    import tfstyle

    return tfstyle


@contextlib.contextmanager
def _model(
    code: Code, kind: str, w: np.ndarray, own: str = "", w_init: str = "zeros", **replacements: Any
) -> Iterator[Any]:
    """Yield a model in which only the method `own` is the student's. Its score is the first feature."""
    tf = _engine()
    methods = {
        "initial_weights": lambda _: tf.zeros([len(w), 1]),  # not `w`, so that starting afresh shows
        "forward": lambda _, x: x[:, :1],
        "loss": lambda _, f, y: tf.reduce_mean(tf.abs(f[:, 0] - 2 * y)),
        "predict": lambda _, f: tf.sign(f[:, 0]),
        "update_op": lambda *_: tf.no_op(),
        **replacements,
    }
    methods.pop(own, None)
    with tf.Graph().as_default():
        model = type("RecordingModel", (code(kind),), methods)(len(w) - 1, w_init)
        with model.session.graph.as_default(), contextlib.closing(model.session):
            if own != "initial_weights":
                if not hasattr(model.w, "load"):
                    raise TypeError("`self.w` must be a tf.Variable at all times")
                model.w.load(w.reshape(model.w.shape.as_list()), model.session)
            yield model


def _value(model: Any, tensor: Any, feed: dict[Any, Any]) -> Any:
    return None if tensor is None else model.session.run(tensor, feed)


def first_weights(code: Code, kind: str, ndims: int, w_init: str) -> Any:
    with _model(code, kind, np.zeros(ndims + 1), "initial_weights", w_init) as model:
        return model.session.run(model.w)


def scores(code: Code, kind: str, w: np.ndarray, x: np.ndarray) -> Any:
    with _model(code, kind, w) as model:
        return _value(model, code(kind).forward(model, model.x_placeholder), {model.x_placeholder: x})


def predict(code: Code, kind: str, f: np.ndarray, flatten: bool = True) -> Any:
    """Return the labels. A column of them is right too."""
    with _model(code, kind, np.ones(2), "predict") as model:
        labels = _value(model, model.predict_tensor, {model.x_placeholder: f[:, None]})
    return np.ravel(labels) if flatten and np.shape(labels) == (len(f), 1) else labels


def loss(code: Code, kind: str, w: np.ndarray, x: np.ndarray, y: np.ndarray, f: np.ndarray) -> Any:
    with _model(code, kind, w, "loss") as model:
        feed = {model.x_placeholder: np.column_stack([f, x[:, 1:]]), model.y_placeholder: y}
        return _value(model, model.loss_tensor, feed)


def descend(code: Code, kind: str, w: np.ndarray, slope: np.ndarray, rates: list[float]) -> Any:
    """Return each run's change of the weights, under a loss whose gradient is always `slope`."""
    tf = _engine()

    def tilted(self: Any, *_: Any) -> Any:
        return tf.reduce_sum(tf.reshape(self.w, [-1]) * slope.astype(np.float32))

    with _model(code, kind, w, "update_op", loss=tilted) as model:
        if model.update_op_tensor is None:
            return None
        positions = [w]
        for rate in rates:
            model.session.run(model.update_op_tensor, {model.learning_rate_placeholder: rate})
            positions.append(np.ravel(model.session.run(model.w)))
    return np.diff(positions, axis=0)


def _trainable(code: Code, kind: str, slope: np.ndarray, **more: Any) -> Any:
    """Return the context of a model whose weights start at 1, and whose gradient is always `slope`."""
    tf = _engine()

    def update_op(self: Any, _: Any, rate: Any) -> Any:
        step = rate * -slope.reshape(self.w.shape.as_list()).astype(np.float32)
        return tf.group(tf.assign_add(self.w, step), self.x_placeholder * 1, self.y_placeholder * 1)

    return _model(code, kind, np.ones(len(slope)), update_op=update_op, **more)


@contextlib.contextmanager
def _updates_of(model: Any) -> Iterator[list[dict[str, Any]]]:
    """Yield a list. After the block, it has an entry for each run on a batch that changed the weights."""
    run, updates = model.session.run, list[dict[str, Any]]()

    def weights() -> np.ndarray:
        return np.array(run(model.w), float).ravel()

    with recorded(model.session, "run", state=weights, most=1000) as calls:
        yield updates
    afterwards = [call.state for call in calls[1:]] + [weights()]  # the session must still be open
    for call, after in zip(calls, afterwards, strict=False):
        fed = {getattr(key, "name", key): value for key, value in (call.arguments[1] or {}).items()}
        if model.x_placeholder.name in fed and (after != call.state).any():
            x, y = (np.array(fed.get(each.name)) for each in (model.x_placeholder, model.y_placeholder))
            updates.append({"rows": x[:, 0], "y": y, "w": call.state, "move": after - call.state})


def update(code: Code, kind: str, loop: str, slope: np.ndarray, data: Data, rate: float) -> Any:
    with _trainable(code, kind, slope) as model, _updates_of(model) as updates:
        code(f"{loop}.update_step")(data["image"], data["label"], model, rate)
    return updates


def rate_is_fed(code: Code, kind: str, loop: str, slope: np.ndarray, data: Data, rate: float) -> bool:
    """Whether `update_step` feeds the learning rate. Nothing is really run."""
    with (
        _trainable(code, kind, slope) as model,
        replaced(model.session, run=lambda fetches, feed_dict=None: None),
        recorded(model.session, "run") as calls,
    ):
        code(f"{loop}.update_step")(data["image"], data["label"], model, rate)
    fed = {getattr(key, "name", key) for call in calls for key in call.arguments[1] or {}}
    return model.learning_rate_placeholder.name in fed


def train(code: Code, kind: str, loop: str, slope: np.ndarray, data: Data, **settings: Any) -> dict[str, Any]:
    """Run `train_model`. The stand-in for `update_step` calls the model's `pretend_update`."""
    train_model = code(f"{loop}.train_model")
    with (
        _trainable(code, kind, slope, pretend_update=lambda self, x, y, rate: None) as model,
        _updates_of(model) as updates,
        recorded(type(model), "pretend_update") as pretended,
    ):
        returned = model  # in case the loop has to be stopped
        returned = train_model(data, model, **settings)
    for _, x, y, rate in (call.arguments for call in pretended):
        updates.append({"rows": x[:, 0], "y": y, "w": np.ones(len(slope)), "move": rate * -slope})
    return {"updates": updates, "returned": returned is model}


def evaluate(code: Code, kind: str, loop: str, data: Data, in_a_column: bool = False) -> dict[str, Any]:
    """Run `eval_model`. `in_a_column` gives the predictions the shape that the student's own have."""
    shaped = {"predict": lambda _, f: _engine().sign(f)} if in_a_column else {}
    with _trainable(code, kind, np.ones(data["image"].shape[1] + 1), **shaped) as model:
        answer = code(f"{loop}.eval_model")(data, model)
        return {"answer": answer, "moved": bool(np.any(model.session.run(model.w) != 1))}
